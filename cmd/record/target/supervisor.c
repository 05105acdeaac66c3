#include "cmd/record/target/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "utils/base/units.h"

/* How long descendants get, after the program's end, before the user hears of them. */
#define GRACE_NS NS_PER_S
enum { POLL_INSTEAD_US = 10000 };

/* With the real-time ones: all that would kill the recorder, but for its own faults and limits. */
static const int passed_on[] = {SIGHUP,  SIGINT,    SIGQUIT, SIGABRT, SIGTERM, SIGUSR1,  SIGUSR2,
                                SIGALRM, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR,  SIGSTKFLT};

/* These would not, but some servers take them as commands. */
static const int harmless[] = {SIGWINCH, SIGURG};

bool supervisor_can_act_on(int signal)
{
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        if (signal == passed_on[i])
            return signal != SIGIO && signal != SIGABRT;
    return signal >= SIGRTMIN && signal <= SIGRTMAX;
}

static bool add_other_child(void *other_children, pid_t child)
{
    array_add((pids_t *)other_children, child);
    return false;
}

int take_over_signals(sigset_t *given_mask, bool may_be_suspended)
{
    sigset_t handled, blocked;

    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGIO);
    if (!may_be_suspended) {
        sigaddset(&handled, SIGTSTP);
        sigaddset(&handled, SIGTTIN);
        sigaddset(&handled, SIGTTOU);
    }
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&handled, passed_on[i]);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        sigaddset(&handled, harmless[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&handled, number);
    /* Blocked, these two are errors from write() instead. */
    blocked = handled;
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, given_mask);
    return signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool supervisor_start(struct supervisor *supervisor, struct error *error)
{
    supervisor->signals = take_over_signals(&supervisor->given.signal_mask, true);
    /* qemu-user does not know this option. */
    if (supervisor->signals < 0 || (prctl(PR_SET_CHILD_SUBREAPER, 1) && errno != EINVAL))
        return fail(error, "cannot watch the program: %m");
    supervisor->given.ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    if (process_any_own_child(add_other_child, &supervisor->other_children) == ANSWER_UNKNOWN)
        return fail(error, "cannot watch the program: %m");
    return sentinel_init(&supervisor->sentinel, error);
}

void supervisor_deinit(struct supervisor *supervisor)
{
    sentinel_deinit(&supervisor->sentinel);
    close(supervisor->signals);
    array_free(&supervisor->other_children);
    discard_pending_signals();
    sigprocmask(SIG_SETMASK, &supervisor->given.signal_mask, NULL);
    if (supervisor->given.ignores_children)
        signal(SIGCHLD, SIG_IGN);
}

void supervisor_ignore_child(struct supervisor *supervisor, pid_t child)
{
    if (child)
        array_add(&supervisor->other_children, child);
}

/* One of the program's descendants that is still there. */
static bool is_leftover(void *argument, pid_t child)
{
    struct supervisor *supervisor = argument;

    supervisor->leftover = child;
    array_for_each(other, &supervisor->other_children)
        if (*other == child)
            return false;
    return child != supervisor->sentinel.pid;
}

static bool has_only_other_children(struct supervisor *supervisor)
{
    enum answer has_more = process_any_own_child(is_leftover, supervisor);

    /* Waiting is no way out, as another child may be waiting for the recorder. */
    if (has_more == ANSWER_UNKNOWN)
        supervisor->shortage = errno;
    return has_more != ANSWER_YES;
}

/*
 * A program that reads Ctrl-Z itself may stop only itself. The shell takes the terminal back when
 * the process that it started has stopped, and its `fg` continues the whole group.
 */
static void stop_with(pid_t program)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool leads_foreground = tcgetpgrp(terminal) == getpid() && getpgid(program) == getpid();

    if (terminal >= 0)
        close(terminal);
    if (leads_foreground)
        raise(SIGTSTP);
}

static void reap(struct supervisor *supervisor)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        if (pid != supervisor->program || supervisor->ended_ns)
            continue;
        if (WIFSTOPPED(status)) {
            if (WSTOPSIG(status) == SIGTSTP)
                stop_with(pid);
        } else {
            supervisor->status = status;
            supervisor->ended_ns = clock_ns(CLOCK_MONOTONIC);
        }
    }
    if (pid < 0 || (supervisor->ended_ns && supervisor->other_children.count &&
                    has_only_other_children(supervisor)))
        supervisor->done = true;
}

static void handle_signal(struct supervisor *supervisor, int signal, pid_t sender)
{
    bool stops = signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
    struct sigaction action;

    /* As under nohup. */
    if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN && signal == SIGHUP)
        stops = false;
    supervisor->asked_to_stop |= stops;
    if (supervisor->ended_ns)
        supervisor->done |= stops;
    else if (!sentinel_also_got(&supervisor->sentinel, signal, sender) ||
             getpgid(supervisor->program) != getpgrp())
        kill(supervisor->program, signal);
}

/* If the program has had the signal too, it has asked for the same. */
static void act_on_signal(struct supervisor *supervisor, struct switches *switches, int signal,
                          pid_t sender)
{
    if (!sentinel_also_got(&supervisor->sentinel, signal, sender) || supervisor->ended_ns ||
        getpgid(supervisor->program) != getpgrp())
        switches_take_signal(switches, signal);
}

static void read_signals(struct supervisor *supervisor, struct switches *switches)
{
    struct signalfd_siginfo received;

    while (read(supervisor->signals, &received, sizeof received) == sizeof received) {
        if (received.ssi_signo == SIGCHLD)
            reap(supervisor);
        else if (received.ssi_signo == SIGIO)
            wake_recorder(supervisor->session->pool);
        else if (switches->signal_actions[received.ssi_signo])
            act_on_signal(supervisor, switches, received.ssi_signo, received.ssi_pid);
        else
            handle_signal(supervisor, received.ssi_signo, received.ssi_pid);
        /* Lower signals are read first, and may keep coming. */
        if (received.ssi_signo < SIGCHLD)
            reap(supervisor);
        if (supervisor->done)
            return;
    }
}

/* Returns how long to wait for the next event, as poll takes it. */
static int check_leftovers(struct supervisor *supervisor)
{
    uint64_t waited_ns;

    if (!supervisor->ended_ns || supervisor->told_user)
        return -1;
    waited_ns = clock_ns(CLOCK_MONOTONIC) - supervisor->ended_ns;
    if (waited_ns < GRACE_NS)
        return (GRACE_NS - waited_ns) / NS_PER_MS + 1;
    if (supervisor->asked_to_stop) {
        supervisor->done = true;
        return 0;
    }
    supervisor->told_user = true;
    if (!supervisor->quiet && process_any_own_child(is_leftover, supervisor) == ANSWER_YES)
        say("the program has ended; waiting for process %d, which it started (Ctrl-C stops "
            "waiting and keeps the trace)",
            supervisor->leftover);
    return -1;
}

int supervise(struct supervisor *supervisor, struct switches *switches, pid_t program)
{
    const struct watched_descriptor *commands = &supervisor->commands;
    struct session *session = supervisor->session;

    supervisor->program = program;
    descriptors_release(supervisor->descriptors);
    while (!supervisor->done) {
        struct pollfd events[] = {{session->listener, POLLIN, 0},
                                  {supervisor->signals, POLLIN, 0},
                                  {shared_load(&session->file_listener), POLLIN, 0},
                                  {commands->serve ? commands->descriptor : -1, POLLIN, 0}};
        unsigned timeout_ms = check_leftovers(supervisor);

        if (descriptors_check(supervisor->descriptors, supervisor->ended_ns))
            timeout_ms = MIN(timeout_ms, DESCRIPTORS_CHECK_MS);
        /* It fails if the limit on descriptors has been lowered to less than their number. */
        if (poll(events, COUNT_OF(events), (int)timeout_ms) < 0 && errno != EINTR) {
            usleep(POLL_INSTEAD_US);
            events[0].revents = events[1].revents = events[2].revents = POLLIN;
        }
        if (events[0].revents)
            session_serve(session, session->listener);
        if (events[2].revents)
            session_serve(session, shared_load(&session->file_listener));
        if (events[1].revents)
            read_signals(supervisor, switches);
        if (events[3].revents && commands->serve)
            commands->serve(commands->context);
    }
    descriptors_restore_errors(supervisor->descriptors);
    return supervisor->status;
}

void supervisor_report(const struct supervisor *supervisor, struct losses *losses)
{
    if (supervisor->shortage)
        losses_report(losses,
                      format_text("the recorder could not tell whether the program had left "
                                  "processes behind (%s), and did not wait for them",
                                  strerror(supervisor->shortage)));
}
