/* What the runtime needs of an architecture to read registers, memory and counters at a call. */
#ifndef FTR_ARCH_CONTRACT_VALUES_H
#define FTR_ARCH_CONTRACT_VALUES_H

#include "arch/contract/hooks.h"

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
extern const char arch_copy_sequence[]; /* what a thread's rseq_cs holds meanwhile */
extern uint64_t ftr_page_generation;    /* the runtime defines it */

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
