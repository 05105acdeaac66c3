/* What the runtime's counters need of an architecture. */
#ifndef FTR_ARCH_COUNTERS_H
#define FTR_ARCH_COUNTERS_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* The processor's counter of this number, from 0. */
uint64_t arch_read_counter(uint32_t number);
/*
 * Calls the function in a clone, below the caller on its own stack, so the flags must have
 * CLONE_VM and CLONE_VFORK. Returns the clone's id once it has ended, or a negative error number.
 */
long arch_call_in_clone(unsigned long flags, void (*function)(void *), void *argument);

#pragma GCC visibility pop

#endif
