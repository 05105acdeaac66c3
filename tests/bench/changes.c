/*
 * A program that macros change in known ways. Each round goes through five stages of equal cost.
 *
 * HELPER       the first stage's inner step is a function of its own
 * WIDE         that step does independent work, which a hook cannot overlap
 * DIGEST       the second stage's work, in percent
 * CHECKS       how often the last stage is called in a round
 * WORKERS      threads that share the rounds, in place of the main one
 * IDLERS       threads that sleep until the end
 * PAUSE_US     a sleep at the end
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#ifndef DIGEST
#define DIGEST 100
#endif
#ifndef CHECKS
#define CHECKS 1
#endif
#ifndef WORKERS
#define WORKERS 0
#endif
#ifndef IDLERS
#define IDLERS 0
#endif
#ifndef PAUSE_US
#define PAUSE_US 0
#endif

#define CALLED static __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#ifdef HELPER
#define STEP CALLED
#else
#define STEP INLINED
#endif

enum { ROUNDS = 600, STEPS = 1000, TURNS = 4 };

static pthread_barrier_t end;

INLINED uint64_t mix(uint64_t value, int turns)
{
    for (int i = 0; i < turns; i++)
        value = (value ^ value >> 29) * 0x9E3779B97F4A7C15U;
    return value;
}

STEP uint64_t step(uint64_t value)
{
#ifdef WIDE
    return mix(value, 3) + mix(value + 1, 3) + mix(value + 2, 3) + mix(value + 3, 3);
#else
    return mix(value, TURNS);
#endif
}

CALLED uint64_t scan(uint64_t value)
{
    for (int i = 0; i < STEPS; i++)
        value = step(value + i);
    return value;
}

CALLED uint64_t digest(uint64_t value)
{
    return mix(value, STEPS * TURNS * DIGEST / 100);
}

/* The stages differ by a turn, or the compiler would merge them. */
CALLED uint64_t encode(uint64_t value)
{
    return mix(value, STEPS * TURNS + 1);
}

CALLED uint64_t pack(uint64_t value)
{
    return mix(value, STEPS * TURNS + 2);
}

CALLED uint64_t check(uint64_t value)
{
    return mix(value, STEPS * TURNS + 3);
}

CALLED void *work(void *result)
{
    uint64_t value = 1;

    for (int round = 0; round < ROUNDS / (WORKERS ? WORKERS : 1); round++) {
        value = pack(encode(digest(scan(value))));
        for (int i = 0; i < CHECKS; i++)
            value = check(value);
    }
    *(uint64_t *)result = value;
    return NULL;
}

CALLED void *idle(void *unused)
{
    pthread_barrier_wait(&end);
    return unused;
}

int main(void)
{
    pthread_t workers[WORKERS + 1], idlers[IDLERS + 1];
    uint64_t results[WORKERS + 1];

    pthread_barrier_init(&end, NULL, IDLERS + 1);
    for (int i = 0; i < IDLERS; i++)
        pthread_create(&idlers[i], NULL, idle, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, &results[i]);
    if (!WORKERS)
        work(results);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    if (PAUSE_US)
        usleep(PAUSE_US);
    pthread_barrier_wait(&end);
    for (int i = 0; i < IDLERS; i++)
        pthread_join(idlers[i], NULL);
    printf("%lx\n", (unsigned long)results[0]);
    return 0;
}
