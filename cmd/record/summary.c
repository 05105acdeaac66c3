#include "cmd/record/summary.h"

#include <signal.h>

#include "cmd/message.h"
#include "cmd/record/patch/outcome.h"
#include "utils/base/units.h"

/* A shorter wait is the usual cost of looking up a binary. */
#define NOTABLE_STALL_NS (100 * NS_PER_MS)
#define NOTABLE_COST_NS (200 * NS_PER_MS)

static void explain_no_calls(const struct run_summary *summary)
{
    const struct program_traits *traits = summary->traits;
    const char *name = summary->options->command[0];
    const char *rebuild = summary->options->patching.wanted.compiled.count
                              ? "build it with -pg or -finstrument-functions"
                              : "build it with -pg or -finstrument-functions, or add -P .";

    if (traits->hazard && !traits->has_hooks)
        warn("no calls were recorded: the functions of %s cannot be traced, as %s", name,
             traits->hazard);
    else if (summary->untraced == UNTRACED_STATIC)
        warn("no calls were recorded: %s %s, and %s", name, untraced_reason(summary->untraced),
             rebuild);
    else if (summary->untraced)
        warn("no calls were recorded: %s %s", name, untraced_reason(summary->untraced));
    else if (traits->has_hooks)
        warn("no calls were recorded: %s ended before it called an instrumented function", name);
    else if (traits->is_elf)
        warn("no calls were recorded: %s is not instrumented; %s", name, rebuild);
    else
        warn("no calls were recorded: %s started no program that is instrumented and dynamically "
             "linked; %s",
             name, rebuild);
}

static void warn_of_faults(const struct run_summary *summary)
{
    const struct stream_context *context = &summary->drain->context;
    texts_t complaints = {0};

    if (context->damaged)
        warn("the program damaged the memory that it shares with the recorder, so the trace is "
             "incomplete; look for a stray write in it");
    if (context->plans.ran_out)
        warn("there was no room for the triggers or values of some functions; name fewer");
    retention_summarise(&summary->drain->snapshots.retention);
    if (context->probes.writer->functions)
        filters_complain(&summary->options->filters, &complaints);
    array_for_each(complaint, &complaints)
        warn("%s", *complaint);
    texts_free(&complaints);
}

static char *extras_text(const struct run_summary *summary)
{
    uint64_t stalled_ns = summary->drain->context.stalled_ns, muted = summary->filter->muting.count;
    uint64_t snapshots = summary->drain->snapshots.retention.kept.count;
    AUTO_FREE char *stalls =
        format_text("; threads waited %s for the recorder", brief_duration_text(stalled_ns).text);
    AUTO_FREE char *muting =
        format_text("; %s function%s muted", count_text(muted).text, plural(muted));
    AUTO_FREE char *saved =
        format_text("; %s snapshot%s", count_text(snapshots).text, plural(snapshots));

    return format_text("%s%s%s", stalled_ns < NOTABLE_STALL_NS ? "" : stalls,
                       muted || summary->options->muting.calls ? muting : "",
                       snapshots ? saved : "");
}

static void suggest_muting(const struct run_summary *summary)
{
    const struct hook_cost *cost = &summary->filter->costs[FUNCTION_PG];
    const struct record_options *options = summary->options;
    uint64_t cost_ns =
        summary->drain->context.probes.writer->calls * (cost->inside_ps + cost->outside_ps) / 1000;

    if (cost_ns >= MAX(NOTABLE_COST_NS, summary->elapsed_ns / 4) && !options->muting.calls &&
        !options->muting.from.count && !options->ring_size)
        say("the hooks took about %s; --auto-mute drops the frequent, short functions, and most "
            "of that cost",
            brief_duration_text(cost_ns).text);
}

/* The shell sees only ftr's status, so it does not say this as it otherwise would. */
static void note_death(const struct run_summary *summary, bool has_calls)
{
    int number = summary->end->code;

    if (summary->end->outcome == RUN_KILLED && number != SIGINT && number != SIGPIPE)
        say("the program was killed by signal %d (%s)%s", number, strsignal(number),
            has_calls ? "; 'ftr replay' ends with the calls that were open then" : "");
}

void summarise(const struct run_summary *summary)
{
    const struct record_options *options = summary->options;
    const struct drain *drain = summary->drain;
    const struct trace_writer *writer = drain->context.probes.writer;
    const char *place = summary->place;
    uint64_t lost = drain_lost_records(drain);
    bool wants_events = !kernel_request_is_empty(&options->kernel);
    bool is_empty = !writer->calls && !lost && !writer->has_losses && !wants_events;
    AUTO_FREE char *losses = lost ? format_text("%s records lost", count_text(lost).text)
                                  : copy_text(writer->has_losses ? "some lost" : "none lost");
    AUTO_FREE char *events =
        wants_events ? format_text("%s kernel events, ",
                                   count_text(kernel_recorder_events(drain->kernel)).text)
                     : copy_text("");
    AUTO_FREE char *extras = extras_text(summary);

    warn_of_faults(summary);
    untraced_warn(&drain->untraced, is_empty && summary->untraced);
    if (writer->calls || !summary->was_stopped)
        summarise_patching(&drain->context.probes.patcher, writer->calls, options->quiet);
    if (is_empty && options->filters.starts_off)
        warn("no calls were recorded: tracing starts off, and was not turned on before a call that "
             "is kept");
    else if (is_empty && (writer->functions || summary->was_stopped))
        warn("no calls were recorded: the filters or limits have left none; loosen them");
    else if (is_empty)
        explain_no_calls(summary);
    else if (lost || (place && !options->quiet))
        say("%s call%s in %s thread%s, %s%s%s%s, %s%s", count_text(writer->calls).text,
            plural(writer->calls), count_text(writer->active_threads).text,
            plural(writer->active_threads), events, size_text(writer->size).text,
            place ? " in " : "", place ? place : "", losses, extras);
    if (options->quiet)
        return;
    suggest_muting(summary);
    /* Without a file, the replay that follows says it. */
    if (place || !writer->calls)
        note_death(summary, writer->calls && !summary->was_stopped);
}
