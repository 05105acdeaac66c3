#include "cmd/heap_diff.h"

#include <math.h>

#include "cmd/input.h"
#include "cmd/view/heap/heap_diff_table.h"
#include "cmd/view/text/notes.h"
#include "utils/base/units.h"

enum { ROWS_IN_SUMMARY = 10 };

static bool can_decide(const struct heap_changes *changes, const struct trace *traces,
                       struct error *error)
{
    const struct run_end *first = &traces[OLD].runs.items[0].end;

    for (enum side side = OLD; side < SIDES; side++) {
        if (!trace_is_complete(&traces[side]))
            return fail(error, "a trace is incomplete; record it again");
        /* A run that crashes early allocates little. */
        array_for_each(run, &traces[side].runs)
            if (run->end.outcome != first->outcome || run->end.code != first->code)
                return fail(error, "the runs did not all end alike; 'ftr info' shows how each did");
    }
    if (changes->lacking)
        return fail(error, "nothing in the new trace matches -F %s; is it renamed?",
                    changes->lacking);
    if (!changes->total.values[OLD][HEAP_ALLOCATIONS] &&
        !changes->total.values[NEW][HEAP_ALLOCATIONS])
        return fail(error, "neither trace has an allocation; widen the range and the filters");
    return true;
}

static enum outcome check_limit(const struct heap_changes *changes, enum heap_measure measure,
                                double limit_percent, bool quiet, texts_t *notes)
{
    number_t old = changes->total.values[OLD][measure], new = changes->total.values[NEW][measure];
    /* Typed as a decimal, the limit may be a little less than was meant. */
    bool fails = 100 * (new - old) > old * limit_percent * (1 + 1e-15L);
    AUTO_FREE char *percent = format_text(" (%+.2Lf%%)", old > 0 ? 100 * (new - old) / old : 0);

    if (fails || !quiet)
        texts_add(notes, "%s: the %s went from %s to %s%s, and the limit is %g%%",
                  fails ? "failed" : "passed", heap_column(&changes->sides[NEW], measure).noun,
                  count_text(roundl(old)).text, count_text(roundl(new)).text,
                  old > 0 ? percent : "", limit_percent);
    return fails ? OUTCOME_FAILED : OUTCOME_PASSED;
}

static enum outcome decide(const struct gate *gate, const struct heap_changes *changes,
                           const struct trace *traces, bool quiet, texts_t *notes)
{
    enum outcome outcome = OUTCOME_NONE;
    struct error refusal;

    if (gate_has_heap_limit(gate) && !can_decide(changes, traces, &refusal)) {
        texts_add(notes, "--fail-over cannot decide: %s", refusal.text);
        return OUTCOME_UNKNOWN;
    }
    for (enum heap_measure measure = 0; measure < HEAP_WEIGHTS; measure++) {
        enum outcome own =
            gate->heap[measure].is_set
                ? check_limit(changes, measure, gate->heap[measure].percent, quiet, notes)
                : OUTCOME_NONE;

        outcome = MAX(outcome, own);
    }
    return outcome;
}

static bool read_heaps(struct heap_diff *diff, struct table_options *options,
                       const struct gate *gate, const struct trace *traces,
                       const enum heap_measure *sort_keys)
{
    enum format format = options->request.format;
    const struct heap_profile *sides = diff->changes.sides;

    if (!check_events(&traces[OLD], &options->traces, BLOCK_HEAP) ||
        !check_events(&traces[NEW], &options->traces, BLOCK_HEAP))
        return false;
    *diff = (struct heap_diff){.most_rows = options->request.most_rows,
                               .with_unchanged = format == FORMAT_CSV || format == FORMAT_JSON};
    if (diff->most_rows == SIZE_MAX && !diff->with_unchanged)
        diff->most_rows = ROWS_IN_SUMMARY;
    heap_changes_init(&diff->changes, traces, &options->traces.filters, options->view.names);
    heap_changes_sort(&diff->changes, sort_keys);
    if (!options->view.quiet)
        add_heap_notes(&diff->notes, &sides[heap_ended_early(&sides[OLD]) ? OLD : NEW]);
    diff->outcome = decide(gate, &diff->changes, traces, options->view.quiet, &diff->notes);
    return true;
}

static bool choose_sort_keys(const struct table_options *options, enum heap_measure *keys,
                             struct error *error)
{
    const struct table_request *request = &options->request;

    if (request->format == FORMAT_HTML)
        return fail(error, "a diff of the heap has no page; use --format=markdown, or export each "
                           "trace");
    if (options->has_policy || request->mode != MODE_SUMS || request->fields.count ||
        request->source || options->group_by.function)
        return fail(error, "a diff of the heap has fixed columns; it takes -s, -n and --all");
    array_for_each(key, &request->sort_keys)
        if (!choose_heap_weight("-s", *key, keys++, error))
            return false;
    *keys = HEAP_WEIGHTS;
    return true;
}

bool heap_diff_read_alone(struct heap_diff *diff, struct table_options *options,
                          const struct gate *gate, const struct trace *traces, bool shows_all)
{
    AUTO_FREE enum heap_measure *keys =
        allocate(options->request.sort_keys.count + 2, sizeof *keys);
    struct error error;

    if (!choose_sort_keys(options, keys, &error)) {
        say("%s", error.text);
        return false;
    }
    /* What is under a limit comes first. */
    for (int measure = HEAP_WEIGHTS - 1; !options->request.sort_keys.count && measure >= 0;
         measure--) {
        if (gate->heap[measure].is_set) {
            keys[0] = measure;
            keys[1] = HEAP_WEIGHTS;
        }
    }
    if (!read_heaps(diff, options, gate, traces, keys))
        return false;
    if (shows_all) {
        diff->with_unchanged = true;
        diff->most_rows = options->request.most_rows;
    }
    if (check_filters(&options->traces))
        return true;
    heap_diff_deinit(diff);
    return false;
}

bool heap_diff_read_too(struct heap_diff *diff, struct table_options *options,
                        const struct gate *gate, const struct trace *traces)
{
    return read_heaps(diff, options, gate, traces, (enum heap_measure[]){HEAP_WEIGHTS});
}

void heap_diff_deinit(struct heap_diff *diff)
{
    heap_changes_deinit(&diff->changes);
    texts_free(&diff->notes);
}

void print_heap_diff(const struct result *result, const struct heap_diff *diff, enum outcome other)
{
    set_gate_outcome(result->document, MAX(diff->outcome, other));
    print_heap_changes(result, &diff->changes, diff->most_rows, diff->with_unchanged);
}

enum outcome report_heap_gate(struct heap_diff *diff, enum outcome other)
{
    say_notes(&diff->notes);
    return MAX(diff->outcome, other);
}
