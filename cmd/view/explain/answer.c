/* The sentence that an explanation leads with. */
#include <math.h>

#include "cmd/view/explain/waiting.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/trace/read/changes.h"

/* A call within this of the median needs no explaining. */
#define ORDINARY_EXCESS 0.1
/* A wait with this much of the extra time is the whole answer. */
#define WAIT_SHARE 0.5

enum { PATH_END = 3 };

const struct function *explained_function(const struct explanation *explanation, uint32_t node)
{
    return node ? explanation->catalog->functions
                      .items[explanation->calls->tree.nodes.items[node].function]
                : explanation->function;
}

static void put_callers(FILE *out, const struct explanation *explanation, uint32_t node)
{
    uint32_t parent = explanation->calls->tree.nodes.items[node].parent;

    if (parent)
        fprintf(out, ", under %s", explained_function(explanation, parent)->label);
}

static void put_off_cpu(FILE *out, const struct cause *cause)
{
    bool asleep = cause->sleep_ns > cause->preempted_ns;
    double off_ns = MIN(asleep ? cause->sleep_ns : cause->preempted_ns, cause->excess_ns);

    if (off_ns > cause->excess_ns / 4)
        fprintf(out, "; %s of that %s", brief_duration_text(off_ns).text,
                asleep ? "asleep" : "pre-empted");
}

/* "a > b > c". A long one keeps its start, and its end, where the work was done. */
static void put_path(FILE *out, const struct explanation *explanation, const nodes_t *path)
{
    for (size_t i = 0; i < path->count; i++)
        if (i < PATH_END || i + PATH_END >= path->count || path->count == 2 * PATH_END + 1)
            fprintf(out, "%s%s", i ? " > " : "",
                    explained_function(explanation, path->items[i])->label);
        else if (i == PATH_END)
            fputs(" > ...", out);
}

static void put_most_time(FILE *out, const struct explanation *explanation, uint32_t node)
{
    nodes_t path = {0};

    follow_most_time(explanation->calls, node, &path);
    /* The cause has said how much of its time was off the CPU. */
    if (node && path.count && is_off_cpu(explained_function(explanation, *array_last(&path))->kind))
        path.count--;
    if (path.count) {
        struct tree_sums last = explanation->calls->compared.items[*array_last(&path)];

        fprintf(out, ". Inside it, %s went to ", brief_duration_text(last.total_ns).text);
        put_path(out, explanation, &path);
        if (last.calls > 1 && !explained_function(explanation, *array_last(&path))->lacks_durations)
            fprintf(out, " (%s calls)", count_text(last.calls).text);
    }
    array_free(&path);
}

/* What the call was measured by, if that is not the typical call. */
static void put_peers(FILE *out, const struct explanation *explanation, const struct cause *cause)
{
    uint64_t peers = explanation->calls->peers.items[cause->fork].peers;

    if (cause->kind == CAUSE_EXTRA_CALLEE && !cause->fork)
        fputs(": a typical call does not make that call", out);
    else if (cause->fork)
        fprintf(out, "%s the %s faster call%s that also reach%s %s",
                cause->kind == CAUSE_EXTRA_CALLEE ? ": that call is not usual in"
                                                  : ", compared with",
                count_text(peers).text, plural(peers), peers == 1 ? "es" : "",
                explained_function(explanation, cause->fork)->label);
}

static void put_cause(FILE *out, const struct explanation *explanation, const struct cause *cause)
{
    static const char *const phrases[] = {
        [CAUSE_EXTRA_CALLEE] = "in",         [CAUSE_MORE_CALLS] = "in",
        [CAUSE_OWN_CODE] = "in the code of", [CAUSE_ASLEEP] = "asleep in",
        [CAUSE_PREEMPTED] = "pre-empted in", [CAUSE_SPREAD] = "spread over the callees of",
    };
    const struct slow_calls *calls = explanation->calls;
    uint64_t times = calls->compared.items[cause->node].calls;
    uint64_t usual_times = llround(cause->usual_calls);
    bool is_inside = cause->kind == CAUSE_OWN_CODE || cause->kind == CAUSE_SPREAD;

    fprintf(out, "%s more %s %s", brief_duration_text(cause->excess_ns).text, phrases[cause->kind],
            explained_function(explanation, cause->node)->label);
    if (cause->kind == CAUSE_OWN_CODE)
        fputs(calls->has_muting ? " or of muted functions that it calls" : " itself", out);
    else if (calls->has_muting && (cause->kind == CAUSE_ASLEEP || cause->kind == CAUSE_PREEMPTED))
        fputs(" or in a muted function that it calls", out);
    else if (calls->has_samples && cause->kind == CAUSE_ASLEEP)
        fputs(" or in a function that it calls and that is not timed", out);
    if (explained_function(explanation, cause->node)->lacks_durations &&
        explained_function(explanation, cause->node) != explanation->function)
        fputs(" (by samples)", out);
    put_callers(out, explanation, cause->node);
    if (!explained_function(explanation, cause->node)->lacks_durations &&
        (cause->kind == CAUSE_MORE_CALLS || (is_inside && usual_times && times >= 2 * usual_times)))
        fprintf(out, ": called %s times against %s", count_text(times).text,
                count_text(usual_times).text);
    put_peers(out, explanation, cause);
    if (cause->kind == CAUSE_OWN_CODE &&
        slow_call_lacks_switches(explanation, &calls->slowest.items[explanation->rank]))
        fputs(" (or off the CPU there, which is not shown)", out);
    put_off_cpu(out, cause);
    if (cause->kind == CAUSE_EXTRA_CALLEE || cause->kind == CAUSE_MORE_CALLS)
        put_most_time(out, explanation, cause->node);
}

static void put_waiting(FILE *out, const struct explanation *explanation)
{
    fprintf(out, "%s %s", brief_duration_text(explanation->chain->excess_ns).text,
            explanation->calls->typical_calls ? "more " : "");
    put_wait_chain(out, explanation->chain);
}

static void put_causes(FILE *out, const struct explanation *explanation, bool is_ordinary)
{
    bool is_part = explanation->calls->slowest.items[explanation->rank].before_window_ns;
    const struct wait_chain *chain = is_ordinary ? NULL : explanation->chain;
    bool has_cause = !is_ordinary && explanation->cause.kind != CAUSE_NONE;

    if (chain || has_cause)
        fputs(is_part ? ". That part has " : "; ", out);
    if (chain &&
        (!has_cause || chain->excess_ns >= WAIT_SHARE * excess_total_ns(explanation->calls, 0))) {
        put_waiting(out, explanation);
        return;
    }
    if (has_cause)
        put_cause(out, explanation, &explanation->cause);
    else if (is_part)
        put_most_time(out, explanation, 0);
    if (explanation->other_cause.kind != CAUSE_NONE) {
        fputs(". Apart from pre-emption, ", out);
        put_cause(out, explanation, &explanation->other_cause);
    }
    if (chain) {
        fputs(". The call spent ", out);
        put_waiting(out, explanation);
    } else if (has_cause) {
        put_lock_advice(out, explanation);
    }
}

/* The calls after its muting are not there, so this comes before anything is said of the others. */
static void put_muting(FILE *out, const struct explanation *explanation)
{
    const struct slow_call *slow = &explanation->calls->slowest.items[explanation->rank];

    fputs("it was muted, so only its first calls were timed", out);
    for (size_t i = 0; i < slow->caller_count; i++) {
        const struct function *caller = explanation->catalog->functions.items[slow->callers[i]];

        if (!caller->muted && !caller->lacks_durations) {
            fprintf(out, ", and a later slow one is part of a caller such as %s", caller->label);
            break;
        }
    }
    fputs(". Before that, ", out);
}

static void put_dropped(FILE *out, const struct trace *trace)
{
    array_for_each(run, &trace->runs) {
        const struct fact_entry *fact = trace_fact(trace, run, DROPPED_TOPIC, NULL);
        AUTO_FREE char *text = fact ? printable_text(fact->text) : NULL;

        if (fact && trace->runs.count > 1)
            fprintf(out, ". In run %zu, %s", run - trace->runs.items + 1, text);
        else if (fact)
            fprintf(out, ". %s", text);
    }
}

/* Such a call did not hang, and need not have been slow. */
static void put_cut(FILE *out, const struct trace *trace, const struct slow_call *slow)
{
    const struct run *run = &trace->runs.items[trace->threads.items[slow->call.thread].run];

    if (!slow->finished && run_changes_at(trace, run, slow->call.end_ns))
        fputs(". It was still open at a change by 'ftr control', so its end is not in the trace",
              out);
}

const char *left_out_reason(const struct slow_calls *calls)
{
    return calls->left_out_is_inherited
               ? "it started before its ring's window, its rotated file or its process. A larger "
                 "--ring or --rotate would hold all of it"
               : "it started before the range. Start -r earlier to see it";
}

/* Its place among the slowest calls of its group, from 0. */
static size_t rank_in_group(const struct explanation *explanation)
{
    size_t rank = 0;

    for (size_t i = 0; i < explanation->rank; i++)
        rank += is_in_group(explanation->calls, &explanation->calls->slowest.items[i].values);
    return rank;
}

static void put_group(FILE *out, const struct slow_calls *calls)
{
    AUTO_FREE char *name = printable_text(calls->group_by->text);
    AUTO_FREE char *value = printable_text(calls->group);

    fprintf(out, " with %s%s%s%s", *value ? "" : "no ", name, *value ? "=" : "", value);
}

char *answer_text(const struct explanation *explanation)
{
    const struct slow_calls *calls = explanation->calls;
    const struct slow_call *slow = &calls->slowest.items[explanation->rank];
    uint64_t median_ns = stats_percentile_ns(&calls->stats, 50);
    bool is_ordinary =
        calls->stats.calls > 1 && slow->call.total_ns <= (1 + ORDINARY_EXCESS) * median_ns;
    struct printout sentence;
    FILE *out = printout_start(&sentence);
    const struct run *run;

    fprintf(out, "%s: ", explanation->function->label);
    if (explanation->function->muted || explanation->function->lacks_durations)
        put_muting(out, explanation);
    if (calls->stats.calls == 1)
        fputs("its only", out);
    else if (rank_in_group(explanation))
        fprintf(out, "number %zu by time of %s", rank_in_group(explanation) + 1,
                count_text(calls->stats.calls).text);
    else
        fprintf(out, "the slowest of %s", count_text(calls->stats.calls).text);
    fprintf(out, "%s call%s", calls->is_recursive ? " outermost" : "", plural(calls->stats.calls));
    if (calls->group)
        put_group(out, calls);
    fprintf(out, " took %s%s", slow->finished ? "" : "at least ",
            brief_duration_text(slow->call.total_ns).text);
    if (calls->stats.calls == 1)
        fputs(", so there is none to compare it with", out);
    else
        fprintf(out, " against a median of %s", brief_duration_text(median_ns).text);
    if (is_ordinary)
        fputs(", which is not unusual", out);
    if (slow->before_window_ns)
        fprintf(out, ". The --ring held only %s of it, up to its end",
                brief_duration_text(calls->compared.items[0].total_ns).text);
    put_causes(out, explanation, is_ordinary);
    if (calls->left_out_ns > calls->slowest.items[0].call.total_ns)
        fprintf(out, ". A longer call, of at least %s, is left out: %s",
                brief_duration_text(calls->left_out_ns).text, left_out_reason(calls));
    put_cut(out, calls->trace, slow);
    if (calls->stats.calls > 1 && trace_mixing_change(calls->trace, &run))
        fputs(". The filters were replaced during the run, so a difference in what the calls "
              "contain may be theirs",
              out);
    put_dropped(out, calls->trace);
    fputc('.', out);
    return printout_finish(&sentence);
}
