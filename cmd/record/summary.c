/* What `record` says when a run is over, from what the recorder's parts have counted. */
#include "cmd/record/recorder.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "cmd/base/message.h"
#include "cmd/record/patch/outcome.h"
#include "cmd/record/patch/wrapping.h"
#include "cmd/record/untraced_time.h"
#include "utils/base/units.h"

/* A shorter wait is the usual cost of looking up a binary. */
#define NOTABLE_STALL_NS (100 * NS_PER_MS)
#define NOTABLE_COST_NS (200 * NS_PER_MS)

static void explain_no_calls(const struct recorder *recorder, const struct target_program *target)
{
    const struct program_traits *traits = &target->traits;
    const char *name = target->command[0];
    const char *rebuild = recorder->options->patching.wanted.compiled.count
                              ? "build it with -pg or -finstrument-functions"
                              : "build it with -pg or -finstrument-functions, or add -P .";

    if (traits->hazard && !traits->has_hooks)
        warn("no calls were recorded: the functions of %s cannot be traced, as %s", name,
             traits->hazard);
    else if (target->untraced == UNTRACED_STATIC)
        warn("no calls were recorded: %s %s, and %s", name, untraced_reason(target->untraced),
             rebuild);
    else if (target->untraced)
        warn("no calls were recorded: %s %s", name, untraced_reason(target->untraced));
    else if (count_patched_functions(&recorder->patcher))
        warn("no calls were recorded: %s ended before it called a patched function", name);
    else if (traits->has_hooks)
        warn("no calls were recorded: %s ended before it called an instrumented function", name);
    else if (traits->is_elf)
        warn("no calls were recorded: %s is not instrumented; %s", name, rebuild);
    else
        warn("no calls were recorded: %s started no program that is instrumented and dynamically "
             "linked; %s",
             name, rebuild);
}

static void explain_no_resources(const struct target_program *target)
{
    if (target->untraced)
        warn("nothing was recorded: %s %s", target->command[0], untraced_reason(target->untraced));
    else
        warn("nothing was recorded: shells, scripts and the stripped programs that they start are "
             "left alone; name the program itself, or add --force");
}

static void warn_of_faults(const struct recorder *recorder)
{
    texts_t complaints = {0};

    if (recorder->losses.is_damaged)
        warn("the program damaged the memory that it shares with the recorder, so the trace is "
             "incomplete; look for a stray write in it");
    if (recorder->plans.ran_out)
        warn("there was no room for the triggers or values of some functions; name fewer");
    if (recorder->resources.stacks.has_cut_stacks)
        warn("there were too many different stacks, so the later ones have only their innermost "
             "functions");
    if (has_wrapped_any(&recorder->patcher))
        resource_request_complain(&recorder->options->resources, &complaints);
    retention_summarise(&recorder->retention);
    if (recorder->writer.functions)
        filters_complain(&recorder->options->filters, &complaints);
    warn_all(&complaints);
}

static char *extras_text(const struct recorder *recorder)
{
    uint64_t stalled_ns = recorder->streams.stalled_ns, muted = recorder->muting.count;
    uint64_t snapshots = recorder->retention.kept.count;
    uint64_t pause_ns = recorder->options->pid ? recorder->injector.longest_pause_ns : 0;
    AUTO_FREE char *stalls =
        format_text("; threads waited %s for the recorder", brief_duration_text(stalled_ns).text);
    bool is_profile = recorder->options->is_profile;
    const char *fate = !is_profile                                ? "muted"
                       : recorder->session->settings.counts_calls ? "no longer timed"
                                                                  : "neither timed nor counted";
    AUTO_FREE char *muting =
        format_text("; %s function%s %s", count_text(muted).text, plural(muted), fate);
    AUTO_FREE char *saved =
        format_text("; %s snapshot%s", count_text(snapshots).text, plural(snapshots));
    AUTO_FREE char *pause = format_text("; longest pause %s", brief_duration_text(pause_ns).text);

    return format_text("%s%s%s%s", stalled_ns < NOTABLE_STALL_NS ? "" : stalls,
                       muted || (recorder->options->muting.calls && !is_profile) ? muting : "",
                       snapshots ? saved : "", pause_ns ? pause : "");
}

static char *contents_text(const struct recorder *recorder)
{
    const struct trace_writer *writer = &recorder->writer;
    AUTO_FREE char *events =
        format_text(", %s kernel events", count_text(writer->kernel_events).text);

    if (recorder->options->only_samples)
        return format_text("%s sample%s", count_text(writer->samples).text,
                           plural(writer->samples));
    return format_text("%s call%s in %s thread%s%s", count_text(writer->calls).text,
                       plural(writer->calls), count_text(writer->active_threads).text,
                       plural(writer->active_threads),
                       kernel_request_is_empty(&recorder->options->kernel) ? "" : events);
}

static char *profile_text(const struct recorder *recorder)
{
    const struct trace_writer *writer = &recorder->writer;
    uint64_t calls = writer->calls + writer->counted_calls;
    AUTO_FREE char *samples =
        format_text("%s sample%s", count_text(writer->samples).text, plural(writer->samples));

    if (!recorder->session->settings.counts_calls)
        return format_text("%s timed call%s, %s", count_text(calls).text, plural(calls), samples);
    return format_text("%s call%s (%s timed, %s counted), %s", count_text(calls).text,
                       plural(calls), count_text(writer->calls).text,
                       count_text(writer->counted_calls).text, samples);
}

/* Takes the text about calls, which is left out if there are none. */
static char *add_resources(const struct recorder *recorder, char *calls)
{
    const struct resources *resources = &recorder->resources;
    AUTO_FREE char *allocations = format_text(
        "%s allocation%s", count_text(resources->allocations).text, plural(resources->allocations));
    AUTO_FREE char *locks = format_text("%s lock%s taken", count_text(resources->acquisitions).text,
                                        plural(resources->acquisitions));
    bytes_t list = {0};

    if (!wants_resources(resources->request) || recorder->writer.calls ||
        !kernel_request_is_empty(&recorder->options->kernel))
        bytes_put_text(&list, calls);
    if (resources->request->heap)
        bytes_put_item(&list, ", ", allocations);
    if (resources->request->locks)
        bytes_put_item(&list, ", ", locks);
    free(calls);
    return bytes_as_text(&list);
}

/* Kernel events are worth having alone, but a profile's samples need calls to belong to. */
static bool lacks_contents(const struct recorder *recorder)
{
    const struct record_options *options = recorder->options;
    const struct trace_writer *writer = &recorder->writer;

    if (writer->calls || writer->counted_calls || recorder->losses.records || writer->has_losses)
        return false;
    if (options->values.sdt_patterns.count)
        return !writer->active_threads;
    if (wants_resources(&options->resources))
        return !has_wrapped_any(&recorder->patcher);
    /* A running process may spend all the time in the calls that it had open. */
    if (options->pid && writer->samples)
        return false;
    /* In a ring, they may all have started before the window. */
    if (options->is_profile)
        return !(options->ring_size && writer->active_threads);
    return kernel_request_is_empty(&options->kernel);
}

/* Of the options that are not in use yet, the one that saves most; or null. */
static const char *best_saving(const struct recorder *recorder)
{
    const struct record_options *options = recorder->options;
    const struct record_filter *filter = &recorder->filter;
    bool has_own_functions = false;

    array_for_each(rule, &recorder->rules.functions)
        has_own_functions |= rule->kind == FUNCTION_PG || rule->kind == FUNCTION_PAIRED ||
                             rule->kind == FUNCTION_PATCHED;
    /* Muting would save no more then, and would take the chosen functions too. */
    if (has_own_functions && filter->library_calls > filter->calls / 4 * 3)
        return "--no-libcall drops the library calls, and most of that cost";
    if (!options->muting.calls && !options->muting.from.count)
        return "--auto-mute drops the frequent, short functions, and most of that cost";
    if (!(recorder->rules.effects & EFFECT_FILTER))
        return "-F FUNC pays only for FUNC and its callees, and -T FUNC@every=100 for one call in "
               "100";
    return recorder->rules.effects & EFFECT_EVERY ? NULL
                                                  : "-T FUNC@every=100 pays for one call in 100";
}

static uint64_t children_cpu_ns(void)
{
    struct rusage used = {0};

    getrusage(RUSAGE_CHILDREN, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * NS_PER_S +
           (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * NS_PER_US;
}

static void suggest_saving(const struct recorder *recorder, uint64_t elapsed_ns)
{
    const uint64_t calls_in_chunk = LARGE_CHUNK_SIZE / RECORD_SIZE / 2;
    const struct hook_cost *cost = &recorder->filter.costs[FUNCTION_PG];
    uint64_t calls = MAX(recorder->filter.calls, recorder->rings.turns * calls_in_chunk);
    uint64_t cost_ns = calls * (cost->inside_ps + cost->outside_ps) / PS_PER_NS;
    const char *saving = best_saving(recorder);

    if (!recorder->options->pid)
        elapsed_ns = MIN(elapsed_ns, children_cpu_ns());
    if (saving && cost_ns >= MAX(NOTABLE_COST_NS, elapsed_ns / 4))
        say("the hooks took about %s; %s", brief_duration_text(cost_ns).text, saving);
}

/* The shell sees only ftr's status, so it does not say this as it otherwise would. */
static void note_death(const struct run_end *end, bool has_calls)
{
    int number = end->code;

    if (end->outcome == RUN_KILLED && number != SIGINT && number != SIGPIPE)
        say("the program was killed by signal %d (%s)%s", number, strsignal(number),
            has_calls ? "; 'ftr replay' ends with the calls that were open then" : "");
}

static void report_failed_write(const struct trace_writer *writer, const char *place)
{
    AUTO_FREE char *spared = format_text(" (ftr leaves the last %s to the program)",
                                         size_text(writer->spare_bytes).text);

    say("cannot write %s: %s%s; it holds the first %s of the trace, and the program ran on "
        "untraced",
        place, strerror(writer->failure),
        writer->failure == ENOSPC && writer->spare_bytes ? spared : "",
        size_text(writer->size).text);
}

char *recorder_trace_path(const struct recorder *recorder)
{
    const struct destination *destination = recorder->destination;

    if (recorder->series.number > 1)
        return series_text(&recorder->series);
    if (destination->is_stream)
        return copy_text("standard output");
    return destination->path ? copy_text(destination->path) : NULL;
}

bool recorder_summarise(const struct recorder *recorder, const struct target_program *target,
                        const struct run_end *end)
{
    const struct record_options *options = recorder->options;
    const struct trace_writer *writer = &recorder->writer;
    AUTO_FREE char *place = recorder_trace_path(recorder);
    uint64_t lost = recorder->losses.records;
    bool is_empty = lacks_contents(recorder);
    AUTO_FREE char *losses = lost ? format_text("%s records lost", count_text(lost).text)
                                  : copy_text(writer->has_losses ? "some lost" : "none lost");
    AUTO_FREE char *contents =
        add_resources(recorder, (options->is_profile ? profile_text : contents_text)(recorder));
    AUTO_FREE char *extras = extras_text(recorder);

    if (writer->failure) {
        report_failed_write(writer, place ?: "the temporary trace");
        return false;
    }
    counters_warn(recorder->session->pool);
    warn_of_faults(recorder);
    untraced_warn(&recorder->losses.untraced, is_empty && target->untraced);
    if (writer->calls || !recorder->stopped_ns || options->pid)
        summarise_patching(&recorder->patcher, writer->calls, options->quiet);
    if (is_empty && wants_resources(&options->resources))
        explain_no_resources(target);
    else if (is_empty && options->filters.starts_off && !recorder->controller.changes)
        warn("no calls were recorded: tracing starts off, and was not turned on before a call that "
             "is kept");
    else if (is_empty && options->pid && !filters_change_calls(&options->filters))
        warn("no calls were recorded: process %d made none of the traced calls meanwhile%s",
             options->pid, extras);
    else if (is_empty && (writer->functions || recorder->stopped_ns))
        warn("no calls were recorded: the filters or limits have left none; loosen them");
    else if (is_empty)
        explain_no_calls(recorder, target);
    else if (lost || (place && !options->quiet))
        say("%s, %s%s%s, %s%s", contents, size_text(writer->size).text, place ? " in " : "",
            place ? place : "", losses, extras);
    if (options->quiet)
        return true;
    say_untraced_time(recorder, target);
    suggest_saving(recorder, end->end_ns - recorder->start.start_ns);
    /* Without a file, the replay says it. `top` has none, and sends SIGTERM itself. */
    if (options->feed.interval_ns ? options->feed.measures_time && end->code != SIGTERM
                                  : place || !writer->calls)
        note_death(end, place && writer->calls && !recorder->stopped_ns);
    return true;
}
