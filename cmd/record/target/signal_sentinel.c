#include "cmd/record/target/signal_sentinel.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/record/host/procfs.h"
#include "utils/base/units.h"

/* timeout(1) signals its child first and the group next. */
#define SIGNAL_WAIT_NS (100 * NS_PER_MS)
enum { MOST_ROUNDS = 10, FORGET = 0 };

static bool take_signal(int signal, uint64_t timeout_ns)
{
    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    return sigtimedwait(&wanted, NULL, &(struct timespec){0, timeout_ns}) == signal;
}

void discard_pending_signals(void)
{
    sigset_t all;

    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0, 0}) > 0)
        continue;
}

static bool answer(int question)
{
    if (question != FORGET)
        return take_signal(question, SIGNAL_WAIT_NS);
    discard_pending_signals();
    return true;
}

static _Noreturn void run_sentinel(int socket)
{
    unsigned char signal;

    /* So that `pkill ftr` counts as a signal to the recorder alone. */
    prctl(PR_SET_NAME, "signal-sentinel");
    dup2(socket, 0);
    close_range(1, ~0U, 0);
    while (read(0, &signal, 1) == 1 && write(0, &(bool){answer(signal)}, 1) == 1)
        continue;
    _exit(0);
}

bool sentinel_init(struct signal_sentinel *sentinel, struct error *error)
{
    int sockets[2];

    *sentinel = (struct signal_sentinel){0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return fail(error, "cannot open a socket: %m");
    /* A child with no exit signal is left out when the recorder waits for its children. */
    sentinel->pid = syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (sentinel->pid == 0)
        run_sentinel(sockets[1]);
    close(sockets[1]);
    sentinel->socket = sockets[0];
    if (sentinel->pid > 0)
        return true;
    close(sentinel->socket);
    sentinel->pid = 0;
    /* qemu-user has no such children. */
    return errno == EINVAL || fail(error, "cannot start a process: %m");
}

void sentinel_dismiss(const struct signal_sentinel *sentinel)
{
    if (sentinel->pid)
        shutdown(sentinel->socket, SHUT_RDWR);
}

void sentinel_deinit(struct signal_sentinel *sentinel)
{
    if (!sentinel->pid)
        return;
    close(sentinel->socket);
    kill(sentinel->pid, SIGKILL);
    waitpid(sentinel->pid, NULL, __WCLONE);
}

static bool ask(const struct signal_sentinel *sentinel, int signal)
{
    bool got = false;

    return sentinel->pid &&
           send(sentinel->socket, &(unsigned char){signal}, 1, MSG_NOSIGNAL) == 1 &&
           read(sentinel->socket, &got, 1) == 1 && got;
}

void sentinel_forget(const struct signal_sentinel *sentinel)
{
    ask(sentinel, FORGET);
}

bool sentinel_also_got(const struct signal_sentinel *sentinel, int signal, pid_t sender)
{
    for (int round = 1;; round++) {
        /* On a busy machine, a parent like timeout can be held up between its two signals. */
        bool may_follow = sender == getppid() && process_has_state(sender, sender, THREAD_RUNNABLE);

        if (ask(sentinel, signal))
            break;
        if (!may_follow || round == MOST_ROUNDS)
            return false;
    }
    /*
     * The recorder's copy of that same group signal may still be pending. If it is of a later one
     * instead, the sentinel has that too, and would take it for the next signal that it is asked
     * about. Real-time signals queue, so each copy gets a question of its own.
     */
    while (signal < SIGRTMIN && take_signal(signal, SIGNAL_WAIT_NS / 10) && ask(sentinel, signal))
        continue;
    return true;
}
