/*
 * Spends half its untraced time in short calls and half in long ones.
 * The arguments are the turns of work in a short call, and the number of rounds.
 */
#include <stdio.h>
#include <stdlib.h>

enum { SHORT_CALLS_PER_LONG = 1000 };

/* A chain of dependent multiplications, which takes the same time however it is cut up. */
static inline __attribute__((always_inline, no_instrument_function)) unsigned long
work(unsigned long state, long turns)
{
    for (long turn = 0; turn < turns; turn++) {
        state = state * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(state));
    }
    return state;
}

static __attribute__((noinline)) unsigned long short_call(unsigned long state, long turns)
{
    return work(state, turns);
}

static __attribute__((noinline)) unsigned long long_call(unsigned long state, long turns)
{
    return work(state, turns * SHORT_CALLS_PER_LONG);
}

static __attribute__((noinline)) unsigned long short_calls(unsigned long state, long turns)
{
    for (int call = 0; call < SHORT_CALLS_PER_LONG; call++)
        state = short_call(state, turns);
    return state;
}

int main(int argc, char **argv)
{
    long turns = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    unsigned long state = 1;

    for (long round = 0; round < rounds; round++)
        state = long_call(short_calls(state, turns), turns);
    printf("%lu\n", state);
    return 0;
}
