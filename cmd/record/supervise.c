#include "cmd/record/supervise.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/message.h"
#include "libmcount/abi_ring.h"
#include "utils/base/units.h"

/* How long descendants get, after the program's end, before the user hears of them. */
#define GRACE_NS NS_PER_S

/* With the real-time ones: all that would kill the recorder, but for its own faults and limits. */
static const int passed_on[] = {SIGHUP,  SIGINT,    SIGQUIT, SIGABRT, SIGTERM, SIGUSR1,  SIGUSR2,
                                SIGALRM, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR,  SIGSTKFLT};

struct watch {
    struct pool *pool;
    pid_t program;
    int status;
    uint64_t ended_ns; /* 0 while the program runs */
    bool asked_to_stop;
    bool told_user;
    bool done;
};

bool supervisor_can_act_on(int signal)
{
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        if (signal == passed_on[i])
            return signal != SIGIO && signal != SIGABRT;
    return signal >= SIGRTMIN && signal <= SIGRTMAX;
}

bool supervisor_init(struct supervisor *supervisor, struct launch *launch, struct error *error)
{
    sigset_t handled, blocked;

    *supervisor = (struct supervisor){0};
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGIO);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&handled, passed_on[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&handled, number);
    supervisor->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    /* qemu-user does not know this option. */
    if (supervisor->signals < 0 || (prctl(PR_SET_CHILD_SUBREAPER, 1) && errno != EINVAL))
        return fail(error, "cannot watch the program: %m");
    /* Blocked, these two are errors from write() instead. */
    blocked = handled;
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, &launch->signal_mask);
    launch->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    process_list_children(&supervisor->strangers);
    return true;
}

void supervisor_deinit(struct supervisor *supervisor, const struct launch *launch)
{
    sigset_t all;

    witness_deinit(&supervisor->witness);
    close(supervisor->signals);
    array_free(&supervisor->strangers);
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0, 0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
    if (launch->ignores_children)
        signal(SIGCHLD, SIG_IGN);
}

static bool is_stranger(const struct supervisor *supervisor, pid_t pid)
{
    array_for_each(stranger, &supervisor->strangers)
        if (*stranger == pid)
            return true;
    return pid == supervisor->witness.pid;
}

/* One of the program's descendants that is still there, or 0. */
static pid_t find_straggler(const struct supervisor *supervisor)
{
    pids_t children = {0};
    pid_t found = 0;

    process_list_children(&children);
    array_for_each(child, &children)
        if (!is_stranger(supervisor, *child))
            found = *child;
    array_free(&children);
    return found;
}

static void reap(const struct supervisor *supervisor, struct watch *watch)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == watch->program && !watch->ended_ns) {
            watch->status = status;
            watch->ended_ns = clock_ns(CLOCK_MONOTONIC);
        }
    }
    if (pid < 0 || (watch->ended_ns && supervisor->strangers.count && !find_straggler(supervisor)))
        watch->done = true;
}

static void handle_signal(const struct supervisor *supervisor, struct watch *watch, int signal,
                          pid_t sender)
{
    bool stops = signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
    struct sigaction action;

    /* As under nohup. */
    if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN && signal == SIGHUP)
        stops = false;
    watch->asked_to_stop |= stops;
    if (watch->ended_ns)
        watch->done |= stops;
    else if (!witness_also_got(&supervisor->witness, signal, sender) ||
             getpgid(watch->program) != getpgrp())
        kill(watch->program, signal);
}

/* Tracing is switched on and off in each process, so those signals go on to the program. */
static void act_on_signal(const struct supervisor *supervisor, struct watch *watch, int signal,
                          pid_t sender)
{
    uint8_t actions = supervisor->signal_actions[signal];

    if (witness_also_got(&supervisor->witness, signal, sender) && !watch->ended_ns &&
        getpgid(watch->program) == getpgrp())
        return;
    if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF) && !watch->ended_ns) {
        kill(watch->program, signal);
        return;
    }
    if (actions & ACTION_SNAPSHOT)
        pool_ask_for_snapshot(watch->pool, record_tag(SNAPSHOT_SIGNAL, signal));
    if (actions & ACTION_FINISH)
        shared_store(&watch->pool->finish_asked, 1);
    ring_doorbell(watch->pool);
}

static void read_signals(const struct supervisor *supervisor, struct watch *watch)
{
    struct signalfd_siginfo received;

    while (read(supervisor->signals, &received, sizeof received) == sizeof received) {
        if (received.ssi_signo == SIGCHLD)
            reap(supervisor, watch);
        else if (received.ssi_signo == SIGIO)
            ring_doorbell(watch->pool);
        else if (supervisor->signal_actions[received.ssi_signo])
            act_on_signal(supervisor, watch, received.ssi_signo, received.ssi_pid);
        else
            handle_signal(supervisor, watch, received.ssi_signo, received.ssi_pid);
    }
}

/* Returns how long to wait for the next event, as poll takes it. */
static int mind_stragglers(const struct supervisor *supervisor, struct watch *watch)
{
    uint64_t waited_ns;

    if (!watch->ended_ns || watch->told_user)
        return -1;
    waited_ns = clock_ns(CLOCK_MONOTONIC) - watch->ended_ns;
    if (waited_ns < GRACE_NS)
        return (GRACE_NS - waited_ns) / NS_PER_MS + 1;
    if (watch->asked_to_stop) {
        watch->done = true;
        return 0;
    }
    watch->told_user = true;
    if (!supervisor->quiet)
        say("the program has ended; waiting for process %d, which it started (Ctrl-C stops "
            "waiting and keeps the trace)",
            find_straggler(supervisor));
    return -1;
}

int supervise(struct supervisor *supervisor, struct session *session, pid_t program)
{
    struct pollfd events[] = {{session->listener, POLLIN, 0}, {supervisor->signals, POLLIN, 0}};
    struct watch watch = {.pool = session->pool, .program = program};

    while (!watch.done) {
        if (poll(events, COUNT_OF(events), mind_stragglers(supervisor, &watch)) <= 0)
            continue;
        if (events[0].revents)
            session_serve(session);
        if (events[1].revents)
            read_signals(supervisor, &watch);
    }
    supervisor->interrupted = watch.asked_to_stop;
    return watch.status;
}
