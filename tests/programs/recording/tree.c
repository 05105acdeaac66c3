/* Makes the calls that its argument draws: in "0(1()2())", f0 calls f1 and then f2. */
#include "case.h"

static const char *next;
static void (*functions[6])(void);

static UNTRACED __attribute__((noinline)) void call_children(void)
{
    while (*next && *next != ')') {
        int number = *next - '0';

        next += 2;
        functions[number]();
        next++;
    }
}

/* Each is larger than the one before. */
#define FUNCTION(number)                                                                           \
    KEEP void f##number(void)                                                                      \
    {                                                                                              \
        call_children();                                                                           \
        __asm__ volatile(".rept 64 * " #number "\nnop\n.endr");                                    \
    }

FUNCTION(0)
FUNCTION(1)
FUNCTION(2)
#line 1 "src/deep/other.c"
FUNCTION(3)
FUNCTION(4)
FUNCTION(5)

UNTRACED int main(int argc, char **argv)
{
    memcpy(functions, (void (*[])(void)){f0, f1, f2, f3, f4, f5}, sizeof functions);
    next = argc > 1 ? argv[1] : "";
    call_children();
    return 0;
}
