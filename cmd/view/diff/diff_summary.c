#include "cmd/view/diff/diff_summary.h"

#include <math.h>

#include "cmd/view/diff/diff_advice.h"
#include "cmd/view/table/writers.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* Of a change in self time, so much must be due to the calls, or to each call, to be named. */
#define NOTABLE_PART 0.25

/* An interval that reaches this far, in percent, does not show that nothing has changed. */
#define WIDE_INTERVAL 10

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"unknown", "same", "slower", "faster"};

    return names[verdict];
}

const char *measure_name(enum measure measure)
{
    return measure == CALLS ? "calls" : measure == CPU_TIME ? "CPU time" : "time";
}

char *change_text(const struct change *change)
{
    double percent = change_percent(change, change->estimate);

    if (isinf(percent))
        return copy_text("up from nothing");
    if (change->low == change->high)
        return format_text("%+.1f%%", percent);
    return format_text("%+.1f%% (%+.1f%% to %+.1f%%)", percent, low_percent(change),
                       high_percent(change));
}

static struct number_text time_text(double ns)
{
    return brief_duration_text(MIN(MAX(ns, 0), MAX_TIME_NS));
}

static struct number_text calls_text(double calls)
{
    return count_text(llround(MIN(MAX(calls, 0), MAX_TIME_NS)));
}

static void print_how_to_know(const struct output *output, bool markdown)
{
    fprintf(output->file,
            "For a verdict on time, record at least %d runs a side, in turn:\n%s"
            "    for i in 1 2 3 4 5; do\n"
            "        ftr record --append -d old.data ./old-app\n"
            "        ftr record --append -d new.data ./new-app\n"
            "    done\n",
            FEWEST_RUNS, markdown ? "\n" : "");
}

static bool is_wide(const struct change *change)
{
    return MAX(high_percent(change), -low_percent(change)) >= WIDE_INTERVAL;
}

/* The same, without the part of the interval that is due to hooks which both sides have. */
static bool is_vague(const struct change *change)
{
    double error = MAX(change->tracer_error.below, change->tracer_error.above);

    return change_percent(change, fabs(change->estimate) + change->noise + error) >= WIDE_INTERVAL;
}

static const char *lead_of(const struct headline *headline)
{
    static const char *const times[] = {"Verdict unknown", "Same, within noise", "Slower",
                                        "Faster"};
    static const char *const calls[] = {"Verdict unknown", "As many calls", "More calls",
                                        "Fewer calls"};

    if (headline->change.verdict == VERDICT_SAME && is_vague(&headline->change))
        return "No change shown";
    return (headline->measure == CALLS ? calls : times)[headline->change.verdict];
}

/* "+5.5% (+2.4% to +8.6%), 195 ms -> 206 ms". */
static void print_amounts(FILE *file, const struct change *change, enum measure measure)
{
    struct number_text (*text_of)(double) = measure == CALLS ? calls_text : time_text;
    AUTO_FREE char *amount = change_text(change);

    fprintf(file, "%s, %s -> %s", amount, text_of(change->old).text,
            text_of(change->old + change->estimate).text);
}

static bool is_of_elapsed_time(const struct headline *headline)
{
    return !headline->pair && headline->measure == TOTAL_TIME;
}

static void print_headline(const struct output *output, const struct judgement *judgement,
                           bool markdown)
{
    static const enum style styles[] = {STYLE_BOLD, STYLE_BOLD, STYLE_RED, STYLE_GREEN};
    static const char *const endings[] = {"", " The gate passes.", " The gate cannot decide.",
                                          " The gate fails."};
    const struct headline *headline = &judgement->headline;
    enum style style = styles[headline->change.verdict];
    size_t olds = judgement->sides[OLD].runs.count, news = judgement->sides[NEW].runs.count;
    bool may_be_noise = !judgement->has_enough_runs && headline->measure != CALLS;

    fprintf(output->file, "%s%s%s: ", markdown ? "**" : style_on(output, style), lead_of(headline),
            markdown ? "**" : style_off(output, style));
    if (headline->pair) {
        AUTO_FREE char *name =
            (markdown ? code_span : copy_text)(pair_function(headline->pair)->label);

        fprintf(output->file, "the %s of %s, ", measure_name(headline->measure), name);
    } else if (headline->measure == CPU_TIME) {
        fputs("CPU time ", output->file);
    }
    print_amounts(output->file, &headline->change, headline->measure);
    fprintf(output->file, ", from %zu old and %zu new run%s%s.%s\n", olds, news, plural(news),
            may_be_noise ? ", which may be noise" : "", endings[headline->gate]);
}

static void print_other_time(FILE *file, const char *title, const struct change *change)
{
    fprintf(file, "%s: ", title);
    print_amounts(file, change, TOTAL_TIME);
    fprintf(file, "; verdict: %s.\n", verdict_name(change->verdict));
}

/* Says why the headline is not sharper. */
static void print_doubts(FILE *file, const struct judgement *judgement, bool markdown)
{
    AUTO_FREE char *advice = recording_advice(judgement, markdown);
    const struct change *change = &judgement->headline.change;
    bool is_same = change->verdict == VERDICT_SAME;

    if (change->depends_on_hooks)
        fprintf(file,
                "The tracer's own cost is not known well enough to tell, with %s -> %s traced "
                "calls a run.\n%s\n",
                calls_text(judgement->program_calls.old).text,
                calls_text(judgement->program_calls.old + judgement->program_calls.estimate).text,
                advice);
    else if (!is_same && (change->verdict != VERDICT_UNKNOWN ||
                          change_percent(change, change->noise) < WIDE_INTERVAL))
        return;
    else if (change_percent(change, fabs(change->estimate) + change->noise) >= WIDE_INTERVAL)
        fputs("The runs vary too much to rule out a large change: record more of them, or on a "
              "quieter machine.\n",
              file);
    else if (is_wide(change))
        fprintf(file, "The tracer's own cost widens the range.\n%s\n", advice);
}

void print_verdict(const struct output *output, enum format format,
                   const struct judgement *judgement, bool with_advice)
{
    const struct headline *headline = &judgement->headline;
    bool markdown = format == FORMAT_MARKDOWN;

    print_headline(output, judgement, markdown);
    if (judgement->is_mixed) {
        fputs("The filters were replaced during a run, which would pass for a change in the "
              "program.\n",
              output->file);
        return;
    }
    print_doubts(output->file, judgement, markdown);
    if (!is_of_elapsed_time(headline))
        print_other_time(output->file, "The program's time", &judgement->program);
    if ((headline->pair || headline->measure != CPU_TIME) && judgement->has_cpu_time &&
        judgement->has_enough_runs &&
        (judgement->sides[OLD].has_threads || judgement->sides[NEW].has_threads))
        print_other_time(output->file, "CPU time over all threads", &judgement->program_cpu);
    if (!judgement->has_enough_runs && with_advice)
        print_how_to_know(output, markdown);
    else if (fabs(judgement->drift_percent) >= 1)
        fprintf(output->file,
                "The new runs were also %.1f%% %s across the board. The machine varies that much "
                "from run to run, so it is left out.\n",
                fabs(judgement->drift_percent), judgement->drift_percent > 0 ? "slower" : "faster");
    if (judgement->has_enough_runs && !judgement->in_turn)
        fputs("One side was recorded after the other, which can hide a change in the machine's "
              "drift: run them in turn, with 'ftr record --append'.\n",
              output->file);
}

char *verdict_text(const struct judgement *judgement, bool with_advice)
{
    struct printout printout;

    printout_start(&printout);
    print_verdict(&printout.output, FORMAT_TEXT, judgement, with_advice);
    return printout_finish(&printout);
}

/* The part of the change in self time that the change in calls would make by itself. */
static double part_due_to_calls(const struct function_verdict *verdict)
{
    if (!is_flagged(verdict->calls.verdict))
        return 0;
    if (!is_flagged(verdict->self.verdict) || verdict->calls.old == 0)
        return 1;
    return verdict->calls.estimate / verdict->calls.old * verdict->self.old /
           verdict->self.estimate;
}

char *describe_change(const struct function_pair *pair, const struct function_verdict *verdict)
{
    const char *often = verdict->calls.estimate > 0 ? "called more often" : "called less often";
    const char *each = verdict->self.estimate > 0 ? "slower per call" : "faster per call";
    double part = part_due_to_calls(verdict);

    if (is_off_cpu(pair_function(pair)->kind) && verdict->self.depends_on_hooks)
        return copy_text("may be waiting for the hooks of other threads");
    if (is_off_cpu(pair_function(pair)->kind))
        return copy_text(verdict->self.estimate > 0 ? "asleep for longer" : "asleep for less long");
    if (verdict->calls.old == 0 && verdict->self.old == 0)
        return copy_text("new");
    if (verdict->calls.old > 0 && verdict->calls.estimate == -verdict->calls.old)
        return copy_text("gone");
    if (verdict->self.depends_on_hooks && !is_flagged(verdict->calls.verdict))
        return copy_text(is_estimated(pair) ? "has a different share of the tracer's cost"
                                            : "makes a different number of calls");
    if (part > 1 - NOTABLE_PART)
        return copy_text(often);
    return fabs(part) < NOTABLE_PART ? copy_text(each) : format_text("%s, and %s", often, each);
}

/* "main > parse". */
static char *change_path_text(const struct change_trees *trees, size_t pair, double *share)
{
    const struct judgement *judgement = trees->judgement;
    struct change_path path =
        find_change_path(trees, pair, part_due_to_calls(&judgement->functions[pair]) > 0.5);
    const char *labels[LONGEST_CHANGE_PATH];

    for (size_t i = 0; i < path.count; i++)
        labels[i] = pair_function(&judgement->pairs.items[path.callers[i]])->label;
    *share = path.share;
    return caller_chain_text(labels, path.count, path.is_whole);
}

char *change_source_text(const struct change_trees *trees, size_t pair)
{
    double share;
    AUTO_FREE char *path = change_path_text(trees, pair, &share);

    return *path ? format_text("%.0f%% of it under %s", 100 * share, path) : copy_text("");
}

char *self_change_text(const struct change *self)
{
    AUTO_FREE char *times = format_text("%s -> %s", time_text(self->old).text,
                                        time_text(self->old + self->estimate).text);
    AUTO_FREE char *amount = change_text(self);

    if (self->depends_on_hooks)
        return format_text("%s, unknown: within the tracer's error", times);
    if (self->old <= 0 || self->old + self->estimate <= 0)
        return copy_text(times);
    /* A small function's interval can be thousands of percent wide, and says no more than this. */
    if (self->verdict == VERDICT_SAME && high_percent(self) - low_percent(self) > 100)
        return format_text("%s, within noise", times);
    return format_text("%s, %s%s", times, amount,
                       self->verdict == VERDICT_SAME ? ", within noise" : "");
}

static char *call_counts_text(const struct change *calls)
{
    if (!is_flagged(calls->verdict))
        return copy_text(calls->old ? calls_text(calls->old).text : "");
    return format_text("%s -> %s", calls_text(calls->old).text,
                       calls_text(calls->old + calls->estimate).text);
}

/* Markdown has a table, whose rows would be too wide for a terminal. */
static void print_change(struct table *table, const struct change_trees *trees, size_t index)
{
    const struct function_pair *pair = &trees->judgement->pairs.items[index];
    const struct function_verdict *verdict = &trees->judgement->functions[index];
    const char *label = pair_function(pair)->label;
    const struct output *output = table->output;
    AUTO_FREE char *what = describe_change(pair, verdict), *self = self_change_text(&verdict->self);
    AUTO_FREE char *calls = call_counts_text(&verdict->calls), *path = NULL;

    if (table->format == FORMAT_MARKDOWN) {
        path = change_path_text(trees, index, &(double){0});
        table_add_text(table, label);
        table_add_words(table, what);
        table_add_words(table, self);
        table_add_words(table, calls);
        table_add_text(table, path);
        return;
    }
    path = change_source_text(trees, index);
    fprintf(output->file, "  %s%s%s: %s\n      self %s%s%s\n", style_on(output, STYLE_BOLD), label,
            style_off(output, STYLE_BOLD), what, self, *calls ? "; calls " : "", calls);
    if (*path)
        fprintf(output->file, "      %s\n", path);
}

static void list_changes(const struct output *output, enum format format,
                         const struct judgement *judgement, const struct trace *traces,
                         size_t count)
{
    static const char *const titles[] = {"Function", "What", "Self time", "Calls", "Mostly under"};
    AUTO_FREE uint32_t *ranked = rank_pairs(judgement);
    struct table table = {.format = format, .output = output};
    struct change_trees trees;

    change_trees_init(&trees, judgement, traces);
    putc('\n', output->file);
    for (size_t i = 0; format == FORMAT_MARKDOWN && i < COUNT_OF(titles); i++)
        table_add_column(&table, titles[i], NULL, VALUE_TEXT, 0);
    for (size_t i = 0; i < count; i++)
        print_change(&table, &trees, ranked[i]);
    table_finish(&table);
    change_trees_deinit(&trees);
}

char *functions_advice(const struct judgement *judgement, bool markdown)
{
    AUTO_FREE char *advice = NULL;

    if (!needs_advice(judgement) || judgement->headline.change.depends_on_hooks)
        return NULL;
    advice = recording_advice(judgement, markdown);
    return format_text("The tracer's own cost leaves some functions' verdicts unknown.\n%s",
                       advice);
}

void print_changes(const struct output *output, enum format format,
                   const struct judgement *judgement, const struct trace *traces, size_t most)
{
    AUTO_FREE char *advice = functions_advice(judgement, format == FORMAT_MARKDOWN);
    size_t changed = 0, others;

    for (size_t i = 0; i < judgement->pairs.count; i++)
        changed += has_changed(&judgement->functions[i]);
    others = judgement->pairs.count - changed;
    if (MIN(changed, most))
        list_changes(output, format, judgement, traces, MIN(changed, most));
    putc('\n', output->file);
    if (advice)
        fprintf(output->file, "%s\n", advice);
    if (changed > most)
        fprintf(output->file, "%s more changed, by less. ", count_text(changed - most).text);
    fprintf(output->file, "%s function%s %s; --all shows every one.\n", count_text(others).text,
            plural(others),
            judgement->has_enough_runs ? "did not change beyond noise"
                                       : "kept the same number of calls, to 1%");
}
