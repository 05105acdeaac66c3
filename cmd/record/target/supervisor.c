#include "cmd/record/target/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/message.h"
#include "libmcount/abi/ring.h"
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

bool supervisor_init(struct supervisor *supervisor, struct launch *launch, struct error *error)
{
    sigset_t handled, blocked;

    *supervisor = (struct supervisor){0};
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGIO);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&handled, passed_on[i]);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        sigaddset(&handled, harmless[i]);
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
    if (process_any_own_child(add_other_child, &supervisor->other_children) == ANSWER_UNKNOWN)
        return fail(error, "cannot watch the program: %m");
    return sentinel_init(&supervisor->sentinel, error);
}

void supervisor_deinit(struct supervisor *supervisor, const struct launch *launch)
{
    descriptors_deinit(&supervisor->descriptors);
    sentinel_deinit(&supervisor->sentinel);
    close(supervisor->signals);
    array_free(&supervisor->other_children);
    discard_pending_signals();
    sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
    if (launch->ignores_children)
        signal(SIGCHLD, SIG_IGN);
}

static bool is_other_child(const struct supervisor *supervisor, pid_t pid)
{
    array_for_each(child, &supervisor->other_children)
        if (*child == pid)
            return true;
    return pid == supervisor->sentinel.pid;
}

/* One of the program's descendants that is still there. */
struct leftover_search {
    const struct supervisor *supervisor;
    pid_t pid;
};

static bool is_leftover(void *argument, pid_t child)
{
    struct leftover_search *search = argument;

    search->pid = child;
    return !is_other_child(search->supervisor, child);
}

static bool has_only_other_children(struct supervisor *supervisor)
{
    enum answer has_more =
        process_any_own_child(is_leftover, &(struct leftover_search){supervisor, 0});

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

static void reap(struct supervisor *supervisor, struct watch *watch)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        if (pid != watch->program || watch->ended_ns)
            continue;
        if (WIFSTOPPED(status)) {
            if (WSTOPSIG(status) == SIGTSTP)
                stop_with(pid);
        } else {
            watch->status = status;
            watch->ended_ns = clock_ns(CLOCK_MONOTONIC);
        }
    }
    if (pid < 0 || (watch->ended_ns && supervisor->other_children.count &&
                    has_only_other_children(supervisor)))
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
    else if (!sentinel_also_got(&supervisor->sentinel, signal, sender) ||
             getpgid(watch->program) != getpgrp())
        kill(watch->program, signal);
}

/* Tracing is switched on and off in each process, so those signals go on to the program. */
static void act_on_signal(const struct supervisor *supervisor, struct watch *watch, int signal,
                          pid_t sender)
{
    uint8_t actions = supervisor->signal_actions[signal];

    if (sentinel_also_got(&supervisor->sentinel, signal, sender) && !watch->ended_ns &&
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

static void read_signals(struct supervisor *supervisor, struct watch *watch)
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
static int check_leftovers(const struct supervisor *supervisor, struct watch *watch)
{
    struct leftover_search search = {supervisor, 0};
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
    if (!supervisor->quiet && process_any_own_child(is_leftover, &search) == ANSWER_YES)
        say("the program has ended; waiting for process %d, which it started (Ctrl-C stops "
            "waiting and keeps the trace)",
            search.pid);
    return -1;
}

int supervise(struct supervisor *supervisor, struct session *session, pid_t program)
{
    struct watch *watch = &supervisor->watch;

    watch->pool = session->pool;
    watch->program = program;
    descriptors_release(&supervisor->descriptors);
    while (!watch->done) {
        struct pollfd events[] = {{session->listener, POLLIN, 0},
                                  {supervisor->signals, POLLIN, 0},
                                  {shared_load(&session->file_listener), POLLIN, 0}};
        unsigned timeout_ms = check_leftovers(supervisor, watch);

        if (descriptors_check(&supervisor->descriptors, watch->ended_ns))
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
            read_signals(supervisor, watch);
    }
    descriptors_restore_errors(&supervisor->descriptors);
    return watch->status;
}
