/* Four coroutines, switched in assembly, are suspended at varying depths and abandoned. */
#include "case.h"
#include "switch_stack.h"

enum { TASKS = 4, ROUNDS = 300 };

static struct stack stacks[TASKS];
static void *host, *tasks[TASKS];
static int current;
static long total;

COUNTED(step)

KEEP void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        switch_stack(&tasks[current], host);
    EFFECT();
}

KEEP void task_body(void)
{
    for (volatile long own = current;; own += TASKS) {
        descend(own % 3);
        CHECK(own % TASKS == current);
        total = step(total);
    }
}

KEEP void resume(void)
{
    switch_stack(&host, tasks[current]);
}

int main(void)
{
    for (int i = 0; i < TASKS; i++)
        tasks[i] = prepare_stack(&stacks[i], task_body);
    for (int round = 0; round < ROUNDS; round++)
        for (current = 0; current < TASKS; current++)
            resume();
    CHECK(total == TASKS * (ROUNDS - 1));
    printf("total %ld\n", total);
    return 0;
}
