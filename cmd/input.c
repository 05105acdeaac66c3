#include "cmd/input.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/base/progress.h"
#include "cmd/view/text/call_words.h"
#include "cmd/view/text/notes.h"
#include "utils/analysis/diff/overhead.h"
#include "utils/analysis/stacks/paths.h"
#include "utils/base/activity.h"
#include "utils/base/scratch.h"
#include "utils/base/units.h"
#include "utils/catalog/places.h"
#include "utils/filter/read_filter.h"
#include "utils/import/uftrace.h"
#include "utils/sampling/estimation.h"
#include "utils/trace/read/changes.h"
#include "utils/trace/read/scanner.h"
#include "utils/trace/read/wall_clock.h"
#include "utils/trace/resources/reader.h"

void health_add(struct health *health, const struct trace *trace)
{
    struct damage damage = trace_damage(trace);

    health->incomplete |= !trace_is_complete(trace);
    health->lost = MIN(health->lost + trace_lost_records(trace), MAX_TIME_NS);
    if (damage.places)
        texts_add(&health->warnings,
                  "%s is incomplete: it is damaged in %" PRIu64 " place%s, first at "
                  "byte %" PRIu64 "; this is what is intact",
                  trace->path, damage.places, plural(damage.places), damage.first_offset);
    if (trace_is_cut_short(trace))
        texts_add(&health->warnings,
                  "%s is incomplete: it is cut short (the recorder was killed, is still "
                  "running, or could not write); this is what it has so far",
                  trace->path);
    array_for_each(loss, &trace->losses)
        texts_add(&health->warnings, "%s is incomplete: %s record%s lost because %s", trace->path,
                  loss->records ? count_text(loss->records).text : "some",
                  loss->records == 1 ? " was" : "s were", loss->cause);
}

void warn_of_health(const struct trace *trace)
{
    struct health health = {0};

    health_add(&health, trace);
    warn_all(&health.warnings);
}

void health_add_changes(struct health *health, const struct trace *trace)
{
    const struct run *run;
    const struct fact_entry *change = trace_mixing_change(trace, &run);

    if (change)
        texts_add(&health->warnings,
                  "the filters of %s were replaced during the run, so it has other calls before "
                  "and after; "
                  "'ftr info' lists the changes, and -r %" PRIu64 "ns~ reads what follows the last",
                  trace->path, change->number - run->start.start_ns);
}

void note_distortions(const struct profile *profile, bool rows_are_marked)
{
    texts_t notes = {0};

    if (isatty(STDOUT_FILENO))
        add_preemption_note(&notes, profile);
    add_tracer_note(&notes, profile, rows_are_marked);
    say_notes(&notes);
}

void note_sleep(const struct profile *profile, const struct column_choice *choice)
{
    uint64_t sleep_ns = 0;

    array_for_each(thread, &profile->threads)
        sleep_ns += thread->sleep_ns;
    if (sleep_ns > profile->run_ns / 2 && isatty(STDOUT_FILENO) && !choice->set->of_threads &&
        same_text(choice->sort_keys.items[0]->key, "total"))
        say("for %.0f%% of this time threads were asleep; --on-cpu leaves that out",
            100.0 * sleep_ns / profile->run_ns);
}

void say_not_called(const struct catalog *catalog, const bool *chosen)
{
    struct function *const *function = catalog->functions.items;

    while (!*chosen++)
        function++;
    if ((*function)->lacks_durations && (*function)->kind == FUNCTION_OTHER)
        say("only samples have seen %s, so its calls were not timed; name it with -P to trace it",
            (*function)->label);
    else if ((*function)->lacks_durations)
        say("the calls of %s were not all timed; add -T FUNC@trace to 'ftr record'",
            (*function)->label);
    else if ((*function)->muted)
        say("%s is muted here, so its calls were not seen; record without muting to see them",
            (*function)->label);
    else
        say("no call of %s starts in this part of the trace; widen the range or the filters",
            (*function)->label);
}

void warn_of_rough_dates(const struct trace *trace)
{
    if (trace->runs.count && starts_with(trace->runs.items->start.recorder, "uftrace"))
        warn("uftrace keeps the date only to the second, so the times of day in %s may be off by "
             "that much",
             trace->path);
}

static bool fail_outside_dates(const struct trace *trace, struct error *error)
{
    const struct run *first = trace->runs.items, *last = array_last(&trace->runs);

    return fail(
        error, "the range is outside %s, which %s from %s to %s, local time", trace->path,
        first == last ? "lasts" : "has runs",
        local_date_text(run_date_ns(first, first->start.start_ns)).text,
        local_date_text(run_date_ns(last, last->start.start_ns + run_extent_ns(last))).text);
}

/* An empty result would look like an answer. */
static bool check_range(const struct trace *trace, struct error *error)
{
    const struct run *run = NULL;
    uint64_t length_ns = 0;

    if (timing_has_bound(&trace->timing, BOUND_DATE))
        warn_of_rough_dates(trace);
    array_for_each(each, &trace->runs) {
        uint64_t end_ns = each->start.start_ns + run_extent_ns(each);

        if (window_overlaps(trace_window(trace, each), each->start.start_ns, end_ns))
            return true;
        run = each;
        length_ns = MAX(length_ns, run_extent_ns(run));
    }
    if (run && timing_has_bound(&trace->timing, BOUND_DATE))
        return fail_outside_dates(trace, error);
    if (run && timing_has_bound(&trace->timing, BOUND_ABSOLUTE))
        return fail(error,
                    "the range is outside %s, whose clock starts at %" PRIu64 ".%09" PRIu64
                    "; for times from its start, give units, as in 1.5s~2s",
                    trace->path, trace->runs.items[0].start.start_ns / NS_PER_S,
                    trace->runs.items[0].start.start_ns % NS_PER_S);
    return fail(error, "the range is past the end of %s, which lasts %s; start it earlier",
                trace->path, duration_text(length_ns).text);
}

static bool check_timing(const struct trace *trace, const struct trace_choice *choice,
                         struct error *error)
{
    const struct timing *timing = &choice->timing;

    if (timing->compensate && choice->timing.is_chosen && !trace_knows_hook_costs(trace))
        return fail(
            error,
            "%s does not say what its hooks cost, so --compensate cannot be used; leave it out",
            trace->path);
    array_for_each(run, &trace->runs)
        if (timing->omit_off_cpu && run->has_calls && !run->start.has_switches)
            return fail(error,
                        "%s was recorded without context switches, so --on-cpu cannot be used",
                        trace->path);
    return !timing_has_range(timing) || check_range(trace, error);
}

/* A trace is read more than once, and not in order. */
static int save_standard_input(struct error *error)
{
    int descriptor = open_scratch_file(error);
    FILE *copy = descriptor < 0 ? NULL : allocated(fdopen(dup(descriptor), "we"));
    char buffer[BUFSIZ];
    uint64_t copied = 0;
    bool failed;
    ssize_t size;

    if (!copy)
        return -1;
    activity_begin("copying standard input", 0);
    while ((size = read(STDIN_FILENO, buffer, sizeof buffer)) > 0 && fwrite(buffer, 1, size, copy))
        activity_reach(copied += size);
    failed = ferror(copy) || size < 0;
    if (fclose(copy) == 0 && !failed)
        return descriptor;
    error_set(error, "cannot keep standard input in a temporary file: %m; set TMPDIR to a folder "
                     "with room, or name a file");
    close(descriptor);
    return -1;
}

/* Into a file without a name. Returns its descriptor, or -1. */
static int convert_uftrace(const char *folder, enum values_use values, struct error *error)
{
    struct import_job import = {.descriptor = open_scratch_file(error),
                                .skips_values = values == VALUES_UNUSED};
    bool is_converted;

    if (import.descriptor < 0)
        return -1;
    is_converted = import_uftrace(&import, folder, error);
    warn_all(&import.warnings);
    if (is_converted)
        return import.descriptor;
    close(import.descriptor);
    return -1;
}

static bool open_source(struct trace *trace, const char *path, const struct timing *timing,
                        enum values_use values, struct error *error)
{
    bool is_piped = same_text(path, "-") && !isatty(STDIN_FILENO) && access(path, F_OK);
    int descriptor;

    if (!is_piped && !is_uftrace_folder(path))
        return trace_open(trace, path, timing, error);
    descriptor = is_piped ? save_standard_input(error) : convert_uftrace(path, values, error);
    return descriptor >= 0 &&
           trace_open_descriptor(trace, descriptor, is_piped ? PIPED_TRACE : path, timing, error);
}

/* For a file that is not there. Returns whether it has said what may have been meant. */
static bool suggest_other_file(const char *path)
{
    const char *name = basename(path);
    AUTO_FREE char *folder = copy_prefix(path, name - path), *series = format_text("%s.0", name);
    AUTO_FREE char *nearest = NULL;
    struct suggestion suggestion = {.typed = name};
    bool has_series = false;
    struct dirent **entries;
    int count;

    if (access(path, F_OK) == 0 || errno != ENOENT ||
        (count = scandir(*folder ? folder : ".", &entries, NULL, alphasort)) < 0)
        return false;
    for (int i = 0; i < count; i++) {
        has_series |= starts_with(entries[i]->d_name, series);
        suggestion_offer(&suggestion, entries[i]->d_name);
    }
    nearest = suggestion.best ? format_text("%s%s", folder, suggestion.best) : NULL;
    while (count--)
        free(entries[count]);
    free(entries);
    if (has_series)
        say("there is no %s, but a series of rotated files; name one, or all as %s.[0-9]*", path,
            path);
    else if (nearest && is_trace_file(nearest))
        say("there is no %s; did you mean %s?", path, nearest);
    else
        return false;
    return true;
}

bool input_open_unfiltered(struct trace *trace, const char *path, const struct trace_choice *choice,
                           enum values_use values)
{
    struct error error;

    progress_start();
    if (!open_source(trace, path, &choice->timing, choice->wants_values ? VALUES_SHOWN : values,
                     &error)) {
        if (!suggest_other_file(path))
            say("%s", error.text);
        return false;
    }
    trace->sites = choice->sites;
    if (!choice->wants_estimates || trace_add_estimates(trace, choice->finest_frame, &error))
        return true;
    say("%s", error.text);
    trace_close(trace);
    return false;
}

/* On failure it says why, and closes the trace. */
static bool apply_choice(struct trace *trace, struct trace_choice *choice,
                         const struct muted_set *hidden)
{
    struct error error;

    if (!check_timing(trace, choice, &error)) {
        say("%s", error.text);
        trace_close(trace);
        return false;
    }
    trace->timing.compensate &= trace_knows_hook_costs(trace);
    if (timing_has_range(&trace->timing))
        trace_drop_counts(trace);
    if (trace->sites && choice->filters.hides_std)
        hide_standard_lines(trace);
    trace_add_filter(trace, &choice->filters, hidden, FILTER_CACHE_BYTES);
    return true;
}

/* An empty result would look like an answer. */
bool check_filters(const struct trace_choice *choice)
{
    texts_t complaints = {0};
    bool leaves_nothing = filters_complain(&choice->filters, &complaints);

    array_for_each(complaint, &complaints)
        say("%s%s", leaves_nothing ? "" : "warning: ", *complaint);
    texts_free(&complaints);
    return !leaves_nothing;
}

static bool open_one_of_several(struct trace *trace, const char *path, struct trace_choice *choice,
                                enum values_use values)
{
    return input_open_unfiltered(trace, path, choice, values) &&
           apply_choice(trace, choice, &(struct muted_set){0});
}

bool input_choose_calls(struct trace *trace, struct trace_choice *choice)
{
    if (!apply_choice(trace, choice, &(struct muted_set){0}))
        return false;
    if (check_filters(choice))
        return true;
    trace_close(trace);
    return false;
}

bool input_open(struct trace *trace, const char *path, struct trace_choice *choice)
{
    return input_open_unfiltered(trace, path, choice, VALUES_SHOWN) &&
           input_choose_calls(trace, choice);
}

bool check_events(const struct trace *trace, const struct trace_choice *choice,
                  enum block_type type)
{
    const char *what = type == BLOCK_HEAP ? "allocations" : "locks";
    const char *unfit = filter_unfit_for_paths(&choice->filters);
    struct error error;

    if (!trace_has_resources(trace, type))
        say("%s has no %s; record with 'ftr record %s'", trace->path, what,
            type == BLOCK_HEAP ? "--heap" : "--locks");
    else if (unfit)
        say("%s is for calls, and does not apply to %s", unfit, what);
    else if (timing_has_range(&trace->timing) && !check_range(trace, &error))
        say("%s", error.text);
    else
        return true;
    return false;
}

bool input_open_events(struct trace *trace, const char *path, const struct trace_choice *choice,
                       enum block_type type)
{
    const struct trace_choice plain = {
        .timing = {.start = choice->timing.start, .end = choice->timing.end}};

    if (!input_open_unfiltered(trace, path, &plain, VALUES_UNUSED))
        return false;
    if (check_events(trace, choice, type))
        return true;
    trace_close(trace);
    return false;
}

int input_show(struct trace_choice *choice, int (*show)(void *command, const struct trace *trace),
               void *command)
{
    struct trace trace;
    int status = EXIT_UNUSABLE;

    if (input_open(&trace, choice->paths.items[0], choice)) {
        status = show(command, &trace);
        trace_close(&trace);
    }
    trace_choice_deinit(choice);
    return status;
}

int print_trace(const struct trace *trace, const struct view_options *view,
                void (*print)(const void *context, const struct output *,
                              const struct named_trace *),
                const void *context)
{
    struct named_trace named = name_trace(trace, view->names);
    struct output output;
    int status;

    output_open(&output, &view->output);
    print(context, &output, &named);
    status = output_close(&output);
    warn_of_health(trace);
    named_trace_deinit(&named);
    return status;
}

/* How much of such a function is seen depends on when it was muted, not on the program. */
static void find_muted(const struct trace *traces, struct muted_set *muted)
{
    size_t counts[2];

    for (int side = 0; side < 2; side++) {
        struct muted_set own = {0};

        muted_set_add(&own, &traces[side]);
        muted_set_add(muted, &traces[side]);
        counts[side] = own.count;
        muted_set_deinit(&own);
    }
    if (MIN(counts[0], counts[1]) < muted->count)
        warn("the traces have not muted the same functions, so the cost of their hooks differs; "
             "record both with --mute-from. The %zu muted in either count as part of their callers",
             muted->count);
}

bool input_open_both(struct trace *traces, const char *old, const char *new,
                     const struct trace_choice *choice)
{
    if (!input_open_unfiltered(&traces[0], old, choice, VALUES_UNUSED))
        return false;
    if (input_open_unfiltered(&traces[1], new, choice, VALUES_UNUSED))
        return true;
    trace_close(&traces[0]);
    return false;
}

bool input_choose_pair(struct trace *traces, struct trace_choice *choice)
{
    struct muted_set muted = {0};
    bool is_open[2] = {true, true};

    find_muted(traces, &muted);
    /* Both are measured in the same way. */
    traces[0].timing.compensate &= trace_knows_hook_costs(&traces[1]);
    traces[1].timing.compensate &= trace_knows_hook_costs(&traces[0]);
    if (traces[0].timing.compensate && traces[1].timing.compensate)
        pool_hook_costs(traces);
    for (int side = 0; side < 2 && is_open[0] && is_open[1]; side++)
        is_open[side] = apply_choice(&traces[side], choice, &muted);
    muted_set_deinit(&muted);
    if (is_open[0] && is_open[1] && check_filters(choice))
        return true;
    for (int side = 0; side < 2; side++)
        if (is_open[side])
            trace_close(&traces[side]);
    return false;
}

static void close_last(struct summed_traces *sum)
{
    if (sum->last_indexes)
        trace_close(&sum->last);
    free(sum->last_indexes);
    sum->last_indexes = NULL;
}

bool input_sum(struct summed_traces *sum, struct trace_choice *traces, struct health *health)
{
    struct trace *trace = &sum->last;

    array_for_each(path, &traces->paths) {
        close_last(sum);
        if (!open_one_of_several(trace, *path, traces, VALUES_UNUSED))
            return false;
        sum->last_indexes = catalog_add(&sum->catalog, trace);
        profile_add(&sum->profile, trace, EVERY_RUN, &sum->catalog, sum->last_indexes);
        if (sum->tree)
            call_tree_add(sum->tree, (struct tree_source){trace, .indexes = sum->last_indexes});
        if (sum->visit && !sum->visit(sum, sum->context))
            return false;
        health_add(health, trace);
        health_add_changes(health, trace);
        warn_if_empty(trace, traces);
    }
    return check_filters(traces);
}

void summed_traces_deinit(struct summed_traces *sum)
{
    close_last(sum);
    profile_deinit(&sum->profile);
    catalog_deinit(&sum->catalog);
}
