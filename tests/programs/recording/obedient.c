/* A process to attach to. It does what each line of input says, and answers with a number. */
#include "case.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#ifdef WITH_SECCOMP
#include <seccomp.h>
#endif

enum { MOST_WORKERS = 8, SET_MDWE = 65 };

static struct worker {
    int requests;
    int answers;
} workers[MOST_WORKERS];
static int worker_count;
static volatile sig_atomic_t signals;

KEEP long parse(long value)
{
    for (int i = 0; i < 8; i++)
        EFFECT();
    return value + 1;
}

KEEP long handle(long value)
{
    CHECK(getppid() >= 0);
    return 2 * parse(value);
}

KEEP void never_called(void)
{
    puts("never");
}

static UNTRACED long work(long times)
{
    for (long i = 0; i < times; i++)
        CHECK(handle(i) == 2 * i + 2);
    return times;
}

KEEP void *spin(void *unused)
{
    for (;;)
        EFFECT();
    return unused;
}

static UNTRACED void *wait_for_ever(void *unused)
{
    for (;;)
        sleep(1000);
    return unused;
}

static UNTRACED long start_thread(void *(*function)(void *))
{
    pthread_t thread;

    return pthread_create(&thread, NULL, function, NULL);
}

/* It works as much as each request says. An orphan's parent ends at once. */
static UNTRACED long start_worker(int is_orphan)
{
    int requests[2], answers[2];
    long number;

    CHECK(worker_count < MOST_WORKERS && pipe(requests) == 0 && pipe(answers) == 0);
    if (fork() == 0) {
        if (is_orphan && fork())
            _exit(0);
        close(requests[1]);
        number = getpid();
        while (write(answers[1], &number, sizeof number) > 0 &&
               read(requests[0], &number, sizeof number) > 0)
            work(number);
        _exit(0);
    }
    if (is_orphan)
        wait(NULL);
    workers[worker_count++] = (struct worker){requests[1], answers[0]};
    CHECK(read(answers[0], &number, sizeof number) > 0);
    return number;
}

static UNTRACED long share_work(long times)
{
    for (int i = 0; i < worker_count; i++)
        CHECK(write(workers[i].requests, &times, sizeof times) > 0 &&
              read(workers[i].answers, &times, sizeof times) > 0);
    return times;
}

static UNTRACED long leave_zombie(void)
{
    pid_t child = fork();

    if (!child)
        _exit(0);
    CHECK(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
    return child;
}

static UNTRACED void count_signal(int number)
{
    (void)number;
    signals++;
}

static UNTRACED long restrict_call(const char *name, int kills)
{
#ifdef WITH_SECCOMP
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    return seccomp_rule_add(filter, kills ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(EPERM),
                            seccomp_syscall_resolve_name(name), 0) ||
           seccomp_load(filter);
#else
    return name || kills;
#endif
}

static UNTRACED void *wait_under_filter(void *barrier)
{
    CHECK(restrict_call("mremap", 1) == 0);
    pthread_barrier_wait(barrier);
    return wait_for_ever(NULL);
}

static UNTRACED long start_filtered_thread(void)
{
    static pthread_barrier_t barrier;
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, NULL, wait_under_filter, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    return 0;
}

static UNTRACED long obey(const char *verb, const char *object)
{
    long number = strtol(object, NULL, 10);

    if (!strcmp(verb, "work"))
        return work(number);
    if (!strcmp(verb, "share"))
        return share_work(number);
    if (!strcmp(verb, "worker") || !strcmp(verb, "orphan"))
        return start_worker(*verb == 'o');
    if (!strcmp(verb, "thread") || !strcmp(verb, "spin"))
        return start_thread(*verb == 's' ? spin : wait_for_ever);
    if (!strcmp(verb, "kill-on") || !strcmp(verb, "fail-on"))
        return restrict_call(object, *verb == 'k');
    if (!strcmp(verb, "filtered-thread"))
        return start_filtered_thread();
    if (!strcmp(verb, "zombie"))
        return leave_zombie();
    if (!strcmp(verb, "signals"))
        return signals;
    if (!strcmp(verb, "chroot"))
        return chroot(object) || chdir("/");
    if (!strcmp(verb, "hide"))
        return prctl(PR_SET_DUMPABLE, 0);
    if (!strcmp(verb, "deny-code"))
        return prctl(SET_MDWE, 1, 0, 0, 0);
    if (!strcmp(verb, "deny-counter"))
        return prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    if (!strcmp(verb, "strict"))
        return prctl(PR_SET_SECCOMP, 1);
    if (!strcmp(verb, "run"))
        return system(object) >> 8;
    CHECK(!strcmp(verb, "end-main"));
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    char line[4096];

    (void)argv;
    stop_profiling_timer();
    /* So that the tests also run under Yama, but for those that are about it. */
    if (argc == 1)
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int number = SIGHUP; number <= SIGTERM; number++)
        if (number == SIGHUP || number == SIGINT || number == SIGUSR1 || number == SIGTERM)
            signal(number, count_signal);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("0");
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line, *verb = strsep(&rest, " \n");

        printf("%ld\n", obey(verb, strsep(&rest, "\n")));
    }
    syscall(SYS_exit_group, 0);
}
