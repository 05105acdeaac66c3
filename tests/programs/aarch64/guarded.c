/* With -DLIBRARY, code on pages that BTI guards. Else a program that calls it, or jumps into it. */
#include "case.h"

long outer(long value);

#ifdef LIBRARY
COUNTED(inner)

KEEP long outer(long value)
{
    long (*volatile pointer)(long) = inner;

    return pointer(inner(value)) + (getppid() > 0);
}
#else
int main(int argc, char **argv)
{
    long (*volatile pointer)(long) = outer;

    (void)argv;
    if (argc > 1)
        pointer = (long (*)(long))((char *)outer + 8);
    CHECK(pointer(0) == 3);
    return 0;
}
#endif
