/*
 * Allocates on random paths through frames of every shape, and prints how often it has on each.
 * A stack often differs from the one before only far from its end, and old return addresses stay
 * in the unused parts of frames.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#define KEEP __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

#ifndef TURNS
#define TURNS 20000
#endif

enum { SHAPES = 4, DEPTH = 5, PATHS = 3125, THREADS = 2, VERY_DEEP = 3000 };

struct walker {
    unsigned seed;
    long counts[PATHS]; /* by the path's digits, in base SHAPES + 1 */
};

typedef void shape_t(struct walker *walker, unsigned path, int depth);
shape_t plain, growing, realigned, large;
static shape_t *volatile const shapes[SHAPES] = {plain, growing, realigned, large};
static struct walker walkers[THREADS + 1];
static long handled;

static inline __attribute__((always_inline, no_instrument_function)) void
go_on(struct walker *walker, unsigned path, int depth)
{
    for (int left = 1 + rand_r(&walker->seed) % 2; left; left--) {
        unsigned next = rand_r(&walker->seed) % (SHAPES + 1);

        if (next < SHAPES && depth < DEPTH) {
            shapes[next](walker, path * (SHAPES + 1) + next + 1, depth + 1);
            USE(walker); /* or the last turn may become a tail call */
        } else {
            void *block = malloc(path);

            USE(block);
            free(block);
            walker->counts[path]++;
        }
    }
}

KEEP void plain(struct walker *walker, unsigned path, int depth)
{
    go_on(walker, path, depth);
}

KEEP void growing(struct walker *walker, unsigned path, int depth)
{
    USE(alloca(16 + 16 * (size_t)(rand_r(&walker->seed) % 12)));
    go_on(walker, path, depth);
}

KEEP void realigned(struct walker *walker, unsigned path, int depth)
{
    _Alignas(64) char aligned[64];

    USE(aligned);
    USE(alloca(16 + 16 * (size_t)(rand_r(&walker->seed) % 4)));
    go_on(walker, path, depth);
}

KEEP void large(struct walker *walker, unsigned path, int depth)
{
    char room[5000];

    USE(room);
    go_on(walker, path, depth);
}

KEEP void *start(void *walker)
{
    for (int turn = 0; turn < TURNS; turn++)
        shapes[turn % SHAPES](walker, turn % SHAPES + 1, 1);
    return NULL;
}

KEEP void in_coroutine(void)
{
    USE(start(&walkers[THREADS]));
}

/* Its own allocator is safe in a handler, which may interrupt the walk of another stack. */
KEEP void *take(size_t size)
{
    static char space[1 << 20];

    USE(size);
    return &space[__atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED) % sizeof space];
}

KEEP void give(void *block)
{
    USE(block);
}

KEEP void on_timer(int number)
{
    give(take(number - SIGALRM + 1));
    USE(number);
}

KEEP void very_deep(int depth)
{
    void *block = depth ? NULL : malloc(1);

    if (depth)
        very_deep(depth - 1);
    USE(block);
    free(block);
}

int main(void)
{
    static char stack[256 << 10];
    struct itimerval often = {{0, 200}, {0, 200}};
    pthread_t threads[THREADS];
    ucontext_t own, other;

    signal(SIGALRM, on_timer);
    raise(SIGALRM);
    setitimer(ITIMER_REAL, &often, NULL);
    for (int i = 0; i < THREADS; i++) {
        walkers[i].seed = i + 1;
        pthread_create(&threads[i], NULL, start, &walkers[i]);
    }
    getcontext(&other);
    other.uc_stack = (stack_t){stack, 0, sizeof stack};
    other.uc_link = &own;
    makecontext(&other, in_coroutine, 0);
    swapcontext(&own, &other);
    very_deep(VERY_DEEP);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", handled);
    for (int path = 1; path < PATHS; path++) {
        long count = 0;

        for (int i = 0; i <= THREADS; i++)
            count += walkers[i].counts[path];
        if (count)
            printf("%d %ld\n", path, count);
    }
    return 0;
}
