/* What a program can see of the state that it starts in. */
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

MARKER(leaf)

/* To a file, as the standard descriptors may be closed. */
KEEP void inheritance(void)
{
    int flags[64];
    struct rlimit files;
    sigset_t blocked;
    FILE *out;

    for (int descriptor = 0; descriptor < 64; descriptor++)
        flags[descriptor] = fcntl(descriptor, F_GETFD);
    out = fopen("inheritance.txt", "w");
    CHECK(out && sigprocmask(SIG_BLOCK, NULL, &blocked) == 0);
    for (int descriptor = 0; descriptor < 64; descriptor++)
        if (flags[descriptor] >= 0)
            fprintf(out, "open %d\n", descriptor);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;

        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            fprintf(out, "ignored %d\n", number);
        if (sigismember(&blocked, number))
            fprintf(out, "blocked %d\n", number);
    }
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    fprintf(out, "files %lu\numask %o\n", files.rlim_cur, umask(0));
    CHECK(fclose(out) == 0);
}

KEEP void profiling(void)
{
    struct sigaction action;
    struct itimerval timer;

    CHECK(getitimer(ITIMER_PROF, &timer) == 0 && sigaction(SIGPROF, NULL, &action) == 0);
    printf("timer %d handler %d\n", timer.it_interval.tv_usec != 0, action.sa_handler != SIG_DFL);
}

KEEP void terminal(void)
{
    char line[32];

    CHECK(isatty(0) && isatty(1) && tcgetpgrp(0) == getpgrp() && fgets(line, sizeof line, stdin));
    printf("read %s", line);
}

KEEP void *named(void *name)
{
    CHECK(pthread_setname_np(pthread_self(), name) == 0);
    leaf();
    return NULL;
}

KEEP void *renamed_and_left_running(void *barrier)
{
    CHECK(pthread_setname_np(pthread_self(), "left-running") == 0);
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
}

KEEP void *named_by_another(void *barrier)
{
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
}

KEEP void name_and_wait(void)
{
    static pthread_barrier_t barrier;
    pthread_t thread;

    CHECK(pthread_barrier_init(&barrier, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, named_by_another, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(pthread_setname_np(thread, "given") == 0);
    puts("named");
    fflush(stdout);
    CHECK(getchar() == EOF);
}

KEEP void thread_names(void)
{
    static pthread_barrier_t barrier;
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, named, "joined") == 0 && pthread_join(thread, NULL) == 0);
    CHECK(pthread_barrier_init(&barrier, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, renamed_and_left_running, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    named("leader");
}
