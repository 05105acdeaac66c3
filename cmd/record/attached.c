/* The recording of a process that runs already, from entering it to leaving it as it was. */
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/recorder.h"
#include "cmd/record/recording.h"
#include "cmd/record/target/running.h"
#include "cmd/record/target/supervisor.h"
#include "utils/base/units.h"

/* A draining thread that cannot write, as to a full pipe, must not keep ftr in the process. */
#define LAST_ROUND_NS NS_PER_S

struct attachment {
    struct recording *recording;
    struct running_process process;
    int signals;
    bool is_inside; /* some process may have the runtime */
    bool could_not_leave;
    uint32_t has_all_records;
    uint32_t has_left;
    uint8_t *is_visited; /* by pid, while leaving */
};

/* On the draining thread, which waits so that the process's pause does not share a CPU with it. */
static void let_main_thread_leave(void *argument)
{
    struct attachment *self = argument;

    shared_store(&self->has_all_records, true);
    futex_wake(&self->has_all_records, 1);
    kill(getpid(), SIGCHLD);
    while (!shared_load(&self->has_left))
        futex_wait(&self->has_left, false, NS_PER_S);
}

struct sweep {
    struct attachment *attachment;
    bool has_found_more;
};

static bool leave_process(void *argument, pid_t pid)
{
    struct sweep *sweep = argument;
    struct attachment *self = sweep->attachment;
    struct error error;

    if (self->is_visited[pid])
        return false;
    self->is_visited[pid] = sweep->has_found_more = true;
    if (!injector_leave(&self->recording->recorder->injector, pid, &error)) {
        say("cannot leave process %d: %s; it records nothing more, but keeps its hooks", pid,
            error.text);
        self->could_not_leave = true;
    }
    return false;
}

/* A process that has not been left yet may start another at any moment. */
static void leave(struct attachment *self)
{
    struct recording *recording = self->recording;
    struct sweep sweep = {self, .has_found_more = self->is_inside};

    self->is_inside = false;
    switches_release(&recording->recorder->switches);
    session_stop_serving(&recording->session);
    while (sweep.has_found_more) {
        sweep.has_found_more = false;
        members_any(&recording->session.members, leave_process, &sweep);
    }
    shared_store(&self->has_left, true);
    futex_wake(&self->has_left, 1);
}

static void give_up_for_memory(void *argument)
{
    struct attachment *self = argument;

    recording_give_up(self->recording, self->is_inside);
    if (self->is_inside && getpid() == self->recording->own_pid)
        leave(self);
    _exit(EXIT_FTR_FAILED);
}

/* Whether one asks for the end. None is passed on, since the process is not ftr's. */
static bool read_signals(struct attachment *self)
{
    struct recorder *recorder = self->recording->recorder;
    struct signalfd_siginfo received;
    struct sigaction action;

    while (read(self->signals, &received, sizeof received) == sizeof received) {
        int number = received.ssi_signo;

        sigaction(number, NULL, &action);
        if (number == SIGIO)
            wake_recorder(recorder->session->pool);
        else if (recorder->switches.signal_actions[number])
            switches_take_signal(&recorder->switches, number);
        else if (number != SIGCHLD && number != SIGWINCH && number != SIGURG &&
                 !(number == SIGHUP && action.sa_handler == SIG_IGN))
            return self->recording->result.interrupted = true;
    }
    return false;
}

static void await_end(struct attachment *self)
{
    struct recording *recording = self->recording;
    struct session *session = &recording->session;

    while (!shared_load(&self->has_all_records) && !shared_load(&recording->lacks_memory) &&
           !shared_load(&recording->recorder->switches.is_released)) {
        struct pollfd events[] = {{session->listener, POLLIN, 0},
                                  {shared_load(&session->file_listener), POLLIN, 0},
                                  {self->signals, POLLIN, 0},
                                  {self->process.handle, POLLIN, 0}};

        /* A failure to write releases the process, and wakes nobody. */
        poll(events, COUNT_OF(events), LIFE_CHECK_NS / NS_PER_MS);
        for (int i = 0; i < 2; i++)
            if (events[i].revents)
                session_serve(session, events[i].fd);
        if (read_signals(self) || events[3].revents)
            return;
    }
}

static bool enter_child(void *argument, pid_t pid)
{
    struct attachment *self = argument;
    struct error error;

    members_note(&self->recording->session.members, pid);
    if (!injector_enter(&self->recording->recorder->injector, pid, &error))
        warn("cannot attach to process %d: %s", pid, error.text);
    return false;
}

static bool enter(struct attachment *self, struct error *error)
{
    struct recording *recording = self->recording;

    self->is_inside = true;
    if (!injector_enter(&recording->recorder->injector, recording->target.pid, error))
        return false;
    if (recording->options->takes_children)
        process_any_descendant(recording->target.pid, enter_child, self);
    return true;
}

/* Returns whether all went well, and says why if not. */
static bool attach_and_record(struct attachment *self, struct recording *recording)
{
    struct recorder *recorder = recording->recorder;
    struct destination *destination = recording->destination;
    /* Such a trace is named last, so that a failure to attach leaves the earlier one in place. */
    bool replaces = destination->mode == DESTINATION_REPLACE;
    pid_t pid = recording->target.pid;
    struct run_end end = {0};
    struct error error;
    bool is_attached;

    recorder->drain.after_records = let_main_thread_leave;
    recorder->drain.after_context = self;
    if ((!replaces && !destination_commit(destination, pid, &error)) ||
        !recording_start(recording, &error)) {
        say("%s", error.text);
        return false;
    }
    is_attached =
        enter(self, &error) && (!replaces || destination_commit(destination, pid, &error));
    if (is_attached)
        await_end(self);
    else
        say("cannot attach to process %d: %s", pid, error.text);
    end.end_ns = clock_ns(CLOCK_MONOTONIC);
    drain_stop(&recorder->drain);
    futex_wait(&self->has_all_records, false, LAST_ROUND_NS);
    leave(self);
    recording_await_drainer(recording);
    if (!is_attached)
        recorder_finish(recorder, NULL);
    return is_attached && recording_finish(recording, end) && !self->could_not_leave;
}

static void record_process(struct attachment *self, struct recording *recording)
{
    sigset_t given_mask;

    self->signals = take_over_signals(&given_mask);
    if (self->signals < 0) {
        say("cannot watch for signals: %m");
    } else if (recording_open(recording)) {
        recording->result.status = attach_and_record(self, recording) ? 0 : EXIT_FTR_FAILED;
        recording_close(recording);
    }
    close(self->signals);
    discard_pending_signals();
    sigprocmask(SIG_SETMASK, &given_mask, NULL);
}

void record_attached(struct recording *recording)
{
    AUTO_FREE uint8_t *is_visited = allocate(MAX_PIDS, 1);
    struct attachment self = {recording, .is_visited = is_visited};
    struct memory_handler usual;
    struct error error;

    if (!procfs_check(&error) ||
        !running_process_init(&self.process, recording->options->pid, &error)) {
        say("cannot attach to process %d: %s", recording->options->pid, error.text);
        return;
    }
    recording->target = self.process.program;
    usual = set_memory_handler((struct memory_handler){give_up_for_memory, &self});
    record_process(&self, recording);
    set_memory_handler(usual);
    running_process_deinit(&self.process);
}
