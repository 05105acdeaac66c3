/* Calls that end other than by returning, and frames of odd kinds. */
#include "scenario.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

enum { LARGE = 200 << 10 };

static sigjmp_buf target;
static int ready[2];

MARKER(leaf)
MARKER(after)

KEEP void jump(void)
{
    siglongjmp(target, 1);
}

CALLER(above_jump, jump)

KEEP void long_jump(void)
{
    if (!sigsetjmp(target, 0))
        above_jump();
    after();
    EFFECT();
}

KEEP void many_jumps(void)
{
    repeat_on_request(long_jump);
}

static jmp_buf plain_target;

KEEP void large_jumper(void)
{
    char room[LARGE];

    ESCAPE(room);
    leaf();
    longjmp(plain_target, 1);
}

KEEP void jump_between_large_frames(void)
{
    char room[LARGE];

    ESCAPE(room);
    if (!setjmp(plain_target))
        large_jumper();
    /* The next call is lower on the stack than the one that was left. */
    ESCAPE(alloca(getpid() % 2 + 256));
    after();
    EFFECT();
}

static volatile int jumps_from_handler;

KEEP void handler(int number)
{
    (void)number;
    leaf();
    if (jumps_from_handler)
        jump();
    EFFECT();
}

KEEP void interrupted(void)
{
    raise(SIGUSR1);
    leaf();
    EFFECT();
}

/* Arguments: where the handler's stack is, and how it leaves. */
KEEP void take_signal(void)
{
    static char elsewhere[LARGE];
    char in_frame[LARGE];
    stack_t stack = {strcmp(arguments[0], "frame") ? elsewhere : in_frame, 0, LARGE};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};

    jumps_from_handler = strcmp(arguments[1], "jump") == 0;
    CHECK(strcmp(arguments[0], "own") == 0 || sigaltstack(&stack, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    for (volatile int round = 0; round < 2; round++)
        if (!sigsetjmp(target, 1))
            interrupted();
    after();
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

KEEP void cleanup(void *unused)
{
    (void)unused;
    EFFECT();
}

KEEP void leave_thread(void)
{
    if (strcmp(arguments[0], "exit") == 0)
        pthread_exit(NULL);
    CHECK(write(ready[1], "", 1) == 1);
    for (;;)
        pause();
}

CALLER(above_leave, leave_thread)

KEEP void *worker(void *unused)
{
    pthread_cleanup_push(cleanup, NULL);
    above_leave();
    pthread_cleanup_pop(0);
    return unused;
}

KEEP void end_thread(void)
{
    pthread_t thread;
    char byte;

    CHECK(pipe(ready) == 0 && pthread_create(&thread, NULL, worker, NULL) == 0);
    if (strcmp(arguments[0], "cancel") == 0)
        CHECK(read(ready[0], &byte, 1) == 1 && pthread_cancel(thread) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    after();
    EFFECT();
}

KEEP void second_tail(void)
{
    leaf();
}

KEEP void first_tail(void)
{
    second_tail();
}

KEEP void tail_calls(void)
{
    first_tail();
    first_tail();
    after();
    EFFECT();
}

KEEP void large_frame(int depth)
{
    char room[LARGE];

    ESCAPE(room);
    if (depth)
        large_frame(depth - 1);
    ESCAPE(alloca(LARGE + depth));
    leaf();
    EFFECT();
}

KEEP void large_frames(void)
{
    large_frame(1);
    after();
    EFFECT();
}

static inline __attribute__((always_inline)) void inner_inline(void)
{
    leaf();
}

static inline __attribute__((always_inline)) void outer_inline(void)
{
    inner_inline();
    inner_inline();
}

KEEP void inlined(void)
{
    outer_inline();
    outer_inline();
    after();
    EFFECT();
}

static inline __attribute__((always_inline)) void inline_jumper(void)
{
    leaf();
    jump();
}

/* At -O3, gcc makes a clone of it for each constant. */
__attribute__((noinline)) static void catcher(int rounds)
{
    for (int i = 0; i < rounds; i++)
        EFFECT();
    if (!sigsetjmp(target, 0))
        inline_jumper();
    after();
    EFFECT();
}

KEEP void jump_out_of_inlined(void)
{
    catcher(1);
    after();
    EFFECT();
}

__attribute__((noinline, no_instrument_function)) static void untraced_catcher(void)
{
    if (!sigsetjmp(target, 0))
        jump();
}

static inline __attribute__((always_inline)) void inline_survivor(void)
{
    untraced_catcher();
    leaf();
}

KEEP void jump_under_inlined(void)
{
    inline_survivor();
    after();
    EFFECT();
}

KEEP void split(void)
{
    pid_t child = strcmp(arguments[0], "fork") == 0 ? fork() : vfork();

    if (child == 0) {
        leaf();
        _exit(0);
    }
    wait_for_success(child);
    after();
    EFFECT();
}

CALLER(make_child, split)

KEEP pid_t fork_and_return(void)
{
    pid_t child = fork();

    EFFECT();
    return child;
}

KEEP void child_returns(void)
{
    pid_t child = fork_and_return();

    if (child)
        wait_for_success(child);
    else
        leaf();
    EFFECT();
}

KEEP void fatal(void)
{
    leaf();
    if (strcmp(arguments[0], "fault") == 0)
        *(volatile int *)arguments[1] = 0;
    else if (strcmp(arguments[0], "trap") == 0)
        __builtin_trap();
    else if (strcmp(arguments[0], "abort") == 0)
        abort();
    else if (strcmp(arguments[0], "_exit") == 0)
        _exit(3);
    signal((int)strtol(arguments[0], NULL, 10), SIG_DFL);
    raise((int)strtol(arguments[0], NULL, 10));
    EFFECT();
}

CALLER(die, fatal)
