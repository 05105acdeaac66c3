/*
 * The logic of the hooks in C, for an architecture that has no fast path in assembly. Its hooks
 * save the registers, work out where the return address is, and call these. There is no restartable
 * sequence, so every record takes the slow path.
 */
#ifndef FTR_ARCH_COMMON_HOOKS_H
#define FTR_ARCH_COMMON_HOOKS_H

#include "arch/contract/hooks.h"

#pragma GCC visibility push(hidden)

void hook_enter(const struct site *site, uintptr_t *slot, const struct arch_registers *registers);
/* `slot` holds an address in the stub, and then the one to return to. */
void hook_stub_exit(uintptr_t *slot, const struct arch_registers *registers);
void hook_paired_exit(uintptr_t function, uintptr_t *stack, const struct arch_registers *registers);

#pragma GCC visibility pop

#endif
