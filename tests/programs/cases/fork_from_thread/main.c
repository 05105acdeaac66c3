/* A thread forks while others are in the middle of calls; each child starts a thread. */
#include "case.h"

#include <pthread.h>

enum { BUSY_THREADS = 2, MOST_STEPS = 1000000 };

static _Atomic int started, finished;
static _Atomic long steps;

COUNTED(step)
COUNTED(in_child)

KEEP void *busy_worker(void *unused)
{
    long total = 0;

    started++;
    while (!finished && total < MOST_STEPS)
        total = step(total);
    steps += total;
    return unused;
}

KEEP void *child_worker(void *unused)
{
    call_times(in_child, 100);
    return unused;
}

KEEP pid_t split(void)
{
    pthread_t thread;
    pid_t child = fork();

    if (child != 0)
        return child;
    CHECK(pthread_create(&thread, NULL, child_worker, NULL) == 0);
    child_worker(NULL);
    pthread_join(thread, NULL);
    _exit(0);
}

KEEP void *forker(void *unused)
{
    pid_t children[20];

    while (started < BUSY_THREADS)
        sched_yield();
    for (int i = 0; i < 20; i++)
        children[i] = split();
    finished = 1;
    for (int i = 0; i < 20; i++)
        wait_for_success(children[i]);
    return unused;
}

int main(void)
{
    pthread_t threads[1 + BUSY_THREADS];

    for (int i = 0; i <= BUSY_THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, i ? busy_worker : forker, NULL) == 0);
    for (int i = 0; i <= BUSY_THREADS; i++)
        pthread_join(threads[i], NULL);
    expect_calls("step", steps);
    puts("children done");
    return 0;
}
