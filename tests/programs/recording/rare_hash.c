/* Requests that all parse a little, and of which one also hashes for a long time. */
#include "scenario.h"

#include <time.h>

enum { REQUESTS = 3000, SLOW_REQUEST = 2500, TOKENS = 100 };

static volatile unsigned state;

KEEP void next_token(void)
{
    state = state + 1;
}

KEEP void mix(void)
{
    for (int i = 0; i < 200; i++)
        state = state * 31 + i;
}

HELPER clock_t cpu_ms(void)
{
    return clock() / (CLOCKS_PER_SEC / 1000);
}

KEEP void handle(int request)
{
    for (int i = 0; i < TOKENS; i++)
        next_token();
    if (request == SLOW_REQUEST)
        for (clock_t end = cpu_ms() + 300; cpu_ms() < end;)
            for (int i = 0; i < 1000; i++)
                mix();
    EFFECT();
}

KEEP void serve(void)
{
    for (int request = 0; request < REQUESTS; request++)
        handle(request);
    EFFECT();
}
