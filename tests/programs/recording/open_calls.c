/* Waits for orders at several depths. It speaks as obedient.c does, and each order is a number. */
#include "case.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/prctl.h>

enum { STEPS = 10 };

static jmp_buf start_again;
static sem_t gate;
static char verb[32];

KEEP void leaf(void)
{
    for (int i = 0; i < 8; i++)
        EFFECT();
}

KEEP void helper(void)
{
    leaf();
    EFFECT();
}

/* Its frame is small, so a later callee's slot is far below those of read. */
KEEP void await_order(void)
{
    size_t size = 0;

    CHECK(write(STDOUT_FILENO, "0\n", 2) == 2);
    do {
        if (read(STDIN_FILENO, verb + size, 1) != 1)
            _exit(0);
    } while (verb[size++] != '\n');
    verb[size - 1] = '\0';
    EFFECT();
}

KEEP void large_frame(void)
{
    volatile char room[2000];

    room[0] = 0;
    helper();
    room[1] = room[0];
}

static UNTRACED int is(const char *word)
{
    return !strcmp(verb, word);
}

KEEP void held(void)
{
    CHECK(sem_wait(&gate) == 0);
    EFFECT();
}

KEEP void *worker(void *unused)
{
    held();
    leaf();
    EFFECT();
    return unused;
}

KEEP void spin(void)
{
    for (long i = 0; i < 100000000; i++)
        EFFECT();
}

KEEP void serve(void)
{
    static pthread_t thread;

    for (await_order(); !is("return"); await_order()) {
        for (int i = 0; i < STEPS && is("direct"); i++)
            leaf();
        for (int i = 0; i < STEPS && is("deep"); i++)
            large_frame();
        if (is("thread"))
            CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
        if (is("release"))
            CHECK(sem_post(&gate) == 0 && pthread_join(thread, NULL) == 0);
        if (is("spin"))
            spin();
        if (is("jump"))
            longjmp(start_again, 1);
        if (is("fork") && fork() == 0) {
            leaf();
            _exit(0);
        }
        while (wait(NULL) > 0)
            continue;
    }
}

/* These two have frames of one size, and take turns at the same depth. */
KEEP void first(void)
{
    serve();
    EFFECT();
}

KEEP void second(void)
{
    serve();
    EFFECT();
    EFFECT();
}

KEEP void run(void)
{
    first();
    second();
    EFFECT();
}

int main(void)
{
    stop_profiling_timer();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sem_init(&gate, 0, 0);
    if (!setjmp(start_again))
        run();
    for (;;) {
        leaf();
        await_order();
    }
}
