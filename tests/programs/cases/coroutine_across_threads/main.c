/* Two live threads take turns resuming a coroutine that is switched in assembly. */
#include "case.h"
#include "switch_stack.h"

#include <pthread.h>
#include <semaphore.h>

static struct stack stack;
static void *host, *task;
static sem_t turns[2];
static long total;

COUNTED(step)

KEEP void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        switch_stack(&task, host);
    EFFECT();
}

KEEP void task_body(void)
{
    for (;;) {
        descend(2);
        total = step(total);
    }
}

KEEP void resume(void)
{
    switch_stack(&host, task);
}

KEEP void *worker(void *own_turn)
{
    for (int i = 0; i < 100; i++) {
        while (sem_wait(own_turn) != 0)
            continue;
        resume();
        sem_post(&turns[own_turn == &turns[0]]);
    }
    return NULL;
}

int main(void)
{
    pthread_t thread;

    task = prepare_stack(&stack, task_body);
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    CHECK(pthread_create(&thread, NULL, worker, &turns[1]) == 0);
    worker(&turns[0]);
    pthread_join(thread, NULL);
    CHECK(total == 199);
    printf("total %ld\n", total);
    return 0;
}
