/* The sentence that an explanation leads with. */
#include <math.h>

#include "cmd/view/explanation.h"
#include "utils/base/units.h"

/* A call within this of the median needs no explaining. */
#define ORDINARY_EXCESS 0.1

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

static void put_cause(FILE *out, const struct explanation *explanation, const struct cause *cause)
{
    static const char *const phrases[] = {
        [CAUSE_EXTRA_CALLEE] = "in",         [CAUSE_MORE_CALLS] = "in",
        [CAUSE_OWN_CODE] = "in the code of", [CAUSE_ASLEEP] = "asleep in",
        [CAUSE_PREEMPTED] = "pre-empted in", [CAUSE_SPREAD] = "spread over the callees of",
    };
    const struct slow_calls *calls = explanation->calls;
    uint64_t times = calls->compared.items[cause->node].calls;
    uint64_t usual_times =
        llround(typical_part(calls, calls->tree.nodes.items[cause->node].sums.calls));
    bool is_inside = cause->kind == CAUSE_OWN_CODE || cause->kind == CAUSE_SPREAD;
    const struct run *run =
        &calls->trace->runs.items
             [calls->trace->threads.items[calls->slowest.items[explanation->rank].call.thread].run];

    fprintf(out, "%s more %s %s%s", brief_duration_text(cause->excess_ns).text,
            phrases[cause->kind], explained_function(explanation, cause->node)->label,
            cause->kind == CAUSE_OWN_CODE ? " itself" : "");
    put_callers(out, explanation, cause->node);
    if (cause->kind == CAUSE_EXTRA_CALLEE)
        fputs(": a typical call does not make that call", out);
    if (cause->kind == CAUSE_MORE_CALLS || (is_inside && usual_times && times >= 2 * usual_times))
        fprintf(out, ": called %s times against %s", count_text(times).text,
                count_text(usual_times).text);
    if (cause->kind == CAUSE_OWN_CODE && run_lacks_switches(calls->trace, run))
        fputs(" (or off the CPU there, which is not shown)", out);
    put_off_cpu(out, cause);
}

const char *left_out_reason(const struct slow_calls *calls)
{
    return calls->left_out_is_inherited
               ? "it started before its ring's window, its rotated file or its process. A larger "
                 "--ring or --rotate would hold all of it"
               : "it started before the range. Start -r earlier to see it";
}

char *answer_text(const struct explanation *explanation)
{
    const struct slow_calls *calls = explanation->calls;
    const struct slow_call *slow = &calls->slowest.items[explanation->rank];
    uint64_t median_ns = stats_percentile_ns(&calls->stats, 50);
    struct printout sentence;
    FILE *out = printout_start(&sentence);

    fprintf(out, "%s: ", explanation->function->label);
    if (calls->stats.calls == 1)
        fputs("its only", out);
    else if (explanation->rank)
        fprintf(out, "number %zu by time of %s", explanation->rank + 1,
                count_text(calls->stats.calls).text);
    else
        fprintf(out, "the slowest of %s", count_text(calls->stats.calls).text);
    fprintf(out, "%s call%s took %s%s", calls->is_recursive ? " outermost" : "",
            plural(calls->stats.calls), slow->finished ? "" : "at least ",
            brief_duration_text(slow->call.total_ns).text);
    if (calls->stats.calls == 1)
        fputs(", so there is none to compare it with", out);
    else
        fprintf(out, " against a median of %s", brief_duration_text(median_ns).text);
    if (calls->stats.calls > 1 && slow->call.total_ns <= (1 + ORDINARY_EXCESS) * median_ns) {
        fputs(", which is not unusual", out);
    } else if (explanation->cause.kind != CAUSE_NONE) {
        fputs("; ", out);
        put_cause(out, explanation, &explanation->cause);
    }
    if (explanation->other_cause.kind != CAUSE_NONE) {
        fputs(". Apart from pre-emption, ", out);
        put_cause(out, explanation, &explanation->other_cause);
    }
    if (calls->left_out_ns > calls->slowest.items[0].call.total_ns)
        fprintf(out, ". A longer call, of at least %s, is left out: %s",
                brief_duration_text(calls->left_out_ns).text, left_out_reason(calls));
    fputc('.', out);
    return printout_finish(&sentence);
}
