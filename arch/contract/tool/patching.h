/*
 * What the recorder needs of an architecture to patch a module: which functions and library calls
 * can be redirected, and the trampolines to redirect them to. Addresses are the file's own.
 *
 * A function's first instructions make way for a jump to its trampoline, which calls the hook, runs
 * them and jumps back. A library call is made to read its target from the patch set instead of the
 * GOT; its trampoline calls the hook and jumps through the GOT, which is left as it is.
 */
#ifndef FTR_ARCH_CONTRACT_TOOL_PATCHING_H
#define FTR_ARCH_CONTRACT_TOOL_PATCHING_H

#include "libmcount/abi/caller.h"
#include "libmcount/abi/patch.h"
#include "libmcount/abi/wrapped.h"
#include "utils/symbol/binary.h"
#include "utils/symbol/linkage.h"
#include "utils/symbol/loadable.h"

typedef ARRAY(uint64_t) addresses_t;

/* Null if the file has none that is whole. */
static inline const struct unwind_index *unwind_index_of(const struct loadable *file)
{
    struct cursor bytes = loadable_bytes_at(file, file->unwind_index);
    const struct unwind_index *index = (const void *)bytes.next;

    return bytes.left >= sizeof *index &&
                   index->count <= (bytes.left - sizeof *index) / sizeof *index->functions
               ? index
               : NULL;
}

/* Reads the instructions of one file. */
struct disassembler;
struct disassembler *disassembler_create(struct loadable *file, const struct linkage *linkage);
void disassembler_destroy(struct disassembler *code);

/* Whether a function that a library exports calls a compiler's hook. */
bool arch_is_instrumented(struct disassembler *code, uint64_t address, uint64_t size);
/* Goes by bytes and frame rules alone, so it is quick enough for every imported function. */
bool arch_may_load_return_address(struct loadable *file, const struct linkage *linkage,
                                  uint64_t address, uint64_t size);
/* The functions among which an ifunc resolver chooses. */
void arch_find_choices(struct disassembler *code, uint64_t address, uint64_t size,
                       addresses_t *choices);

struct candidate {
    struct symbol symbol;
    bool is_fragment; /* split off a function by the compiler */
    bool is_wanted;
    /* For a wanted one, either why it cannot be patched or the code to move. */
    const char *refusal;
    uint64_t moved_start;
    uint64_t moved_end;
    struct wrapped_function wrapped; /* with no role unless it is to be */
};
typedef ARRAY(struct candidate) candidates_t;

/* Takes all of the file's functions, one for each address and in order. */
void arch_judge_candidates(struct disassembler *code, candidates_t *functions);

/* A GOT slot of another module's symbol. */
struct import {
    uint64_t slot;
    struct dynamic_symbol symbol;
    bool is_address; /* the slot also serves to take the symbol's address */
    bool is_called;
    bool escapes;     /* the code also keeps the address, and may call through that unseen */
    bool sees_caller; /* its definition would find the exit stub in place of its caller */
    uint32_t cell;    /* where in the patch set its trampoline's address is; 0 for none */
    uint32_t hook;    /* the number of that trampoline's */
};
typedef ARRAY(struct import) imports_t;

/* An instruction that reads an import's slot only to call it. */
struct slot_use {
    uint64_t operand; /* where it names the slot */
    const struct import *import;
    bool is_moved;
};
typedef ARRAY(struct slot_use) slot_uses_t;

/* Gives the function around an address. That may have to read symbols, so it is called late. */
struct function_finder {
    struct symbol (*find)(void *context, uint64_t address);
    void *context;
};

/* In the order of their slots. */
void arch_find_imports(const struct linkage *linkage, imports_t *imports);
/* In the order of their addresses. */
void arch_find_slot_uses(struct disassembler *code, imports_t *imports,
                         struct function_finder finder, slot_uses_t *uses);

/* A number in a patch set that depends on where the set and its module are. */
struct fixup {
    uint32_t offset;
    uint8_t size;
    int8_t module_times; /* each start is added this many times: -1, 0 or 1 */
    int8_t set_times;
};

/* One that a patch has moved, other than the first. A thread that is there goes on in the copy. */
struct moved_instruction {
    uint64_t original; /* from the module's first mapped byte */
    uint32_t copy;
};

struct sdt_hook {
    uint32_t callee; /* where in the patch set its call of the runtime returns to */
    const struct sdt_probe *probe;
};
typedef ARRAY(struct sdt_hook) sdt_hooks_t;

/* A patch set as the runtime maps it, but for the fixups. */
struct patch_image {
    struct patch_layout layout;
    bytes_t bytes;
    ARRAY(struct fixup) fixups;            /* by offset */
    ARRAY(struct moved_instruction) moves; /* likewise */
    ARRAY(uint32_t) wrapped;               /* where their descriptions are */
    sdt_hooks_t sdt_hooks;                 /* in order */
};

/* Library calls first, then functions. Each gives the address that its hook returns to. */
struct assembler;
/* With `counts_calls`, the trampolines suit arch_make_counting_trampoline. */
struct assembler *assembler_create(struct disassembler *code, slot_uses_t *uses, size_t trampolines,
                                   bool counts_calls);
uint32_t assembler_add_library_call(struct assembler *assembler, struct import *import);
/* One that is only wrapped has a hook that nothing calls. It gives its description's address. */
uint32_t assembler_add_function(struct assembler *assembler, const struct candidate *function,
                                bool is_traced);
/* Also destroys it. */
struct patch_image assembler_finish(struct assembler *assembler);

/* System calls in a file's own code. An architecture may use common/tool/no_diversions.c. */
typedef ARRAY(struct system_call) system_call_list_t;

/* Gives enum call_effect. A call whose number cannot be told may change mappings. */
uint32_t arch_judge_inline_calls(struct disassembler *code, struct function_finder finder);
/* A quick look, which needs no decoder, for calls that install a seccomp filter. */
bool arch_may_have_filter_calls(const struct loadable *file);
/* Adds those calls. False if one of them cannot be diverted. */
bool arch_find_filter_calls(struct disassembler *code, struct function_finder finder,
                            system_call_list_t *calls);
/* For glibc: adds the calls that change mappings. False if one of them cannot be diverted. */
bool arch_find_mapping_calls(struct disassembler *code, struct function_finder finder,
                             system_call_list_t *calls);
/* Likewise for the one in its function `syscall`. */
bool arch_find_any_call(const struct loadable *file, uint64_t address, uint64_t size,
                        system_call_list_t *calls);

#endif
