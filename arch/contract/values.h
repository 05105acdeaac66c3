/* What the runtime needs of an architecture to read registers, memory and counters at a call. */
#ifndef FTR_ARCH_CONTRACT_VALUES_H
#define FTR_ARCH_CONTRACT_VALUES_H

#include "arch/contract/hooks.h"
#include "libmcount/abi/capture.h"

/* A known page's entry is at the low bits of its number: see base/known_pages.c. */
#define KNOWN_ADDRESS_BITS 47
#define KNOWN_INDEX_BITS 16
#define KNOWN_PAGE_BITS 12

/* The states of a compiled capture. A hook leaves the first two to its action. */
#define COMPILED_NOT_YET 0
#define COMPILED_NEVER 1
#define COMPILED_NOTHING 2   /* that end of the call has no payload */
#define COMPILED_REGISTERS 3 /* it reads only those that a call may change */
#define COMPILED_READS 4

#define COMPILED_STATE 0
#define COMPILED_ROOM 2
#define COMPILED_STEP_SIZE 8
#define COMPILED_SIZE 128
#define COMPILED_PAIR_SIZE (2 * COMPILED_SIZE)
#define MAX_COMPILED_STEPS 14
#define LARGEST_COMPILED_ITEM 128

#ifndef __ASSEMBLER__

#pragma GCC visibility push(hidden)

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

/* By its DWARF number. False if there is no such register of that size, or it is empty. */
bool arch_read_register(const struct arch_registers *registers, unsigned number, void *to,
                        size_t size);

/*
 * One restartable sequence, so no signal handler runs in the middle: sets `*reading` to the
 * process's image, copies if `stamp` equals ftr_page_generation, and clears it again. False if it
 * did not copy all, as it always is in common/no_diversions.c.
 */
bool arch_copy_directly(void *to, uintptr_t from, size_t size, uint64_t stamp, uint32_t *reading);
/* What a thread's rseq_cs holds meanwhile, and while a hook runs a compiled capture. */
extern const char arch_copy_sequence[], arch_capture_sequence[];

/*
 * A *compiled capture* is one end of a capture program, checked and copied to private memory, for a
 * plan that asks for nothing else. A hook may run it by itself, in place of calling its action.
 */
struct compiled_step {
    uint8_t kind; /* the architecture's own; 0 after the last step */
    uint8_t index;
    uint8_t size;
    uint8_t place; /* of a register, or on the stack */
    struct item_word pointer;
    union {
        struct item_word length;
        uint16_t offset; /* from the pointer */
    };
};

struct compiled_capture {
    uint8_t state;
    uint16_t room; /* that it needs in a chunk, before the call's record */
    uint32_t plan; /* the offset of the one that it was made from */
    struct compiled_step steps[MAX_COMPILED_STEPS + 1];
};

/* It has the entry's and the exit's for each probe, and this in the place of probe 0. */
struct capture_table {
    size_t size;
};

_Static_assert(sizeof(struct compiled_capture) == COMPILED_SIZE &&
                   sizeof(struct compiled_step) == COMPILED_STEP_SIZE &&
                   offsetof(struct compiled_capture, room) == COMPILED_ROOM &&
                   offsetof(struct compiled_capture, steps) == COMPILED_STEP_SIZE &&
                   COMPILED_PAIR_SIZE == 1 << RECORD_DETAIL_SHIFT,
               "the hooks know this layout");

/* Fills in the room and the steps, which start as zeros, and gives the state. */
uint8_t arch_compile_capture(const volatile struct capture_step *steps, size_t count,
                             struct compiled_capture *compiled);

/* What the trampoline of an SDT probe calls. It calls the second, and keeps even the flags. */
void ftr_sdt_hook(void);
void ftr_sdt_event(uintptr_t hook_return, const struct arch_registers *registers);

/* The runtime defines these. */
extern const struct capture_table *ftr_captures; /* null until one is needed */
extern uint64_t ftr_page_generation;
extern struct known_pages *ftr_known_pages; /* which starts with the entries */
extern __thread uint32_t *ftr_reading;      /* null until the thread has learnt a page */
/* Of the innermost call that --snapshot-over times, or 0. From there up, actions must be called. */
extern __thread uintptr_t ftr_timed_slot;

/* A counter's value. The difference between two is a true count only if `missed` is the same. */
struct raw_count {
    uint64_t count;
    uint64_t missed;
};

/* The processor's counter of this number, from 0. */
uint64_t arch_read_counter(uint32_t number);
/*
 * Calls the function in a clone, below the caller on its own stack, so the flags must have
 * CLONE_VM and CLONE_VFORK. Returns the clone's id once it has ended, or a negative error number.
 */
long arch_call_in_clone(unsigned long flags, void (*function)(void *), void *argument);

#pragma GCC visibility pop

#endif
#endif
