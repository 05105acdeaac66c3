/*
 * The logic of the hooks in C, for an architecture that has no fast path in assembly. Its hooks
 * save the registers, work out where the return address is, and call these. There is no restartable
 * sequence, so every record takes the slow path.
 */
#ifndef FTR_ARCH_COMMON_HOOKS_H
#define FTR_ARCH_COMMON_HOOKS_H

#include "arch/contract/hooks.h"

#pragma GCC visibility push(hidden)

/* These find a site, or have it made. They take what ftr_entry_site and ftr_paired_site take. */
const struct site *hook_entry_site(uintptr_t callee, const uintptr_t *slot, bool after_prologue);
const struct site *hook_paired_site(uintptr_t function, uintptr_t hook_return,
                                    uintptr_t return_address, const uintptr_t *stack,
                                    const uintptr_t *frame);
void hook_enter(const struct site *site, uintptr_t *slot, const struct arch_registers *registers);
/* `slot` holds an address in the stub, and then the one to return to. */
void hook_stub_exit(uintptr_t *slot, const struct arch_registers *registers);
void hook_paired_exit(uintptr_t function, uintptr_t *stack, const struct arch_registers *registers);

#pragma GCC visibility pop

#endif
