/* Coroutines are copied on and off one stack, so their frames share addresses. */
#include "case.h"
#include "switch_stack.h"

enum { TASKS = 4, ROUNDS = 100 };

struct task {
    void *pointer;
    char saved[1024];
    long total;
};

static struct stack shared;
static struct task tasks[TASKS], *current;
static void *host;

COUNTED(even_step)
COUNTED(odd_step)

KEEP void suspend(void)
{
    switch_stack(&current->pointer, host);
    EFFECT();
}

/* The two bodies keep different return addresses in the same slot. */
KEEP void even_body(void)
{
    for (;;) {
        suspend();
        current->total += even_step(1);
    }
}

KEEP void odd_body(void)
{
    for (;;) {
        suspend();
        current->total += odd_step(2);
    }
}

static UNTRACED size_t used_bytes(const struct task *task)
{
    size_t size = stack_top(&shared) - (char *)task->pointer;

    CHECK(size <= sizeof task->saved);
    return size;
}

KEEP void resume(struct task *task)
{
    current = task;
    memcpy(task->pointer, task->saved, used_bytes(task));
    switch_stack(&host, task->pointer);
    memcpy(task->saved, task->pointer, used_bytes(task));
}

int main(void)
{
    for (int i = 0; i < TASKS; i++) {
        tasks[i].pointer = prepare_stack(&shared, i % 2 ? odd_body : even_body);
        memcpy(tasks[i].saved, tasks[i].pointer, used_bytes(&tasks[i]));
    }
    for (int i = 0; i < TASKS * ROUNDS; i++)
        resume(&tasks[i % TASKS]);
    for (int i = 0; i < TASKS; i++)
        CHECK(tasks[i].total == (2 + i % 2) * (ROUNDS - 1));
    puts("each kept its own frames");
    return 0;
}
