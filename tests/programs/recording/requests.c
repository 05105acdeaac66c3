/* Servers in small, for filters that the hooks apply. */
#include "scenario.h"

#include <pthread.h>
#include <ucontext.h>

#include "libmcount/ftr.h"

MARKER(before)
MARKER(parse)
MARKER(reply)
MARKER(poll_events)

KEEP void handle(int nested)
{
    parse();
    if (nested)
        handle(nested - 1);
    reply();
    EFFECT();
}

KEEP void *serve(void *requests)
{
    for (long i = 0; i < (long)requests; i++) {
        poll_events();
        handle(0);
    }
    EFFECT();
    return NULL;
}

KEEP void one_thread(void)
{
    before();
    serve((void *)strtol(arguments[0], NULL, 10));
    EFFECT();
}

KEEP void nested(void)
{
    for (int i = 0; i < 100; i++)
        handle(2);
    EFFECT();
}

/* Each request has a thread or a process of its own. */
KEEP void one_each(void)
{
    for (int i = 0; i < 50; i++) {
        pthread_t thread;
        pid_t child;

        CHECK(pthread_create(&thread, NULL, serve, (void *)1) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
        if ((child = fork()) == 0)
            _exit(serve((void *)1) != NULL);
        wait_for_success(child);
    }
}

static UNTRACED void *switch_off_and_on(void *unused)
{
    ftr_trace_off();
    ftr_trace_on();
    return unused;
}

/* Prints whether the code that leads to the hook of `parse` has changed. */
KEEP void across_a_switch(void)
{
    unsigned char code[16];
    pthread_t thread;

    memcpy(code, (const void *)parse, sizeof code);
    for (int i = 0; i < 300000; i++)
        parse();
    printf("%d\n", memcmp(code, (const void *)parse, sizeof code) != 0);
    CHECK(pthread_create(&thread, NULL, switch_off_and_on, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    for (int i = 0; i < 100; i++)
        parse();
    EFFECT();
}

KEEP void goes_off(void)
{
    ftr_trace_off();
    EFFECT();
}

KEEP void coroutine_after_a_switch(void)
{
    static char stack[1 << 16];
    ucontext_t outside, inside;

    CHECK(getcontext(&inside) == 0);
    inside.uc_stack = (stack_t){stack, 0, sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, parse, 0);
    goes_off();
    ftr_trace_on();
    CHECK(swapcontext(&outside, &inside) == 0);
}

KEEP void sleeps(void)
{
    usleep(20000);
    EFFECT();
}

CALLER(above_sleep, sleeps)

KEEP void deep_then_busy(void)
{
    handle(100);
    serve((void *)1000000);
    EFFECT();
}

KEEP void left_out(void)
{
    Dl_info caller;

    CHECK(dladdr(__builtin_return_address(0), &caller));
    puts(caller.dli_sname ? caller.dli_sname : "a stub");
}

KEEP void show_return_address(void)
{
    left_out();
    EFFECT();
}
