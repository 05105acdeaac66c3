/*
 * Coroutines on adjacent stacks, each run in two pieces. Arguments: ucontext or assembly, how many,
 * the size of a stack, and any fourth for tasks with a large frame.
 */
#include "scenario.h"
#include "switch_stack.h"

#include <pthread.h>
#include <ucontext.h>

enum { MOST_TASKS = 64, SUSPENDED_US = 20000 };

static _Alignas(16) char stacks[1 << 20];
static ucontext_t host_context, contexts[MOST_TASKS];
static void *host_pointer, *pointers[MOST_TASKS];
static int uses_contexts, tasks, current;

MARKER(first)
MARKER(second)

KEEP void yield(void)
{
    if (uses_contexts)
        swapcontext(&contexts[current], &host_context);
    else
        switch_stack(&pointers[current], host_pointer);
    EFFECT();
}

KEEP void large_frame(void)
{
    char room[32 << 10];

    ESCAPE(room);
    first();
    yield();
    second();
    EFFECT();
}

KEEP void task(void)
{
    first();
    yield();
    second();
    EFFECT();
}

static UNTRACED void run_task(void)
{
    if (arguments[3])
        large_frame();
    else
        task();
    if (!uses_contexts)
        switch_stack(&pointers[current], host_pointer);
}

KEEP void resume(void)
{
    if (uses_contexts)
        swapcontext(&host_context, &contexts[current]);
    else
        switch_stack(&host_pointer, pointers[current]);
    EFFECT();
}

static UNTRACED void prepare_task(int index, size_t size)
{
    char *stack = stacks + index * size;
    void **frame = (void **)(stack + size) - 8;

    if (uses_contexts) {
        CHECK(getcontext(&contexts[index]) == 0);
        contexts[index].uc_stack = (stack_t){stack, 0, size};
        contexts[index].uc_link = &host_context;
        makecontext(&contexts[index], run_task, 0);
    } else {
        frame[6] = (void *)run_task;
        pointers[index] = frame;
    }
}

static UNTRACED void prepare_tasks(void)
{
    uses_contexts = strcmp(arguments[0], "ucontext") == 0;
    tasks = (int)strtol(arguments[1], NULL, 10);
    for (int i = 0; i < tasks; i++)
        prepare_task(i, strtoul(arguments[2], NULL, 10));
}

KEEP void *resume_all(void *unused)
{
    for (current = 0; current < tasks; current++)
        resume();
    return unused;
}

KEEP void idle(void)
{
    usleep(SUSPENDED_US);
    EFFECT();
}

KEEP void one_thread(void)
{
    prepare_tasks();
    resume_all(NULL);
    idle();
    resume_all(NULL);
    EFFECT();
}

KEEP void two_threads(void)
{
    pthread_t thread;

    prepare_tasks();
    resume_all(NULL);
    CHECK(pthread_create(&thread, NULL, resume_all, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}
