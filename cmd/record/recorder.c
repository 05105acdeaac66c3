#include "cmd/record/recorder.h"

#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/patch/outcome.h"
#include "cmd/record/patch/preparation.h"
#include "cmd/record/patch/python.h"
#include "cmd/record/patch/sdt_sites.h"
#include "cmd/record/patch/wrapping.h"
#include "cmd/record/ring/short_calls.h"
#include "utils/base/cpus.h"
#include "utils/base/units.h"

enum { MOST_WORKERS = 32 };

uint64_t recorder_compacts_under_ns(const struct record_options *options)
{
    /* Each reading of a counter is an increase since the one before, so none may be left out. */
    return options->ring_size && !options->counters.settings.count
               ? short_call_ns(&options->filters, !kernel_request_is_empty(&options->kernel))
               : 0;
}

struct pool_settings recorder_settings(const struct record_options *options)
{
    /* Room for the rings of this many busy threads, twice over. It is only address space. */
    const uint64_t busy_threads = 64, least_space = 4096;
    const size_t chunks_per_cpu = 8;
    uint64_t chunks = options->ring_size ? MAX(options->ring_size / LARGE_CHUNK_SIZE, 2) : 0;
    struct hook_filter_settings filter =
        hook_filter_for(&options->filters, options->kernel.function_depth);
    struct pool_settings settings = {
        .drop = options->drop,
        .backlog = MIN(MAX(usable_cpus(), 2) * chunks_per_cpu, LARGE_CHUNKS / 2),
        .counters = options->counters.settings,
        .use_counter = options->clock == CLOCK_CHOICE_AUTO && counter_is_trusted(),
        .clock_offset_ns = clock_offset_ns(),
        .asks_for_plans = options->counters.settings.count ||
                          filters_need_runtime(&options->filters) || options->muting.from.count ||
                          wants_values(&options->values),
        .filter = filter,
        .wake_signal = wake_signal_among(options->signal_actions),
        .has_duration = options->duration_ns != 0,
        .counts_calls = options->muting.counts && !chunks && !filter.is_used,
        .records_locks = options->resources.locks,
        .traces_python = !options->patching.no_python,
        .ring_chunks = chunks,
        .ring_space = chunks ? MIN(MAX(2 * busy_threads * chunks, least_space), MAX_RING_SPACE) : 0,
    };

    settings.has_wanted_calls =
        recorder_compacts_under_ns(options) && filters_effects(&options->filters) & WANTED_EFFECTS;
    settings.asks_for_plans |= settings.has_wanted_calls;
    /* A running process keeps its handlers, so there only a signal to ftr acts. */
    if (options->pid)
        settings.wake_signal = 0;
    else
        memcpy(settings.signal_actions, options->signal_actions, sizeof options->signal_actions);
    return settings;
}

/* The parts that know the program's code, and what is to be done in it. */
static void build_code_parts(struct recorder *self, struct pool *pool, const char *program)
{
    struct record_options *options = self->options;
    bool reads_pointers = wants_values(&options->values) && !options->values.no_pointers;

    if (reads_pointers && !own_memory_can_be_read()) {
        shared_store(&pool->sandboxed, 1);
        reads_pointers = false;
    }
    binaries_init(&self->binaries);
    probes_init(&self->probes, pool, &self->binaries, &self->writer);
    patcher_init(&self->patcher, &options->patching, chooser_for(&options->resources),
                 &options->values.sdt_patterns, program, reads_pointers && !options->pid,
                 &self->binaries, &self->writer);
    self->patcher.has_file = self->destination->path || self->destination->is_stream;
    self->patcher.counts_calls = self->session->settings.counts_calls;
    values_init(&self->values, &options->values, &self->probes, &self->binaries, &self->writer);
    self->resources = (struct resources){&options->resources, .stacks.probes = &self->probes,
                                         .variables.writer = &self->writer};
    self->steps.binaries = &self->binaries;
    rule_table_init(&self->rules, &options->filters);
    self->plans =
        (struct plans){pool,          &self->probes,
                       &self->rules,  &self->timebase,
                       &self->values, .counters_size = counters_part_size(&options->counters)};
    self->plans.marks_wanted_calls = self->session->settings.has_wanted_calls;
    self->plans.filter = self->session->settings.filter;
    if (self->session->settings.counts_calls)
        self->plans.columns = (struct count_columns){.table = pool_count_table(pool), .pool = pool};
    muting_init(&self->muting, &options->muting, &self->rules, &self->plans, &self->writer);
    if (options->muting.calls && !options->ring_size && !options->drop)
        muting_limit_lead(&self->muting, pool, self->session->settings.backlog / 4);
    switches_init(&self->switches, pool, options->signal_actions, actions_for(self->rules.effects));
    self->switches.ring_space = self->session->settings.ring_space;
    self->injector =
        (struct injector){self->session, &self->patcher, &self->kernel, .context = &self->context,
                          .lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};
    self->filter =
        (struct record_filter){&options->filters,
                               &self->rules,
                               &self->muting,
                               &self->writer,
                               .feeds_muting = options->muting.calls && !options->ring_size,
                               .counts_muted_calls = self->session->settings.counts_calls};
}

static bool names_some_functions(const struct patch_choice *choice)
{
    array_for_each(pattern, &choice->wanted.compiled)
        if (!pattern->module && pattern_matches_any_name(pattern))
            return false;
    return choice->wanted.compiled.count;
}

static enum context_use context_use_for(const struct record_options *options)
{
    /* The hooks count levels from the outermost traced call, and so must the recorder. */
    if (options->filters.depth)
        return CONTEXT_NONE;
    if (options->ring_size)
        return CONTEXT_IN_RING;
    /* A launched program would show every thread only if all its functions are traced. */
    return options->filters.starts_off || !options->patching.no_library_calls ||
                   names_some_functions(&options->patching)
               ? CONTEXT_ABOVE_CALLS
               : CONTEXT_FROM_START;
}

/* The parts that take the program's records, from the pool or the rings to the encoders. */
static void build_stream_parts(struct recorder *self, struct pool *pool,
                               const struct pool_settings *settings)
{
    const struct record_options *options = self->options;
    struct trace_writer *writer = &self->writer;
    struct timebase *timebase = &self->timebase;
    struct streams *streams = &self->streams;
    struct probes *probes = &self->probes;
    struct losses *losses = &self->losses;
    struct value_notes *values = wants_values(&options->values) ? &self->values.notes : NULL;

    workers_init(&self->workers, MIN(usable_cpus(), MOST_WORKERS));
    *losses = (struct losses){pool, settings, .writer = writer};
    *streams = (struct streams){timebase,
                                probes,
                                values,
                                &self->workers,
                                losses,
                                writer,
                                .checked_ns = timebase->first.ns,
                                .columns = &self->plans.columns,
                                .is_attached = options->pid,
                                .members = &self->session->members,
                                .resources =
                                    wants_resources(&options->resources) ? &self->resources : NULL};
    self->context = (struct context_finder){
        &self->binaries, probes, streams, self->session, &self->rules, context_use_for(options)};
    self->kernel = (struct kernel_recorder){&options->kernel,
                                            streams,
                                            losses,
                                            writer,
                                            &self->injector.lock,
                                            .shows_sched = !options->no_sched};
    self->chunks = (struct pool_source){
        pool_source_methods,  pool,   streams,        losses,          self->session,
        &self->binaries,      probes, &self->patcher, &self->injector, .plans = &self->plans,
        .steps = &self->steps};
    self->rings = (struct ring_source){ring_source_methods,
                                       pool,
                                       timebase,
                                       probes,
                                       streams,
                                       losses,
                                       writer,
                                       &self->chunks,
                                       settings->ring_space,
                                       .short_call_ns = recorder_compacts_under_ns(options)};
    self->sampler =
        (struct mute_sampler){pool, timebase, probes, &self->rings, .muting = &self->muting};
    self->disk = (struct disk_work){pool, &self->chunks, writer};
    self->retention = (struct retention){writer,
                                         &self->disk,
                                         &self->rules,
                                         options->most_snapshots,
                                         options->ring_size,
                                         .is_stream = self->destination->is_stream};
    self->snapshots = (struct snapshots){pool,
                                         timebase,
                                         probes,
                                         &self->rules,
                                         streams,
                                         &self->rings,
                                         &self->sampler,
                                         &self->disk,
                                         &self->retention,
                                         .ring_size = options->ring_size};
    self->drain = (struct drain){pool,
                                 timebase,
                                 &self->chunks,
                                 &self->kernel,
                                 streams,
                                 &self->switches,
                                 losses,
                                 &self->series,
                                 writer,
                                 options->ring_size ? snapshots_take_round : drain_take_records,
                                 &self->snapshots,
                                 settings->backlog,
                                 .flushed_ns = timebase->first.ns,
                                 .feed = &self->feed};
}

/* False if an event that the user has asked for by name cannot be had. */
static bool open_kernel_events(struct recorder *self)
{
    struct record_options *options = self->options;
    const struct kernel_recorder unopened = self->kernel;
    bool is_default = kernel_request_is_empty(&options->kernel);
    struct error error;

    if ((is_default && options->no_sched) || kernel_recorder_open(&self->kernel, &error))
        return true;
    if (options->kernel.implies_samples) {
        warn("the time of short functions will stay in their callers, as ftr cannot record %s",
             error.text);
        options->kernel.sample_hz = 0;
        options->kernel.implies_samples = false;
        self->kernel = unopened;
        return open_kernel_events(self);
    }
    if (!is_default)
        say("cannot record %s", error.text);
    else if (!options->quiet)
        say("recording functions only, without time off the CPU (%s)", error.text);
    return is_default;
}

struct preparation {
    struct patcher *patcher;
    pid_t target;
    bool has_hooks;
};

static bool prepare_process(void *argument, pid_t pid)
{
    struct preparation *preparation = argument;

    if (!process_descends_from(pid, getpid()) || pid == preparation->target)
        preparation->has_hooks |= patcher_prepare(preparation->patcher, pid);
    return false;
}

/* As for java, whose program only loads a library. */
static void fall_back_to_samples(struct record_options *options)
{
    if (!options->quiet)
        say("no function of the program can be patched, so ftr takes only samples; -P '.@*' "
            "traces those of its libraries");
    options->only_samples = true;
    options->is_profile = options->kernel.implies_samples = false;
    options->muting.calls = 0;
}

/* False if there would be nothing to record, and so no reason to touch the process. */
static bool prepare_patches(struct recorder *self)
{
    struct record_options *options = self->options;
    struct preparation preparation = {&self->patcher, .target = options->pid};
    bool has_python = false;

    prepare_process(&preparation, options->pid);
    if (options->takes_children)
        process_any_descendant(options->pid, prepare_process, &preparation);
    array_for_each(binary, &self->binaries.all)
        has_python |= is_python_itself(*binary);
    if (has_python && !options->quiet)
        say("Python functions are traced only in a program that ftr starts, so this recording has "
            "only native ones");
    if (summarise_preparation(&self->patcher) || preparation.has_hooks)
        return true;
    if (options->is_profile && options->patching.is_implied) {
        fall_back_to_samples(options);
        return true;
    }
    say_why_unpatched(&self->patcher);
    say("cannot attach to process %d: no function would be traced; choose others with -P, or take "
        "only samples with --sample",
        options->pid);
    return false;
}

struct recorder *recorder_create(struct record_options *options, struct session *session,
                                 struct destination *destination, const char *program)
{
    struct recorder *self = allocate(1, sizeof *self);

    self->options = options;
    self->session = session;
    self->destination = destination;
    options->kernel.has_share_timer = kernel_request_is_empty(&options->kernel) &&
                                      !options->quiet && !options->ring_size && !options->pid &&
                                      !wants_resources(&options->resources);
    options->kernel.wants_sites |= options->only_samples;
    options->kernel.pid = options->pid;
    options->kernel.takes_children = options->takes_children;
    /* Before the program starts: a record from before the first reading counts as damage. */
    timebase_init(&self->timebase, session->settings.use_counter);
    build_code_parts(self, session->pool, program);
    build_stream_parts(self, session->pool, &session->settings);
    self->controller = (struct controller){self, .server.events = -1};
    self->drain.between_rounds = commands_take_turn;
    self->drain.between_context = &self->controller;
    if ((options->pid && !options->only_samples && !prepare_patches(self)) ||
        !open_kernel_events(self)) {
        recorder_destroy(self);
        return NULL;
    }
    self->drain.wall_clock = read_wall_clock();
    self->start.start_ns = self->drain.wall_clock.time_ns;
    self->start.date_ns = self->drain.wall_clock.date_ns;
    switches_start(&self->switches, !options->filters.starts_off, self->start.start_ns,
                   options->pid ? 0 : options->duration_ns);
    return self;
}

static void write_profile_fact(struct recorder *self)
{
    uint64_t hz = self->options->kernel.sample_hz;
    bool counts = self->session->settings.counts_calls;
    AUTO_FREE char *text =
        format_text("short, frequent functions are %s, and %s", counts ? "counted" : "muted",
                    hz ? "sampled" : "there are no samples");
    struct fact_entry fact = {PROFILE_TOPIC, counts ? PROFILE_WITH_COUNTS : "time", text,
                              hz ? NS_PER_S / hz : 0};

    if (self->options->only_samples)
        fact = (struct fact_entry){PROFILE_TOPIC, PROFILE_OF_SAMPLES, "no call is timed or counted",
                                   fact.number};
    trace_writer_add(&self->writer, ENTRY_FACT, &fact);
}

void recorder_start(struct recorder *self, const struct target_program *target)
{
    const struct record_options *options = self->options;
    struct run_start *start = &self->start;

    uname(&self->system);
    start->has_switches = self->kernel.is_open && !options->no_sched;
    start->recorder = "ftr " FTR_VERSION;
    start->command = shell_words(target->command);
    start->host = self->system.nodename;
    start->kernel = self->system.release;
    start->architecture = self->system.machine;
    start->cpus = sysconf(_SC_NPROCESSORS_ONLN);
    start->clock = self->timebase.use_counter ? "cycle counter" : "clock_gettime";
    trace_writer_init(&self->writer, self->destination->descriptor, start);
    self->writer.has_sites = true;
    trace_writer_bound(&self->writer, options->most_bytes, options->rotation.size);
    trace_writer_spare_disk(&self->writer);
    self->series =
        (struct series){options->rotation, self->destination, *start, 1, options->rotation.size};
    if (options->rotation.size)
        trace_writer_add(&self->writer, ENTRY_FACT,
                         &(struct fact_entry){"series", "", "one of the files of --rotate", 0});
    self->feed = (struct feed){options->feed, self->destination, &self->writer, *start,
                               .awaits_target = options->pid};
    feed_start(&self->feed);
    record_filter_start(&self->filter);
    if (target->untraced)
        untraced_add(&self->losses.untraced, &self->writer, target->untraced, target->command[0]);
    if (options->pid)
        trace_writer_add(
            &self->writer, ENTRY_FACT,
            &(struct fact_entry){"attached", "", "to a process that was running", options->pid});
    if (options->is_profile || options->only_samples)
        write_profile_fact(self);
    resources_write_facts(&self->resources, &self->writer);
    counters_write_facts(&options->counters, &self->writer);
    kernel_recorder_start(&self->kernel, target->pid, start->start_ns);
}

void recorder_run(struct recorder *self)
{
    const char *reason = drain_run(&self->drain);

    if (!reason)
        return;
    /* The program outlasts the recording, and the trace must be whole without waiting for it. */
    self->stopped_ns = self->timebase.to.ns;
    trace_writer_close_run(&self->writer,
                           &(struct fact_entry){"stopped", "", reason, self->stopped_ns},
                           &(struct run_end){.end_ns = self->stopped_ns});
    destination_end_stream(self->destination);
    feed_finish(&self->feed);
    if (!self->options->quiet && !self->writer.failure && !self->options->pid &&
        !self->feed.lacks_viewer)
        say("the recording has stopped, as %s; the trace is ready, and the program goes on",
            reason);
}

void recorder_finish(struct recorder *self, const struct run_end *end)
{
    values_summarise(&self->values, self->session->pool);
    binaries_report(&self->binaries, &self->losses);
    report_sdt_sites(&self->patcher, &self->losses);
    report_unwrapped(&self->patcher, &self->losses);
    trace_writer_deinit(&self->writer, end);
    if (end)
        feed_finish(&self->feed);
}

void recorder_destroy(struct recorder *self)
{
    injector_deinit(&self->injector);
    snapshots_deinit(&self->snapshots);
    retention_deinit(&self->retention);
    mute_sampler_deinit(&self->sampler);
    ring_source_deinit(&self->rings);
    kernel_recorder_close(&self->kernel);
    streams_deinit(&self->streams);
    record_filter_deinit(&self->filter);
    muting_deinit(&self->muting);
    plans_deinit(&self->plans);
    rule_table_deinit(&self->rules);
    step_finder_deinit(&self->steps);
    resources_deinit(&self->resources);
    values_deinit(&self->values);
    patcher_deinit(&self->patcher);
    probes_deinit(&self->probes);
    binaries_deinit(&self->binaries);
    workers_deinit(&self->workers);
    free((char *)self->start.command);
    free(self);
}
