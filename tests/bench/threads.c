/* threads COUNT CALLS: that many threads, all alive at once, each making that many short calls. */
#include <pthread.h>
#include <stdlib.h>

#define CALLED __attribute__((noinline))

enum { STACK_SIZE = 64 << 10 };

static pthread_barrier_t everyone;
static long calls;

static CALLED void leaf(void)
{
    __asm__ volatile("" ::: "memory");
}

static CALLED void branch(void)
{
    leaf();
    leaf();
    leaf();
    __asm__ volatile("" ::: "memory");
}

static void *work(void *unused)
{
    pthread_barrier_wait(&everyone);
    for (long left = calls; left > 0; left -= 4)
        branch();
    pthread_barrier_wait(&everyone);
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    pthread_attr_t attributes;
    pthread_t *threads;

    if (count <= 0 || !(threads = calloc(count, sizeof *threads)))
        return 2;
    calls = strtol(argv[2], NULL, 10);
    pthread_barrier_init(&everyone, NULL, count);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], &attributes, work, NULL))
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}
