/* Spends its time in many calls of a function whose code libc chooses for the processor. */
#include <string.h>

enum { CALLS = 400000 };

static char buffer[1 << 15];
static volatile size_t size = sizeof buffer;

int main(void)
{
    for (int i = 0; i < CALLS; i++) {
        memset(buffer, i, size);
        __asm__ volatile("" : : "r"(buffer) : "memory");
    }
    return 0;
}
