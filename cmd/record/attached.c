/* The recording of a process that runs already, from entering it to leaving it as it was. */
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/recorder.h"
#include "cmd/record/recording.h"
#include "cmd/record/target/refusals.h"
#include "cmd/record/target/running.h"
#include "cmd/record/target/supervisor.h"
#include "utils/base/units.h"

/* A draining thread that cannot write, as to a full pipe, must not keep ftr in the process. */
#define LAST_ROUND_NS NS_PER_S

/* Pieces this small stay with malloc when they are freed. */
enum { RESERVE_PIECES = 32, RESERVE_PIECE_SIZE = 64 << 10 };

struct attachment {
    struct recording *recording;
    struct running_process process;
    int signals;
    uint64_t start_ns; /* on CLOCK_BOOTTIME */
    size_t children;   /* that were entered */
    bool is_inside;    /* some process may have the runtime */
    bool could_not_leave;
    bool leaves_for_memory;
    pid_t being_left;
    uint32_t has_all_records;
    uint32_t has_left;
    void *reserve[RESERVE_PIECES]; /* for leaving, once memory has run out */
    uint8_t *is_visited;           /* by pid, while leaving */
};

static void write_pause_fact(struct recorder *recorder)
{
    uint64_t pause_ns = recorder->injector.longest_pause_ns;
    AUTO_FREE char *text = format_text("ftr stopped the process for at most %s at a time",
                                       brief_duration_text(pause_ns).text);

    trace_writer_add(&recorder->writer, ENTRY_FACT,
                     &(struct fact_entry){"pause", "", text, pause_ns});
}

/* On the draining thread, which waits so that the process's pause does not share a CPU with it. */
static void let_main_thread_leave(void *argument)
{
    struct attachment *self = argument;

    shared_store(&self->has_all_records, true);
    futex_wake(&self->has_all_records, 1);
    kill(getpid(), SIGCHLD);
    while (!shared_load(&self->has_left))
        futex_wait(&self->has_left, false, NS_PER_S);
    if (!self->recording->options->only_samples)
        write_pause_fact(self->recording->recorder);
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
    self->being_left = pid;
    if (!injector_leave(&self->recording->recorder->injector, pid, &error)) {
        say("cannot leave process %d: %s; it records nothing more, but keeps its hooks", pid,
            error.text);
        self->could_not_leave = true;
    }
    return false;
}

/* A daemon's parent may have ended before the daemon has made a call. */
static bool note_orphan(void *argument, pid_t pid)
{
    struct attachment *self = argument;
    struct session *session = &self->recording->session;
    struct thread_status status;

    /* Its start is rounded down, to a tick of the clock. */
    if (!self->is_visited[pid] && process_read_status(pid, pid, &status) &&
        status.start_ns + NS_PER_S > self->start_ns && !process_descends_from(pid, getpid()) &&
        session_is_mapped_by(session, pid))
        members_note(&session->members, pid);
    return false;
}

/* A process that has not been left yet may start another at any moment. */
static void leave(struct attachment *self)
{
    struct recording *recording = self->recording;
    struct sweep sweep = {self, self->is_inside && recording->recorder->injector.file.is_usable};

    switches_release(&recording->recorder->switches);
    session_stop_serving(&recording->session);
    if (sweep.has_found_more)
        leave_process(&sweep, recording->target.pid);
    while (sweep.has_found_more) {
        sweep.has_found_more = false;
        if (!shared_load(&recording->lacks_memory))
            process_any(note_orphan, self);
        if (members_any(&recording->session.members, leave_process, &sweep) == ANSWER_UNKNOWN) {
            say("cannot look for the process's children (%m); any that were traced keep their "
                "hooks");
            self->could_not_leave = true;
        }
    }
    self->is_inside = false;
    shared_store(&self->has_left, true);
    futex_wake(&self->has_left, 1);
}

static void free_reserve(struct attachment *self)
{
    for (int i = 0; i < RESERVE_PIECES; i++)
        free(shared_swap(&self->reserve[i], NULL));
}

static void give_up_for_memory(void *argument)
{
    struct attachment *self = argument;

    free_reserve(self);
    /* It fails unless this thread holds the lock, which it would never give back. */
    if (self->is_inside)
        pthread_mutex_unlock(&self->recording->recorder->injector.lock);
    recording_give_up(self->recording, self->is_inside);
    /* Even if it was leaving that ran out, the reserve is good for one more try. */
    if (self->is_inside && getpid() == self->recording->own_pid) {
        if (self->leaves_for_memory) {
            fputs("ftr: cannot leave; the process records nothing more, but keeps its hooks\n",
                  stderr);
        } else {
            self->leaves_for_memory = true;
            self->is_visited[self->being_left] = false;
            leave(self);
        }
    }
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
        else if (number == SIGTSTP)
            say("the process would have to wait for a suspended ftr; Ctrl-C leaves it");
        else if (number != SIGCHLD && number != SIGWINCH && number != SIGURG && number != SIGTTIN &&
                 number != SIGTTOU && !(number == SIGHUP && action.sa_handler == SIG_IGN))
            return self->recording->result.interrupted = true;
    }
    return false;
}

/* Returns why, unless the draining thread has ended the recording. */
static const char *await_end(struct attachment *self)
{
    struct recording *recording = self->recording;
    struct session *session = &recording->session;

    while (!shared_load(&self->has_all_records) && !shared_load(&recording->lacks_memory) &&
           !shared_load(&recording->recorder->switches.is_released)) {
        struct pollfd events[] = {{session->listener, POLLIN, 0},
                                  {shared_load(&session->file_listener), POLLIN, 0},
                                  {self->signals, POLLIN, 0},
                                  {self->process.handle, POLLIN, 0},
                                  {recording->recorder->controller.server.events, POLLIN, 0}};

        /* A failure to write releases the process, and wakes nobody. */
        poll(events, COUNT_OF(events), LIFE_CHECK_NS / NS_PER_MS);
        for (int i = 0; i < 2; i++)
            if (events[i].revents)
                session_serve(session, events[i].fd);
        if (events[3].revents)
            return "the process has ended";
        if (read_signals(self))
            return "it was interrupted";
        if (events[4].revents)
            controller_serve(&recording->recorder->controller);
    }
    return NULL;
}

static bool enter_child(void *argument, pid_t pid)
{
    struct attachment *self = argument;
    struct recording *recording = self->recording;
    struct thread_status status;
    struct error error;

    if (process_descends_from(pid, getpid()))
        return false;
    members_note(&recording->session.members, pid);
    /* One that has started just now has the runtime from its parent, or a part of it. */
    if ((session_is_mapped_by(&recording->session, pid) ||
         (may_watch(pid, &error) && may_enter(pid, &error))) &&
        injector_enter(&recording->recorder->injector, pid, &error))
        self->children++;
    else if (process_read_status(pid, pid, &status) && status.state != THREAD_ZOMBIE)
        warn("cannot attach to process %d (%s): %s", pid, status.name, error.text);
    return false;
}

static bool enter(struct attachment *self, struct error *error)
{
    struct recording *recording = self->recording;

    if (read_signals(self))
        return fail(error, "ftr was interrupted first");
    if (recording->options->only_samples)
        return true;
    self->is_inside = true;
    if (!injector_enter(&recording->recorder->injector, recording->target.pid, error))
        return offer_samples(recording->target.pid, error);
    if (recording->options->takes_children)
        process_any_descendant(recording->target.pid, enter_child, self);
    return true;
}

static const char *what_is_recorded(const struct record_options *options)
{
    if (options->only_samples)
        return "samples";
    if (options->is_profile)
        return "a profile";
    if (options->patching.is_implied)
        return "its functions";
    if (options->patching.wanted.compiled.count)
        return "the functions of -P";
    if (wants_resources(&options->resources))
        return !options->resources.locks  ? "its allocations"
               : !options->resources.heap ? "its locks"
                                          : "its allocations and locks";
    return options->patching.no_library_calls ? "its instrumented functions" : "its library calls";
}

static bool is_any(void *context, pid_t pid)
{
    (void)context;
    return !process_descends_from(pid, getpid());
}

static void announce(const struct attachment *self)
{
    const struct record_options *options = self->recording->options;
    AUTO_FREE char *children = format_text(" and %s more", count_text(self->children).text);
    AUTO_FREE char *duration =
        format_text(" for %s", brief_duration_text(options->duration_ns).text);

    say("attached to process %d (%s)%s, recording %s%s; Ctrl-C leaves it running", options->pid,
        self->process.name, self->children ? children : "", what_is_recorded(options),
        options->duration_ns ? duration : "");
    if (!options->takes_children &&
        process_any_descendant(options->pid, is_any, NULL) == ANSWER_YES)
        say("the processes that it has already started are traced only with --children");
}

/* Returns why it is over, unless the draining thread has ended it. */
static const char *record_until_end(struct attachment *self)
{
    struct recording *recording = self->recording;

    switches_limit(&recording->recorder->switches, clock_ns(CLOCK_MONOTONIC),
                   recording->options->duration_ns);
    wake_recorder(recording->session.pool);
    if (!recording->options->quiet)
        announce(self);
    return await_end(self);
}

static bool give_up(struct recording *recording, off_t earlier_size)
{
    recorder_finish(recording->recorder, NULL);
    destination_take_back(recording->destination, earlier_size);
    return false;
}

/* Returns whether all went well, and says why if not. */
static bool attach_and_record(struct attachment *self, struct recording *recording)
{
    struct recorder *recorder = recording->recorder;
    struct destination *destination = recording->destination;
    /* Such a trace is named last, so that a failure to attach leaves the earlier ones in place. */
    bool replaces = destination->mode == DESTINATION_REPLACE;
    pid_t pid = recording->target.pid;
    struct run_end end = {0};
    struct error error;
    const char *reason = NULL;
    off_t earlier_size;
    bool is_attached;

    recorder->drain.after_records = let_main_thread_leave;
    recorder->drain.after_context = self;
    if (!replaces && !destination_commit(destination, pid, &error)) {
        say("%s", error.text);
        return false;
    }
    earlier_size = lseek(destination->descriptor, 0, SEEK_CUR);
    if (!recording_start(recording, &error)) {
        say("%s", error.text);
        return give_up(recording, earlier_size);
    }
    is_attached =
        enter(self, &error) && (!replaces || destination_commit(destination, pid, &error));
    feed_has_target(&recorder->feed, is_attached);
    if (is_attached)
        reason = record_until_end(self);
    else
        say("cannot attach to process %d: %s", pid, error.text);
    end.end_ns = clock_ns(CLOCK_MONOTONIC);
    drain_stop(&recorder->drain);
    futex_wait(&self->has_all_records, false, LAST_ROUND_NS);
    leave(self);
    recording_await_drainer(recording);
    if (reason && !recorder->stopped_ns)
        trace_writer_add(&recorder->writer, ENTRY_FACT,
                         &(struct fact_entry){"stopped", "", reason, end.end_ns});
    if (!is_attached)
        return give_up(recording, earlier_size);
    return recording_finish(recording, end) && !self->could_not_leave;
}

static void record_process(struct attachment *self, struct recording *recording)
{
    sigset_t given_mask;

    self->signals = take_over_signals(&given_mask, false);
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

/* A terminal or a pipe may lead to an ancestor, which would then wait for ftr as ftr for it. */
static bool check_output(const struct recording *recording, struct error *error)
{
    const struct destination *destination = recording->destination;
    struct stat output;

    if (!(destination->is_stream || recording->options->keeps_output) ||
        !process_descends_from(getpid(), recording->options->pid) ||
        (fstat(destination->is_stream ? destination->descriptor : STDOUT_FILENO, &output) == 0 &&
         S_ISREG(output.st_mode)))
        return true;
    return fail(error, "ftr runs under it, so each might wait for the other over ftr's output; "
                       "record to a file, or run ftr elsewhere");
}

static bool may_attach(const struct recording *recording, struct error *error)
{
    const struct record_options *options = recording->options;

    return procfs_check(error) && may_watch(options->pid, error) &&
           (options->only_samples ||
            (may_enter(options->pid, error) && check_output(recording, error)));
}

void record_attached(struct recording *recording)
{
    AUTO_FREE uint8_t *is_visited = allocate(MAX_PIDS, 1);
    struct attachment self = {recording, .start_ns = clock_ns(CLOCK_BOOTTIME),
                              .is_visited = is_visited};
    struct memory_handler usual;
    struct error error;

    if (!may_attach(recording, &error) ||
        !running_process_init(&self.process, recording->options->pid, &error)) {
        say("cannot attach to process %d: %s", recording->options->pid, error.text);
        return;
    }
    recording->target = self.process.program;
    for (int i = 0; i < RESERVE_PIECES; i++)
        self.reserve[i] = reallocate(NULL, RESERVE_PIECE_SIZE, 1);
    usual = set_memory_handler((struct memory_handler){give_up_for_memory, &self});
    record_process(&self, recording);
    set_memory_handler(usual);
    free_reserve(&self);
    running_process_deinit(&self.process);
}
