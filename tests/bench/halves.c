/*
 * Spends half its untraced time in short calls and half in long ones.
 * The arguments are the kind of work, its turns in a short call, and the number of rounds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHORT_CALLS_PER_LONG = 1000 };

static int is_chain;

/*
 * A chain of dependent multiplications leaves the processor free to run a hook alongside it.
 * Independent sums keep the processor busy, so a hook adds all its time. Short and long calls
 * share this one copy, since a loop's speed depends on where it lies.
 */
static __attribute__((noinline, no_instrument_function, aligned(64))) unsigned long
work(unsigned long state, long turns)
{
    unsigned long a = 1, b = 2, c = 3;

    for (long turn = is_chain ? turns : 0; turn > 0; turn--) {
        state = state * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(state));
    }
    for (long turn = is_chain ? 0 : turns; turn > 0; turn--) {
        state += turn;
        a ^= turn;
        b -= turn;
        c += turn;
        __asm__ volatile("" : "+r"(state), "+r"(a), "+r"(b), "+r"(c));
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
    long turns = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
    long rounds = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    unsigned long state = 1;

    is_chain = argc > 1 && strcmp(argv[1], "chain") == 0;
    for (long round = 0; round < rounds; round++)
        state = long_call(short_calls(state, turns), turns);
    printf("%lu\n", state);
    return 0;
}
