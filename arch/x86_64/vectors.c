/* Saves the vector registers around the few calls that a hook makes into libc. */
#include <cpuid.h>

#include "cpu.h"

/* x87, SSE, AVX and the three parts of AVX-512. libc never touches the AMX tiles. */
enum { COMPONENTS = 0xe7 };

void arch_save_vectors(struct arch_vectors *vectors)
{
    static unsigned features;
    unsigned a, b, d;

    /* Only once: in a virtual machine it takes microseconds, and every new site comes here. */
    if (!features)
        __cpuid(1, a, b, features, d);
    vectors->extended = (features & bit_OSXSAVE) != 0;
    if (vectors->extended)
        __asm__ volatile("xsave64 %0" : "+m"(vectors->area) : "a"(COMPONENTS), "d"(0));
    else
        __asm__ volatile("fxsave64 %0" : "+m"(vectors->area));
}

void arch_restore_vectors(const struct arch_vectors *vectors)
{
    if (vectors->extended)
        __asm__ volatile("xrstor64 %0" : : "m"(vectors->area), "a"(COMPONENTS), "d"(0));
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(vectors->area));
}
