/* 20,000 threads, fifty at a time, each make two calls and end. */
#include "case.h"

#include <pthread.h>

enum { THREADS = 20000, BATCH = 50 };

COUNTED(step)

KEEP void *worker(void *unused)
{
    call_times(step, 2);
    return unused;
}

int main(void)
{
    pthread_t threads[BATCH];
    pthread_attr_t small;

    /* The C library reuses stacks this small, which keeps the run short. */
    pthread_attr_init(&small);
    CHECK(pthread_attr_setstacksize(&small, 128 << 10) == 0);
    for (int started = 0; started < THREADS; started += BATCH) {
        for (int i = 0; i < BATCH; i++)
            CHECK(pthread_create(&threads[i], &small, worker, NULL) == 0);
        for (int i = 0; i < BATCH; i++)
            pthread_join(threads[i], NULL);
    }
    puts("all joined");
    return 0;
}
