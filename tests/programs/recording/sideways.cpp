/*
 * Makes the calls that its argument draws, as tree.c does, but also leaves them sideways.
 *
 *     0(...) to 4(...)   call that function; 3 is inlined, and 4 goes on to 1 by a jump
 *     c(...), t          catch, and throw to the innermost catch
 *     s(...), j          setjmp, and longjmp to the innermost
 *     b(...), k          the same with the compiler's own, which no wrapper sees
 *     o(...), y          start a coroutine and resume it until it ends, and yield
 *     p(...)             a span
 *     i(...)             a signal handler
 */
#include "case.h"

#include <csetjmp>
#include <csignal>
#include <ucontext.h>

#include "libmcount/ftr.h"

static const char *next;
static jmp_buf *jump_target;
static void **builtin_target;
static ucontext_t outside, coroutine;
static bool coroutine_has_ended;

static UNTRACED __attribute__((noinline)) void run_children();

extern "C" {
KEEP void f0()
{
    run_children();
    EFFECT();
}

KEEP void f1()
{
    run_children();
    EFFECT();
}

KEEP void f2()
{
    char *volatile room = static_cast<char *>(__builtin_alloca(*next));

    *room = 0;
    run_children();
    EFFECT();
}

static inline __attribute__((always_inline)) void f3()
{
    run_children();
    EFFECT();
}

KEEP void f4()
{
    f1();
}

KEEP void f5()
{
    f3();
    EFFECT();
}
}

static UNTRACED const char *closing(const char *text)
{
    for (int depth = 0; *text != ')' || depth; text++)
        depth += (*text == '(') - (*text == ')');
    return text;
}

static UNTRACED __attribute__((noinline)) void run_catching()
{
    try {
        run_children();
    } catch (int) {
        EFFECT();
    }
}

static __attribute__((noinline)) void run_with_setjmp()
{
    jmp_buf here;

    jump_target = &here;
    if (!setjmp(here)) // NOLINT(cert-err52-cpp)
        run_children();
    jump_target = nullptr;
}

static UNTRACED __attribute__((noinline)) void run_with_builtin()
{
    void *here[5];

    builtin_target = here;
    if (!__builtin_setjmp(here))
        run_children();
    builtin_target = nullptr;
}

static UNTRACED void run_as_coroutine()
{
    run_children();
    coroutine_has_ended = true;
}

static UNTRACED __attribute__((noinline)) void run_on_other_stack()
{
    static char stack[1 << 16];

    getcontext(&coroutine);
    coroutine.uc_stack = {stack, 0, sizeof stack};
    coroutine.uc_link = &outside;
    makecontext(&coroutine, run_as_coroutine, 0);
    for (coroutine_has_ended = false; !coroutine_has_ended;)
        swapcontext(&outside, &coroutine);
}

static UNTRACED void on_signal(int)
{
    run_children();
}

static UNTRACED __attribute__((noinline)) void run_group(char kind)
{
    static void (*const functions[])() = {f0, f1, f2, f5, f4};
    jmp_buf *outer_jump = jump_target;
    void **outer_builtin = builtin_target;

    if (kind == 'c') {
        run_catching();
    } else if (kind == 's') {
        run_with_setjmp();
    } else if (kind == 'b') {
        run_with_builtin();
    } else if (kind == 'o') {
        run_on_other_stack();
    } else if (kind == 'i') {
        raise(SIGUSR1);
    } else if (kind == 'p') {
        ftr_span_begin("span");
        run_children();
        ftr_span_end();
    } else {
        functions[kind - '0']();
    }
    jump_target = outer_jump;
    builtin_target = outer_builtin;
}

static void run_children()
{
    while (*next && *next != ')') {
        char kind = *next++;

        if (kind == 't')
            throw 0;
        if (kind == 'j')
            longjmp(*jump_target, 1); // NOLINT(cert-err52-cpp)
        if (kind == 'k')
            __builtin_longjmp(builtin_target, 1);
        if (kind == 'y') {
            swapcontext(&coroutine, &outside);
        } else {
            const char *end = closing(++next);

            run_group(kind);
            next = end + 1;
        }
    }
}

UNTRACED int main(int argc, char **argv)
{
    static char signal_stack[1 << 16];
    stack_t stack = {signal_stack, 0, sizeof signal_stack};
    struct sigaction action = {};

    action.sa_handler = on_signal;
    action.sa_flags = SA_NODEFER | (argc > 2 ? SA_ONSTACK : 0);
    CHECK(argc > 1 && sigaltstack(&stack, nullptr) == 0 &&
          sigaction(SIGUSR1, &action, nullptr) == 0);
    next = argv[1];
    run_children();
    return 0;
}
