/* Calls short functions so often that they are muted, in each way that a count could go wrong. */
#include "scenario.h"

#include <pthread.h>
#include <signal.h>

#include "libmcount/ftr.h"

/* Enough for the recorder to mute a function, and for its hook then to be sent to a bypass. */
enum { MANY = 200000, FEW = 3000 };

COUNTED(leaf)

static inline __attribute__((always_inline)) void inlined(void)
{
    EFFECT();
}

KEEP long jumps(long value)
{
    inlined();
    return leaf(value);
}

static const char *volatile digit = "1";

KEEP void work(long times)
{
    for (long i = 0; i < times; i++) {
        inlined();
        CHECK(jumps(i) == i + strtol(digit, NULL, 10));
    }
}

static void wait_for(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void alone(void)
{
    work(MANY);
}

/* Such a thread has no call that is recorded. */
static UNTRACED void *only_leaves(void *times)
{
    call_times(leaf, (long)times);
    return NULL;
}

static void *works(void *times)
{
    work((long)times);
    return NULL;
}

static void run_threads(void *(*start)(void *), long times)
{
    pthread_t all[4];

    for (long i = 0; i < 4; i++)
        CHECK(pthread_create(&all[i], NULL, start, (void *)(times + i)) == 0);
    for (long i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

void threads(void)
{
    run_threads(works, MANY / 2);
    run_threads(only_leaves, FEW);
}

/* More than there are rows. */
void brief_threads(void)
{
    work(MANY);
    for (long i = 0; i < 4500; i++)
        run_threads(only_leaves, 1 + i % 7);
}

void children(void)
{
    pid_t child;

    work(MANY);
    if ((child = fork()) == 0) {
        work(FEW);
        _exit(0);
    }
    work(2L * FEW);
    wait_for(child);
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if ((child = vfork()) == 0) {
        work(3L * FEW);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    wait_for(child);
    work(4L * FEW);
    execl("./app", "app", "alone", NULL);
}

void killed(void)
{
    work(MANY);
    kill(getpid(), SIGKILL);
}

/* Long enough off for the hooks to go out. */
void switched(void)
{
    for (int i = 0; i < 3; i++) {
        work(MANY / 2);
        ftr_trace_off();
        work(MANY);
        ftr_trace_on();
    }
}

void reloaded(void)
{
    for (int i = 0; i < 6; i++) {
        void *library = dlopen(i % 2 ? "./odd.so" : "./even.so", RTLD_NOW);

        CHECK(library);
        call_times(dlsym(library, i % 2 ? "odd" : "even"), MANY / 2 + i);
        dlclose(library);
    }
}

static volatile long signals;

static UNTRACED void on_alarm(int number)
{
    (void)number;
    signals = leaf(signals);
}

/* Prints how many calls of `leaf` it has made. */
void interrupted(void)
{
    long calls = 0;

    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; signals < 1000 || calls < 5L * MANY; calls += FEW)
        call_times(leaf, FEW);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", calls + signals);
}
