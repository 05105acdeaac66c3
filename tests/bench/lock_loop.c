/* lock_loop DEPTH TURNS prints the nanoseconds that a lock and an unlock take, so many calls deep.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static __attribute__((noinline)) void descend(long depth, long turns)
{
    if (depth > 1)
        descend(depth - 1, turns);
    for (long turn = 0; depth == 1 && turn < turns; turn++) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
    __asm__ volatile("" ::: "memory");
}

/* With one thread, glibc's locks need no atomic instruction. */
static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    long turns = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    pthread_t other;
    double start_ns;

    if (turns <= 0 || pthread_create(&other, NULL, idle, NULL))
        return 1;
    descend(strtol(argv[1], NULL, 10), 1);
    start_ns = now_ns();
    descend(strtol(argv[1], NULL, 10), turns);
    printf("%f\n", (now_ns() - start_ns) / turns);
    return 0;
}
