/* A program for other tracers to record: ./app SCENARIO */
#include "../recording/scenario.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

#ifdef STEPPED
/* Tells a single-stepper that loading, which would take it long, is over. */
__attribute__((constructor)) static void loaded(void)
{
    raise(SIGURG);
}
#endif

MARKER(leaf)
MARKER(landed)
CALLER(middle, leaf)

KEEP int fibonacci(int n)
{
    int sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);

    EFFECT();
    return sum;
}

KEEP void descend(long levels)
{
    if (levels)
        descend(levels - 1);
    else
        leaf();
    EFFECT();
}

KEEP void tail_inner(void)
{
    middle();
}

KEEP void tail_outer(void)
{
    tail_inner();
}

KEEP void through_pointer(void (*function)(void))
{
    ESCAPE(function);
    function();
}

KEEP int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Ends in a jump to the PLT. */
KEEP void sort(int *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare);
}

__attribute__((cold)) MARKER(rarely)

    /* Optimised, it has a part of its own for the unlikely branch, and a table of jumps. */
    KEEP void choose(int way)
{
    switch (way) {
    case 0:
        leaf();
        break;
    case 1:
        middle();
        break;
    case 2:
        rarely();
        leaf();
        break;
    case 3:
        fibonacci(1);
        break;
    case 4:
        descend(1);
        break;
    default:
        landed();
    }
    EFFECT();
}

KEEP void spin(void)
{
    /* The compiler must not see the count, or it takes two turns at a time. */
    for (int turn = 0; turn < 2000; turn++)
        __asm__ volatile("" : "+r"(turn));
}

KEEP void calls(void)
{
    int numbers[] = {3, 1, 2};

    fibonacci(9);
    tail_outer();
    through_pointer(middle);
    sort(numbers, 3);
    for (int way = 0; way < 6; way++)
        choose(way);
    spin();
    EFFECT();
}

static jmp_buf target;

KEEP void jump_from(int levels)
{
    if (levels > 0)
        jump_from(levels - 1);
    else if (!levels)
        longjmp(target, 1);
    EFFECT();
}

KEEP void jumps(void)
{
    if (!setjmp(target))
        jump_from(2);
    landed();
    EFFECT();
}

KEEP void handler(int signal)
{
    (void)signal;
    middle();
}

KEEP void signalled(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    landed();
    EFFECT();
}

CALLER(step_one, calls)

KEEP void everything(void)
{
    step_one();
    jumps();
    signalled();
    EFFECT();
}

KEEP void *worker(void *turns)
{
    for (long turn = 0; turn < (long)turns; turn++)
        middle();
    return NULL;
}

KEEP void threads(void)
{
    pthread_t started[3];

    for (long i = 0; i < 3; i++)
        CHECK(pthread_create(&started[i], NULL, worker, (void *)(100 * (i + 1))) == 0);
    for (long i = 0; i < 3; i++)
        CHECK(pthread_join(started[i], NULL) == 0);
    EFFECT();
}

KEEP void after_exec(void)
{
    fibonacci(5);
    EFFECT();
}

/* One child returns all the way, and the other runs the program that is named next. */
KEEP void family(void)
{
    if (!fork()) {
        middle();
        EFFECT();
        return;
    }
    wait(NULL);
    if (!fork())
        execl(arguments[0], arguments[0], "after_exec", NULL);
    wait(NULL);
    landed();
    EFFECT();
}

/* Each library is closed again, so the next one may get its address. */
KEEP void plugins(void)
{
    for (char **path = arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);

        CHECK(library);
        ((void (*)(void))dlsym(library, "run"))();
        dlclose(library);
    }
}

KEEP void sleeper(void)
{
    for (int turn = 0; turn < 3; turn++)
        usleep(20000);
    EFFECT();
}

KEEP void deep(void)
{
    descend(2500);
    landed();
    EFFECT();
}

enum color { RED, GREEN = 5, BLUE };
struct triple {
    long first, second, third;
};

KEEP enum color paint(enum color color, char letter, int number, const char *text, const char *none)
{
    ESCAPE(text + letter + number + !none);
    return color + 1;
}

KEEP long double measure(float narrow, double wide, long double extended)
{
    return narrow + wide + extended;
}

KEEP long weigh(struct triple triple, long after)
{
    return triple.second + after;
}

KEEP void values(void)
{
    CHECK(paint(GREEN, 'x', -7, "a \"b\"\n\033", NULL) == BLUE);
    CHECK(measure(1.5F, -2.25, 1000.125L) == 999.375L);
    CHECK(weigh((struct triple){1, 2, 3}, 40) == 42);
    CHECK(access("/no/such/file", R_OK | W_OK) == -1);
}
