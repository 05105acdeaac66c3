/* Finds each call's slot and return address for the hooks of hooks.S, and signs the stub's. */
#include "arch/aarch64/frame_walk.h"
#include "arch/common/hooks.h"

_Static_assert(sizeof(struct arch_registers) == 272 &&
                   offsetof(struct arch_registers, flags) == 232,
               "the hooks know this layout");

/* These are hints, which a processor without pointer authentication skips. */
static uintptr_t sign(uintptr_t address, const uintptr_t *slot, enum key key)
{
    register uintptr_t pointer __asm__("x17") = address;
    register uintptr_t modifier __asm__("x16") = (uintptr_t)(slot + 1);

    if (key == KEY_A)
        __asm__ volatile("hint #8" : "+r"(pointer) : "r"(modifier)); /* pacia1716 */
    else if (key == KEY_B)
        __asm__ volatile("hint #10" : "+r"(pointer) : "r"(modifier)); /* pacib1716 */
    return pointer;
}

void arch_divert_return(const struct arch_registers *registers, uintptr_t *slot, uintptr_t stub)
{
    if (registers->return_place)
        *registers->return_place = sign(stub, slot, registers->key);
}

/* Of a frame that is not known, the hook's own slot stands in. */
static uintptr_t *slot_of(const struct site *site, struct arch_registers *registers)
{
    uintptr_t *base = site->frame && !(site->frame & FRAME_FROM_SP) ? registers->frame_pointer
                                                                    : &registers->hook_return + 1;

    return base + (site->frame & ~FRAME_FLAGS) / sizeof *base - 1;
}

void ftr_on_mcount(struct arch_registers *registers)
{
    uintptr_t *place = registers->frame_pointer + 1, caller = *place & ADDRESS_MASK, *slot;
    const struct site *site = site_find(caller, registers->hook_return)
                                  ?: ftr_entry_site(registers->hook_return, &caller, true);

    if (!site)
        return;
    slot = slot_of(site, registers);
    registers->key = site->frame & FRAME_KEY;
    /* Unless the signature can be made again, the call is counted but returns unseen. */
    registers->return_place =
        site->frame && sign(caller, slot, registers->key) == *place ? place : NULL;
    hook_enter(site, slot, registers);
}

/* The trampoline has pushed x16 and x30. */
void ftr_on_patched_entry(struct arch_registers *registers)
{
    uintptr_t *slot = (uintptr_t *)(registers + 1) + 1;
    const struct site *site = site_find(*slot, registers->hook_return)
                                  ?: ftr_entry_site(registers->hook_return, slot, false);

    registers->key = KEY_NONE;
    registers->return_place = slot;
    if (site)
        hook_enter(site, slot, registers);
}

/* The hook then returns straight to the stub's caller. */
void ftr_on_stub_exit(struct arch_registers *registers)
{
    hook_stub_exit(&registers->hook_return, registers);
}

void ftr_on_paired_enter(struct arch_registers *registers)
{
    const struct site *site =
        site_find(paired_caller(registers->x[0], registers->hook_return, registers->x[1]),
                  registers->x[0])
            ?: ftr_paired_site(registers->x[0], registers->hook_return, registers->x[1],
                               &registers->hook_return, registers->frame_pointer);

    registers->return_place = NULL;
    if (site)
        hook_enter(site, slot_of(site, registers), registers);
}

void ftr_on_paired_exit(struct arch_registers *registers)
{
    hook_paired_exit(registers->x[0], &registers->hook_return, registers);
}
