/* The draining thread's part of a command, which it does between two rounds. */
#include "cmd/record/patch/outcome.h"
#include "cmd/record/recorder.h"

static void write_mark(struct controller *self, const char *name, const char *text, uint64_t ns)
{
    trace_writer_add(&self->recorder->writer, ENTRY_FACT,
                     &(struct fact_entry){CONTROL_TOPIC, name, text, ns});
}

/* A trace with any marks has them all, so that a reader knows when tracing was off. */
static void mark(struct controller *self, const char *name, const char *text, uint64_t ns)
{
    if (!self->changes++ && self->is_off)
        write_mark(self, CONTROL_OFF, "", self->off_since_ns);
    write_mark(self, name, text, ns);
}

static void note_tracing(struct controller *self, bool is_off, bool is_marked, uint64_t ns)
{
    if (is_off == self->is_off)
        return;
    if (is_marked)
        mark(self, is_off ? CONTROL_OFF : CONTROL_ON, "", ns);
    self->off_ns += is_off ? 0 : ns - self->off_since_ns;
    self->off_since_ns = ns;
    self->is_off = is_off;
}

static void take_records(struct recorder *recorder)
{
    drain_round(&recorder->drain, false);
    drain_flush(&recorder->drain);
}

/* At the last round. */
static void end_open_calls(struct recorder *recorder)
{
    if (recorder->options->ring_size)
        snapshots_cut(&recorder->snapshots);
    else
        streams_cut(&recorder->streams, recorder->timebase.to.ns);
}

static void turn_on(struct controller *self)
{
    struct recorder *recorder = self->recorder;

    /* That drops what a process has counted which has not seen that tracing is off. */
    take_records(recorder);
    recorder->streams.drops_late_counts = false;
    note_tracing(self, false, true, clock_ns(CLOCK_MONOTONIC));
    switches_command(&recorder->switches, true);
}

static void turn_off(struct controller *self)
{
    struct recorder *recorder = self->recorder;

    switches_command(&recorder->switches, false);
    take_records(recorder);
    end_open_calls(recorder);
    recorder->streams.drops_late_counts = true;
    note_tracing(self, true, true, recorder->timebase.to.ns);
}

static void take_snapshot(struct controller *self)
{
    struct recorder *recorder = self->recorder;
    struct retention *retention = &recorder->retention;
    uint64_t taken = retention->taken;

    if (!recorder->options->ring_size) {
        reply_refuse(&self->reply, "a snapshot is of a ring, and this recording has no --ring; its "
                                   "trace can be read as it grows");
        return;
    }
    shared_store(&recorder->session->pool->snapshot_asked, SNAPSHOT_COMMAND);
    drain_round(&recorder->drain, false);
    if (retention->taken == taken)
        reply_refuse(&self->reply,
                     "the recording has all of its %" PRIu64
                     " --snapshots, and can replace none now",
                     retention->most);
}

static void replace_filters(struct controller *self)
{
    struct recorder *recorder = self->recorder;
    const struct record_options *options = recorder->options;
    AUTO_FREE char *filters = NULL, *patterns = NULL, *text = NULL;
    uint64_t ns;

    if (!refilter_check(self))
        return;
    drain_round(&recorder->drain, false);
    ns = recorder->timebase.to.ns;
    end_open_calls(recorder);
    /* Those that an earlier snapshot has left open were judged by the old filters too. */
    streams_cut(&recorder->streams, 0);
    drain_flush(&recorder->drain);
    refilter(self);
    filters = filters_text(&options->filters);
    patterns = patterns_text(&options->patching);
    text = format_text("%s%s%s", filters, *filters && *patterns ? " " : "", patterns);
    mark(self, CONTROL_FILTER, text, ns);
}

void commands_tell_status(struct controller *self)
{
    const struct recorder *recorder = self->recorder;
    const struct record_options *options = recorder->options;
    bool is_over = shared_load(&self->is_over) || recorder->switches.is_released;
    uint64_t now_ns = recorder->stopped_ns ?: clock_ns(CLOCK_MONOTONIC);

    self->reply.status = (struct recording_status){
        .recorder = recorder->session->settings.recorder_pid,
        .target = self->target,
        .is_attached = options->pid != 0,
        .tracing = is_over        ? TRACING_FINISHED
                   : self->is_off ? TRACING_OFF
                                  : TRACING_ON,
        .elapsed_ns = now_ns - recorder->start.start_ns,
        .off_ns = self->off_ns + (self->is_off ? now_ns - self->off_since_ns : 0),
        .calls = recorder->writer.calls,
        .counted_calls = recorder->writer.counted_calls,
        .lost = recorder->losses.records,
        .size = trace_writer_size(&recorder->writer),
        .ring_size = options->ring_size,
        .snapshots = recorder->retention.kept.count,
        .changes = self->changes,
        .command = copy_text(recorder->start.command),
        .trace = recorder_trace_path(recorder),
        .filters = filters_text(&options->filters),
        .patterns = patterns_text(&options->patching)};
}

static enum control_stage state(struct controller *self)
{
    struct recorder *recorder = self->recorder;
    enum verb verb = self->request.verb;

    if (verb == VERB_FINISH) {
        recorder->switches.must_finish = true;
        return STAGE_FINISHING;
    }
    if (verb == VERB_STATUS) {
        take_records(recorder);
        commands_tell_status(self);
        return STAGE_STATED;
    }
    if (recorder->options->only_samples && verb != VERB_SNAPSHOT)
        reply_refuse(&self->reply,
                     "the recording has only samples, which cannot be switched or filtered");
    else if (!recorder->switches.is_released)
        (verb == VERB_ON         ? turn_on
         : verb == VERB_OFF      ? turn_off
         : verb == VERB_SNAPSHOT ? take_snapshot
                                 : replace_filters)(self);
    take_records(recorder);
    if (recorder->switches.is_released)
        reply_refuse(&self->reply, "the recording has stopped%s%s",
                     recorder->writer.failure ? ", as its trace cannot be written: " : "",
                     recorder->writer.failure ? strerror(recorder->writer.failure) : "");
    return STAGE_STATED;
}

void commands_take_turn(void *argument)
{
    struct controller *self = argument;
    struct recorder *recorder = self->recorder;
    enum tracing tracing = tracing_of(shared_load(&recorder->session->pool->tracing));
    enum control_stage stage = shared_load(&self->stage);

    /* By --signal. */
    note_tracing(self, tracing == TRACING_OFF, self->changes,
                 MAX(recorder->timebase.to.ns, self->off_since_ns));
    recorder->streams.drops_late_counts &= self->is_off;
    if (stage == STAGE_TO_STATE) {
        stage = state(self);
    } else if (stage == STAGE_TO_CHECK) {
        patching_tell(&recorder->patcher, &self->reply.notes, &self->reply.problems);
        stage = STAGE_CHECKED;
    } else {
        return;
    }
    shared_store(&self->stage, stage);
    server_ring(&self->server);
}
