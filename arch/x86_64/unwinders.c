/*
 * Reads an unwinder's context. The runtime cannot call _Unwind_GetCFA: a process may have several
 * unwinders, and one that is linked statically has no names. The layouts have never changed, as
 * personality routines of other versions depend on them.
 */
#include "arch/contract/hooks.h"
#include "arch/x86_64/layouts.h"

enum { LIBGCC_RIP_PLACE = 16 };

/* Where the instruction pointer and the stack pointer are, in words. */
static const struct context_layout {
    uint8_t ip, sp;
    enum { LLVM, LIBGCC, LIBUNWIND } unwinder;
} layouts[] = {
    /* In this order, what is read of another unwinder's context is never a stub's address. */
    {18, 9, LLVM},
    {3, 2, LIBUNWIND},
    {19, 18, LIBGCC},
};

uintptr_t *arch_unwound_slot(void *context, bool *writes_back)
{
    uintptr_t *words = context;

    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        const struct context_layout *layout = &layouts[i];
        uintptr_t ip = words[layout->ip], *slot = (uintptr_t *)words[layout->sp] - 1;

        if (!is_stub(ip))
            continue;
        if (ip % SITE_SIZE >= PRIMER_START || *slot != ip)
            return NULL;
        *writes_back = layout->unwinder == LIBUNWIND;
        /* libgcc would read the slot again for the stub's own rules, after it has changed. */
        if (layout->unwinder == LIBGCC)
            words[LIBGCC_RIP_PLACE] = (uintptr_t)&words[layout->ip];
        return slot;
    }
    return NULL;
}

void arch_finish_unwind_table(unsigned char *table)
{
    extern const char ftr_stub_personality[] __attribute__((visibility("hidden")));
    const char *routine = ftr_stub_personality;

    __builtin_memcpy(table + UNWIND_PERSONALITY, &routine, sizeof routine);
}
