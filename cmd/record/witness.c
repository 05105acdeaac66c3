#include "cmd/record/witness.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/record/process.h"
#include "utils/base/units.h"

/* timeout(1) signals its child first and the group next. */
#define PATIENCE_NS (100 * NS_PER_MS)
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
        return take_signal(question, PATIENCE_NS);
    discard_pending_signals();
    return true;
}

static _Noreturn void testify(int socket)
{
    unsigned char signal;

    /* So that `pkill ftr` counts as a signal to the recorder alone. */
    prctl(PR_SET_NAME, "signal-witness");
    dup2(socket, 0);
    close_range(1, ~0U, 0);
    while (read(0, &signal, 1) == 1 && write(0, &(bool){answer(signal)}, 1) == 1)
        continue;
    _exit(0);
}

bool witness_init(struct witness *witness, struct error *error)
{
    int sockets[2];

    *witness = (struct witness){0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return fail(error, "cannot open a socket: %m");
    /* A child with no exit signal is left out when the recorder waits for its children. */
    witness->pid = syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (witness->pid == 0)
        testify(sockets[1]);
    close(sockets[1]);
    witness->socket = sockets[0];
    if (witness->pid > 0)
        return true;
    close(witness->socket);
    witness->pid = 0;
    /* qemu-user has no such children. */
    return errno == EINVAL || fail(error, "cannot start a process: %m");
}

void witness_deinit(struct witness *witness)
{
    if (!witness->pid)
        return;
    close(witness->socket);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, __WCLONE);
}

static bool ask(const struct witness *witness, int signal)
{
    bool got = false;

    return witness->pid && send(witness->socket, &(unsigned char){signal}, 1, MSG_NOSIGNAL) == 1 &&
           read(witness->socket, &got, 1) == 1 && got;
}

void witness_forget(const struct witness *witness)
{
    ask(witness, FORGET);
}

bool witness_also_got(const struct witness *witness, int signal, pid_t sender)
{
    for (int round = 1;; round++) {
        /* On a busy machine, a parent like timeout can be held up between its two signals. */
        bool may_follow = sender == getppid() && process_is_runnable(sender);

        if (ask(witness, signal))
            break;
        if (!may_follow || round == MOST_ROUNDS)
            return false;
    }
    /*
     * The recorder's copy of that same group signal may still be pending. If it is of a later one
     * instead, the witness has that too, and would take it for the next signal that it is asked
     * about. Real-time signals queue, so each copy gets a question of its own.
     */
    while (signal < SIGRTMIN && take_signal(signal, PATIENCE_NS / 10) && ask(witness, signal))
        continue;
    return true;
}
