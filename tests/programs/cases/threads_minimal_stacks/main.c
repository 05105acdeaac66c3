/* 3,000 threads are alive at once, each on the smallest stack allowed. */
#include "case.h"

#include <limits.h>
#include <pthread.h>

enum { THREADS = 3000 };

static pthread_barrier_t together;

COUNTED(step)

KEEP void *worker(void *unused)
{
    call_times(step, 10);
    pthread_barrier_wait(&together);
    call_times(step, 10);
    return unused;
}

int main(void)
{
    static pthread_t threads[THREADS];
    pthread_attr_t smallest;

    /* Its signal frames would need room on the small stacks. */
    stop_profiling_timer();
    pthread_attr_init(&smallest);
    CHECK(pthread_attr_setstacksize(&smallest, PTHREAD_STACK_MIN) == 0);
    pthread_barrier_init(&together, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], &smallest, worker, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    puts("all joined");
    return 0;
}
