/*
 * A server for `ftr control`: `controlled PROCESSES THREADS`. Each line of input is a command, and
 * gets "done" when all its calls have returned. It fails if a wait is ever interrupted.
 *
 *     send N    N requests, shared out among the workers
 *     other N   N calls of `other` in the main thread
 *     busy      a thread that calls `noise` until the end
 *     fork N    N requests in a new child
 *     exec N    N requests in a new program
 *     tolerate  a wait may be interrupted from now on
 *     guard     forbids ptrace, by having a child trace the main thread
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))
#define UNTRACED __attribute__((noinline, no_instrument_function))

enum { MOST_WORKERS = 16 };

static int sockets[MOST_WORKERS][2];
static int workers;
static volatile int is_tolerant;
static __thread volatile long sink;

TRACED void leaf(long number)
{
    sink += number;
}

TRACED void parse(long number)
{
    leaf(number);
    sink++;
}

TRACED void request(long number)
{
    parse(number);
    leaf(number);
    sink++;
}

TRACED void other(void)
{
    leaf(0);
    sink++;
}

TRACED void noise(void)
{
    sink++;
}

UNTRACED static void check(int condition)
{
    if (!condition)
        abort();
}

UNTRACED static void await_input(int descriptor)
{
    while (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1) != 1)
        check(is_tolerant);
}

UNTRACED static void serve(long count)
{
    for (long i = 0; i < count; i++)
        request(i);
}

TRACED void *work(void *socket)
{
    int descriptor = *(int *)socket;
    long count;

    for (await_input(descriptor); read(descriptor, &count, sizeof count) > 0 && count >= 0;
         await_input(descriptor)) {
        serve(count);
        check(write(descriptor, "", 1) == 1);
    }
    return NULL;
}

UNTRACED static void *make_noise(void *unused)
{
    for (;;) {
        for (int i = 0; i < 1000; i++)
            noise();
        usleep(100);
    }
    return unused;
}

UNTRACED static void start_workers(int first, int count)
{
    pthread_t threads[MOST_WORKERS];

    for (int i = 0; i < count; i++)
        check(!pthread_create(&threads[i], NULL, work, &sockets[first + i][1]));
    for (int i = 0; first && i < count; i++)
        pthread_join(threads[i], NULL);
}

UNTRACED static void share_out(long count)
{
    char done;

    for (int i = 0; i < workers; i++) {
        long share = count < 0 ? count : count / workers + (i < count % workers);

        check(write(sockets[i][0], &share, sizeof share) == sizeof share);
    }
    for (int i = 0; count >= 0 && i < workers; i++)
        check(read(sockets[i][0], &done, 1) == 1);
}

UNTRACED static void serve_in_child(long count, const char *program, const char *text)
{
    pid_t child = fork();
    int status;

    if (!child && program)
        execl(program, program, text, NULL);
    if (!child) {
        serve(count);
        _exit(0);
    }
    check(waitpid(child, &status, 0) == child && !status);
}

/* The tracer only has to be there: no signal comes that it would have to pass on. */
UNTRACED static void guard(void)
{
    pid_t self = getpid();
    int ends[2], status;
    char done;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    check(!pipe(ends));
    if (!fork()) {
        check(!ptrace(PTRACE_SEIZE, self, 0, 0) && write(ends[1], "", 1) == 1);
        while (waitpid(self, &status, __WALL) == self && WIFSTOPPED(status))
            ptrace(PTRACE_CONT, self, 0, WSTOPSIG(status));
        _exit(0);
    }
    close(ends[1]);
    check(read(ends[0], &done, 1) == 1);
}

UNTRACED static void obey(const char *line, const char *program)
{
    const char *text = line + strcspn(line, " ");
    long count = strtol(text, NULL, 10);
    pthread_t thread;

    if (!strncmp(line, "send", 4))
        share_out(count);
    else if (!strncmp(line, "busy", 4))
        check(!pthread_create(&thread, NULL, make_noise, NULL));
    else if (!strncmp(line, "tolerate", 8))
        is_tolerant = 1;
    else if (!strncmp(line, "guard", 5))
        guard();
    else if (strncmp(line, "other", 5) != 0)
        serve_in_child(count, *line == 'e' ? program : NULL, text);
    else
        while (count--)
            other();
}

int main(int argc, char **argv)
{
    int processes = strtol(argv[1], NULL, 10), threads;
    char line[100];

    if (argc == 2) {
        serve(processes);
        return 0;
    }
    /* Without ftr, -pg starts a timer whose signal interrupts waits. */
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    threads = strtol(argv[2], NULL, 10);
    workers = processes * threads;
    for (int i = 0; i < workers; i++)
        check(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets[i]));
    for (int process = 1; process < processes; process++) {
        if (!fork()) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            start_workers(process * threads, threads);
            _exit(0);
        }
    }
    start_workers(0, threads);
    share_out(0);
    dprintf(STDOUT_FILENO, "%d %d -\n", getpid(), getppid());
    for (await_input(0); fgets(line, sizeof line, stdin); await_input(0)) {
        obey(line, argv[0]);
        dprintf(STDOUT_FILENO, "done\n");
    }
    share_out(-1);
    return 0;
}
