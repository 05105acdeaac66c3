/* Calls `leaf` from lines that each say how often. An argument makes the hot ones hotter. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline))

static volatile long sink;
static volatile int times = 1;

OPAQUE void leaf(int turns)
{
    for (int i = 0; i < turns; i++)
        sink += i; /* spins */
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf(1); /* 5 calls */
    sink++;
}

OPAQUE void jumps(int turns)
{
    sink++;
    leaf(turns); /* 7 calls */
}

OPAQUE __attribute__((no_instrument_function)) void unhooked(int turns)
{
    sink--;
    leaf(turns); /* 2 calls */
}

OPAQUE int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

OPAQUE void *worker(void *unused)
{
    for (int i = 0; i < 11 * times; i++)
        leaf(1); /* 11 calls */
    return unused;
}

OPAQUE void hot(long rounds)
{
    for (long i = 0; i < rounds; i++) {
        leaf(60); /* long */
        leaf(15); /* short */
        sink++;
    }
}

OPAQUE void naps(void)
{
    usleep(20000);
    sink++;
}

OPAQUE pid_t forks(void)
{
    pid_t child = fork();

    sink++;
    return child;
}

int main(int argc, char **argv)
{
    int numbers[] = {2, 1};
    pthread_t thread;

    for (int i = 0; i < 3 * times; i++)
        leaf(1); /* 3 calls */
    for (int i = 0; i < 5 * times; i++)
        inlined(); /* inlines */
    for (int i = 0; i < 7 * times; i++)
        jumps(1);
    for (int i = 0; i < 2 * times; i++)
        unhooked(1);
    qsort(numbers, times + 1, sizeof *numbers, compare); /* sorts */
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    if (!forks()) /* forks */
        _exit(0);
    wait(NULL);
    if (argc > 1) {
        hot(strtol(argv[1], NULL, 10)); /* heats */
        naps();                         /* first nap */
        naps();                         /* second nap */
    }
    return 0;
}
