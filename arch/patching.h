/*
 * What the recorder needs of an architecture to patch a module: which functions and library calls
 * can be redirected, and the trampolines to redirect them to. Addresses are the file's own.
 *
 * A function's first instructions make way for a jump to its trampoline, which calls the hook, runs
 * them and jumps back. A library call is made to read its target from the plan instead of the GOT;
 * its trampoline calls the hook and jumps through the GOT, which is left as it is.
 */
#ifndef FTR_ARCH_PATCHING_H
#define FTR_ARCH_PATCHING_H

#include "libmcount/abi/caller.h"
#include "libmcount/abi/patch.h"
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
};
typedef ARRAY(struct candidate) candidates_t;

/* Takes all of the file's functions, one for each address and in order. */
void arch_survey(struct disassembler *code, candidates_t *functions);

/* A GOT slot of another module's symbol. */
struct import {
    uint64_t slot;
    struct dynamic_symbol symbol;
    bool is_address; /* the slot also serves to take the symbol's address */
    bool is_called;
    bool escapes;     /* the code also keeps the address, and may call through that unseen */
    bool sees_caller; /* its definition would find the exit stub in place of its caller */
    uint32_t cell;    /* where in the plan its trampoline's address is; 0 for none */
};
typedef ARRAY(struct import) imports_t;

/* An instruction that reads an import's slot only to call it. */
struct slot_use {
    uint64_t operand; /* where it names the slot */
    const struct import *import;
    bool is_moved;
};
typedef ARRAY(struct slot_use) slot_uses_t;

/* By slot. */
void arch_find_imports(const struct linkage *linkage, imports_t *imports);
/* By address. `function_at` is called only for code outside the PLT that may have a use. */
void arch_find_slot_uses(struct disassembler *code, imports_t *imports,
                         struct symbol (*function_at)(void *context, uint64_t address),
                         void *context, slot_uses_t *uses);

/* A number in a plan that depends on where the plan and its module are. */
struct fixup {
    uint32_t offset;
    uint8_t size;
    int8_t module_times; /* each start is added this many times: -1, 0 or 1 */
    int8_t plan_times;
};

struct plan_image {
    struct patch_layout layout;
    bytes_t bytes;
    ARRAY(struct fixup) fixups; /* by offset */
};

/* Library calls first, then functions. Each gives the address that its hook returns to. */
struct assembler;
struct assembler *assembler_create(struct disassembler *code, slot_uses_t *uses,
                                   size_t trampolines);
uint32_t assembler_add_library_call(struct assembler *assembler, struct import *import);
uint32_t assembler_add_function(struct assembler *assembler, const struct candidate *function);
/* Also destroys it. */
struct plan_image assembler_finish(struct assembler *assembler);

#endif
