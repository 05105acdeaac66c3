/* A function's slowest calls, and why one of them was slow. */
#include "cmd/view/explain/explanation.h"
#include "cmd/view/tui/pages.h"
#include "utils/base/units.h"

enum { LISTED_CALLS = 100, LISTED_IN_EXPLANATION = 5 };

struct slowest_page {
    struct page page;
    enum side side;
    uint32_t function;
    struct slow_calls calls;
    bool shows_preemption;
};

static const struct slowest_page *slowest_of(const struct page *page)
{
    return (const struct slowest_page *)page;
}

static void find_calls(struct slow_calls *calls, const struct subject *subject, enum side which,
                       uint32_t function, size_t most)
{
    const struct subject_side *side = &subject->sides[which];
    bool *chosen = allocate(side->named.catalog.functions.count, sizeof *chosen);

    for (size_t i = 0; i < side->trace->functions.count; i++)
        chosen[side->named.indexes[i]] |= side->pair_in_trace[i] == function;
    *calls = (struct slow_calls){
        .trace = &side->for_calls, .indexes = side->named.indexes, .chosen = chosen};
    slow_calls_find(calls, most);
}

static void forget_calls(struct slow_calls *calls)
{
    free((bool *)calls->chosen);
    slow_calls_deinit(calls);
}

static const char *side_words(const struct subject *subject, enum side side)
{
    return !subject_is_diff(subject) ? "" : side == OLD ? " in the old trace" : " in the new trace";
}

static struct reaction no_calls(const struct subject *subject, enum side side, uint32_t function)
{
    if (subject_lacks_durations(subject, function))
        return (struct reaction){
            .message = format_text("No call of %s was timed: its time is from samples",
                                   subject_function(subject, function)->label)};
    return (struct reaction){
        .message = format_text("No call of %s starts%s", subject_function(subject, function)->label,
                               subject_is_diff(subject) ? side_words(subject, side)
                                                        : " in this part of the trace")};
}

struct reaction open_explanation(struct subject *subject, enum side which, uint32_t function,
                                 size_t rank)
{
    const struct subject_side *side = &subject->sides[which];
    struct slow_calls calls;
    struct explanation explanation;
    struct printout printout;

    find_calls(&calls, subject, which, function, MAX(rank + 1, LISTED_IN_EXPLANATION));
    if (rank >= calls.slowest.count) {
        forget_calls(&calls);
        return no_calls(subject, which, function);
    }
    explanation = explain_call(&calls, &side->named.catalog, rank, LISTED_IN_EXPLANATION);
    printout_start(&printout);
    print_explanation(&printout.output, FORMAT_TEXT, &explanation, (struct completeness){0});
    forget_calls(&calls);
    return (struct reaction){
        .opens =
            text_page(subject,
                      format_text("Why call %zu of %s was slow%s%s", rank + 1,
                                  subject_function(subject, function)->label,
                                  side_words(subject, which), subject_clock_note(subject, which)),
                      printout_finish(&printout))};
}

static void add_headings(struct page *page, struct table *table)
{
    table_add_column(table, "Call", NULL, VALUE_ID, 0);
    table_add_column(table, "Total", NULL, VALUE_TIME, 0);
    table_add_column(table, "Self", NULL, VALUE_TIME, 0);
    if (slowest_of(page)->shows_preemption)
        table_add_column(table, "Pre-empted", NULL, VALUE_TIME, 0);
    if (slowest_of(page)->calls.trace->runs.count > 1)
        table_add_column(table, "Run", NULL, VALUE_ID, 0);
    table_add_column(table, "TID", NULL, VALUE_ID, 0);
    table_add_column(table, "Started at", NULL, VALUE_TIME, 0);
}

static void add_cells(const struct page *page, uint32_t rank, struct table *table)
{
    const struct trace *trace = slowest_of(page)->calls.trace;
    const struct whole_call *call = &slowest_of(page)->calls.slowest.items[rank].call;
    const struct trace_thread *thread = &trace->threads.items[call->thread];
    uint64_t run_start_ns = trace->runs.items[thread->run].start.start_ns;

    table_add_number(table, rank + 1);
    table_add_number(table, call->total_ns);
    table_add_number(table, call->self_ns);
    if (slowest_of(page)->shows_preemption)
        table_add_number(table, slowest_of(page)->calls.slowest.items[rank].preempted_ns);
    if (trace->runs.count > 1)
        table_add_number(table, thread->run + 1);
    table_add_number(table, thread->entry.tid);
    table_add_number(
        table, slow_call_start_ns(&slowest_of(page)->calls.slowest.items[rank], run_start_ns));
}

static char *callers_of(const struct page *page, uint32_t rank)
{
    const struct slowest_page *slowest = slowest_of(page);
    const struct slow_call *slow = &slowest->calls.slowest.items[rank];
    const struct catalog *catalog = &page->subject->sides[slowest->side].named.catalog;
    struct printout printout;

    printout_start(&printout);
    fputs(slow->finished ? "" : "(unfinished) ", printout.output.file);
    for (size_t i = 0; i < slow->caller_count; i++)
        fprintf(printout.output.file, "%s%s", i ? " < " : "",
                catalog->functions.items[slow->callers[i]]->label);
    fputs(slow->caller_count < slow->depth ? " < ..." : "", printout.output.file);
    return printout_finish(&printout);
}

static uint32_t function_of(const struct page *page, uint32_t rank)
{
    (void)rank;
    return slowest_of(page)->function;
}

static struct reaction react(struct page *page, int key)
{
    const struct slowest_page *slowest = slowest_of(page);
    uint32_t rank = page_selected(page)->item;
    const struct whole_call *call = &slowest->calls.slowest.items[rank].call;

    if (key == 'x')
        return open_explanation(page->subject, slowest->side, slowest->function, rank);
    if (key != PRESS_ENTER && key != 'r')
        return (struct reaction){0};
    return open_replay(page->subject, slowest->side,
                       &(struct call_place){call->thread, call->function, ANY_DEPTH, call->start_ns,
                                            call->end_ns, call->migrated});
}

static void deinit(struct page *page)
{
    forget_calls(&((struct slowest_page *)page)->calls);
}

struct reaction open_slowest_calls(struct subject *subject, enum side side, uint32_t function)
{
    static const struct page_kind kind = {
        "Enter replay  x why it was slow  Esc back  e edit",
        add_headings,
        add_cells,
        callers_of,
        .function = function_of,
        .react = react,
        .deinit = deinit,
    };
    struct slowest_page *slowest = page_create(
        sizeof *slowest, &kind, subject,
        format_text("Slowest calls of %s%s%s", subject_function(subject, function)->label,
                    side_words(subject, side), subject_clock_note(subject, side)));
    const struct function_stats *stats = &slowest->calls.stats;
    struct page *page = &slowest->page;
    bool is_partial = subject_lacks_durations(subject, function);

    slowest->side = side;
    slowest->function = function;
    find_calls(&slowest->calls, subject, side, function, LISTED_CALLS);
    if (!stats->calls) {
        page_destroy(page);
        return no_calls(subject, side, function);
    }
    page->name_heading = "Callers, innermost first";
    page->key_column = 1;
    page->is_of_single_calls = page->cuts_name_ends = true;
    page->note = format_text(
        "%s %s%scall%s; the median takes %s.%s", count_text(stats->calls).text,
        is_partial ? "timed " : "", slowest->calls.is_recursive ? "outermost " : "",
        plural(stats->calls), brief_duration_text(stats_percentile_ns(stats, 50)).text,
        is_partial ? " Its other calls were not timed; to time them, record with -T FUNC@trace."
                   : "");
    for (size_t rank = 0; rank < slowest->calls.slowest.count; rank++) {
        page_add_line(page, rank, 0, 0);
        slowest->shows_preemption |= slowest->calls.slowest.items[rank].preempted_ns > 0;
    }
    page_refresh(page);
    return (struct reaction){.opens = page};
}
