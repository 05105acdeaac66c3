/*
 * What the runtime needs of an architecture to change the program's code: to take a hook's call
 * out, to switch a trampoline, and to divert a function or a system call to the runtime. These
 * functions work out the bytes, and the runtime writes them.
 */
#ifndef FTR_ARCH_CONTRACT_PATCHING_H
#define FTR_ARCH_CONTRACT_PATCHING_H

#include "arch/contract/hooks.h"
#include "libmcount/abi/patch.h"

#pragma GCC visibility push(hidden)

struct code_store {
    uintptr_t place; /* 0 for none */
    size_t size;
    uint8_t bytes[sizeof(uintptr_t)];
};

/* The one store that makes a hook's call do nothing while threads run it. */
struct code_store arch_disable_call(uintptr_t hook_return);

/* One store, within ARCH_CODE_LINE bytes, of at most a word. The page is writable. */
void arch_store_code(uint8_t *place, const uint8_t *bytes, size_t size);
/*
 * For an EDIT_BY_LANDING at `code`. A thread may have stopped between the instructions there, so
 * only the first byte can change, to that of a jump. This gives the place that the program's own
 * bytes then lead to, and the jump from there to the trampoline; or 0 if that is out of reach.
 */
uintptr_t arch_landing(uintptr_t code, const struct code_edit *edit, uint8_t *jump);
/* The .eh_frame_hdr of every landing pad, or of every bypass; null where there are none. */
const unsigned char *arch_unwind_table(bool of_bypasses);
enum { BARE_UNWIND_HEADER_SIZE = 8 }; /* theirs has no index */

typedef void hook_t(void);

enum hook_kind { HOOK_MCOUNT, HOOK_FENTRY, HOOK_PATCHED, HOOK_PAIRED, HOOK_NONE };

/*
 * A *bypass* stands in front of a -pg hook. It has struct hook_filter's place and one value of
 * the gate built in, and returns at once from a call that the filter skips, without finding its
 * site. So only the hooks of functions with no rule may be sent there. There is one for each kind
 * of hook before HOOK_PAIRED.
 */
enum { BYPASS_KINDS = HOOK_PAIRED, BYPASS_SIZE = 64, LARGEST_PAD = 14 };

/* One function's own, which adds 1 in the thread's row and returns. Else it goes on to the hook. */
struct counting_bypass {
    enum hook_kind kind;
    uint32_t column;
    uintptr_t function; /* for HOOK_PAIRED, where a compiler can merge the calls of several */
    uintptr_t back;     /* unless it is 0, the code jumps to the bypass, which jumps back to here */
};

/* Writes them all, for no gate, in the order of their kinds. */
void arch_write_bypasses(uint8_t *bypasses, bool counts_calls);
/* Gives the code for a place after those. False if the architecture has none. */
bool arch_make_counting_bypass(uint8_t *code, struct counting_bypass bypass, uintptr_t bypasses,
                               uintptr_t place);
/*
 * Gives the code by which a trampoline counts its calls itself, of at most BYPASS_SIZE bytes. No
 * thread gets past the first `head` of them until those are stored. False if there is none.
 */
struct counting_trampoline {
    uintptr_t place;
    size_t head;
    size_t size;
    uint8_t code[BYPASS_SIZE];
};
bool arch_make_counting_trampoline(struct counting_trampoline *trampoline, uintptr_t hook_return,
                                   uint32_t column);
uintptr_t arch_bypass_gate(uintptr_t bypass);
/* Of a compiler's call of a hook. HOOK_NONE unless it can be sent elsewhere. */
enum hook_kind arch_kind_to_bypass(uintptr_t hook_return);
/* Whether one store can replace all of that call. */
bool arch_can_replace_call(uintptr_t hook_return);
/* That store, for a bypass within reach. */
struct code_store arch_take_bypass(uintptr_t hook_return, uintptr_t bypass, bool jumps_back);

/* Any other call changes by one byte, and so comes to a landing pad that goes on to the bypass. */
struct call_pad {
    uintptr_t place;
    uint8_t code[LARGEST_PAD];
    struct code_store store;
};
/* Each attempt, from 0, gives another place. False if there is no more. */
bool arch_make_call_pad(struct call_pad *pad, uintptr_t hook_return, uintptr_t bypass, int attempt);
/* The runtime provides this. */
bool is_bypass(uintptr_t address);

/* The pointer through which a trampoline made the call that returns to `hook_return`. */
hook_t **arch_hook_pointer(uintptr_t hook_return);
/* Fills in the bytes that make a function which only returns go to `target` instead. */
bool arch_divert_empty_function(const uint8_t *function, hook_t *target, struct code_edit *edit);

/* Gets the six arguments, and gives what the program finds in the place of the result. */
typedef long call_handler_t(long number, const long *arguments);

enum { VENEER_SIZE = MOST_BETWEEN + 16 };

/*
 * Fills in the bytes that send the system call at `code` to `handler`. With ANY_SYSTEM_CALL the
 * call is still made, after the handler, which must give back the number. For code that is far from
 * the runtime or has instructions `between`, `veneer` is room near it for more code; else null.
 * False if it cannot be done, as it always is in common/no_diversions.c.
 */
bool arch_divert_system_call(const uint8_t *code, struct system_call call, call_handler_t *handler,
                             uint8_t *veneer, struct code_edit *edit);

#pragma GCC visibility pop

#endif
