/* Counts how often an ignored signal wakes a thread, while the one that it is sent to makes calls.
 */
#include "scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>

enum { SIGNALS = 20000 };

static int done[2];
static volatile sig_atomic_t is_over, handled;

COUNTED(step)
COUNTED(in_handler)

static UNTRACED void *count_interruptions(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(0), interruptions = 0;

    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, done[0], &event) == 0);
    while (epoll_wait(poller, &event, 1, -1) < 0)
        interruptions++;
    printf("%d\n", interruptions);
    is_over = 1;
    return unused;
}

static UNTRACED void be_signalled(int number)
{
    pid_t parent = getpid(), child;
    pthread_t thread;

    stop_profiling_timer();
    CHECK(pipe(done) == 0 && (child = fork()) >= 0);
    for (int i = 0; child == 0 && i < SIGNALS; i++)
        kill(parent, number);
    if (child == 0)
        _exit(0);
    CHECK(close(done[1]) == 0 && pthread_create(&thread, NULL, count_interruptions, NULL) == 0);
    while (!is_over)
        call_times(step, 100);
    wait_for_success(child);
}

static UNTRACED void handle(int number)
{
    handled = in_handler(handled) + 0 * number;
}

KEEP void by_default(void)
{
    be_signalled(SIGWINCH);
}

KEEP void from_the_start(void)
{
    be_signalled(SIGUSR2);
}

KEEP void after_a_handler(void)
{
    CHECK(signal(SIGUSR1, handle) != SIG_ERR);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_IGN}, NULL) == 0);
    be_signalled(SIGUSR1);
}

/* A vfork child's settings are its own, so the parent's handler must still be kept out. */
KEEP void no_longer(void)
{
    pid_t child;

    CHECK(signal(SIGWINCH, handle) != SIG_ERR);
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    child = vfork();
    if (child == 0)
        _exit(signal(SIGWINCH, SIG_DFL) == SIG_ERR);
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    wait_for_success(child);
    be_signalled(SIGWINCH);
}

static UNTRACED void *keep_signalling(void *thread)
{
    for (int seen = -1; !is_over; sched_yield())
        if (seen != handled && (seen = handled) < SIGNALS)
            pthread_kill(*(pthread_t *)thread, SIGWINCH);
    return NULL;
}

/* Prints how often the handler ran. Python's ctypes and Free Pascal also pass the wrappers by. */
KEEP void unseen_handler(void)
{
    __typeof__(&signal) set_handler = dlsym(dlopen("libc.so.6", RTLD_LAZY), "signal");
    pthread_t self = pthread_self(), thread;

    CHECK(set_handler(SIGWINCH, handle) != SIG_ERR);
    /* The runtime has a moment to find out. */
    usleep(20000);
    call_times(step, 100);
    CHECK(pthread_create(&thread, NULL, keep_signalling, &self) == 0);
    call_times(step, strtol(arguments[0], NULL, 10));
    is_over = 1;
    CHECK(pthread_join(thread, NULL) == 0);
    printf("%d\n", handled);
}
