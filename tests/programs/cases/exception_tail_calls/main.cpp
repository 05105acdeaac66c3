/* Throws from the end of a chain of tail calls, which share one return address. */
#include "case.h"

COUNTED(caught)

long pong(long left);

KEEP long ping(long left)
{
    if (left == 0)
        throw 1;
    return left < 0 ? left : pong(left - 1);
}

KEEP long pong(long left)
{
    EFFECT();
    return ping(left - 1);
}

KEEP long attempt(long total)
{
    try {
        return ping(10);
    } catch (int) {
        return caught(total);
    }
}

int main()
{
    call_times(attempt, 100);
    puts("all caught");
}
