#include "cmd/view/html/diff_page.h"

#include "cmd/view/diff/diff_summary.h"
#include "cmd/view/diff/diff_table.h"
#include "cmd/view/export/export.h"
#include "cmd/view/html/page.h"
#include "cmd/view/text/notes.h"
#include "utils/base/units.h"

/* Finding a path takes a look at every node. */
enum { MOST_PATHS = 100 };

struct diff {
    const struct judgement *judgement;
    const struct trace *traces;
    const texts_t *warnings;
    texts_t *notes;
    const char *command;
    struct change_trees changes;
    ARRAY(uint32_t) ranked; /* the pairs that have a row, the most important first */
    texts_t paths;          /* of the first of those */
    struct tree_sums *old;  /* for each node of the new tree, which has the old paths too */
    bool is_shortened;
};

/* The verdict is on self time, so "same" would hide that a small function has come or gone. */
static const char *status_of(const struct judgement *judgement, uint32_t index)
{
    const struct function_pair *pair = &judgement->pairs.items[index];
    const struct function_verdict *verdict = &judgement->functions[index];

    if (!side_row(judgement->sides, pair, OLD).function)
        return "new";
    if (!side_row(judgement->sides, pair, NEW).function)
        return "gone";
    if (is_flagged(verdict->self.verdict) || verdict->self.depends_on_hooks ||
        !is_flagged(verdict->calls.verdict))
        return verdict_name(verdict->self.verdict);
    return verdict->calls.estimate > 0 ? "more calls" : "fewer calls";
}

static void add_function(json_t *object, const struct diff *diff, size_t place)
{
    uint32_t index = diff->ranked.items[place];
    const struct function_pair *pair = &diff->judgement->pairs.items[index];
    const struct function_verdict *verdict = &diff->judgement->functions[index];
    AUTO_FREE char *what = describe_change(pair, verdict),
                   *interval = self_change_text(&verdict->self);

    page_name_function(object, pair_function(pair));
    for (int side = OLD; side < SIDES; side++) {
        struct profile_row row = side_row(diff->judgement->sides, pair, side);

        if (row.function)
            page_set_numbers(object, side == OLD ? "old" : "new", &row);
    }
    json_set_text(object, "verdict", verdict_name(verdict->self.verdict));
    json_set_text(object, "what", has_changed(verdict) ? what : "");
    json_set_text(object, "interval", interval);
    json_set_text(object, "status", status_of(diff->judgement, index));
    json_set_value(object, "old_self", VALUE_TIME, verdict->self.old);
    json_set_value(
        object, "total_change", VALUE_TIME,
        judge_total_time(diff->judgement, pair, TOTAL_TIME, (struct call_turnover){0}, 1).estimate);
    json_set_value(object, "change", VALUE_TIME, verdict->self.estimate);
    page_set_text(object, "path", "%s", place < diff->paths.count ? diff->paths.items[place] : "");
}

static void add_heading(struct html_page *page, const struct diff *diff)
{
    const struct judgement *judgement = diff->judgement;
    const struct change *program = &judgement->headline.change;
    AUTO_FREE char *old = trace_title(&diff->traces[OLD]), *new = trace_title(&diff->traces[NEW]);
    AUTO_FREE char *verdict = verdict_text(judgement, true);
    json_t *figures = json_add_list(page->document, "figures");

    json_set_text(page->document, "page", "diff");
    json_set_text(page->document, "verdict", verdict_name(program->verdict));
    json_set_text(page->document, "verdict_text", verdict);
    page_set_text(page->document, "title", same_text(old, new) ? "%s" : "%s → %s", old, new);
    json_object_set_new(page->document, "is_compensated",
                        json_boolean(diff->traces[NEW].timing.compensate));
    page_set_text(page->document, "subtitle", "%s", diff->command);
    page_add_messages(page, "warnings", diff->warnings);
    page_add_messages(page, "notes", diff->notes);
    for (int side = OLD; side < SIDES; side++) {
        const struct run_set *set = &judgement->sides[side];

        json_set_count(page->document, side == OLD ? "old_runs" : "new_runs", set->runs.count);
        page_add_pair(
            figures, side == OLD ? "Old calls per run" : "New calls per run",
            set->sum.lacks_calls ? "" : count_text(set->sum.calls / MAX(set->runs.count, 1)).text);
        page_describe_runs(json_add_list(page->document, side == OLD ? "old_facts" : "facts"),
                           &diff->traces[side]);
    }
}

static void fill(struct html_page *page, void *context)
{
    const struct diff *diff = context;
    size_t count = MIN(diff->ranked.count, page_room(page, PAGE_FUNCTIONS));
    AUTO_FREE uint32_t *places =
        page_places(diff->ranked.items, count, diff->judgement->pairs.count + 1);
    json_t *list = json_add_list(page->document, "functions");

    add_heading(page, diff);
    for (size_t place = 0; place < count; place++)
        add_function(json_add_object(list), diff, place);
    page_set_text(
        page->document, "table_note",
        count < diff->ranked.count ? "%s Left out: the %s that changed least." : "%s",
        "A change is new minus old, per run. Times are those that are judged: without time "
        "pre-empted and the machine's drift. Slower, faster and same are verdicts on self time; "
        "unknown is for too few runs, or a change that the tracer's cost could explain.",
        count_text(diff->ranked.count - count).text);
    page_add_tree(page, "top_down", &diff->changes.trees[NEW], diff->old, NULL, places);
    page_note_shortening(page, diff->is_shortened);
}

static void choose_rows(struct diff *diff)
{
    const struct judgement *judgement = diff->judgement;
    AUTO_FREE uint32_t *ranked = rank_pairs(judgement);

    for (size_t i = 0; i < judgement->pairs.count; i++) {
        const struct function_pair *pair = &judgement->pairs.items[ranked[i]];

        if (side_row(judgement->sides, pair, OLD).function ||
            side_row(judgement->sides, pair, NEW).function)
            array_add(&diff->ranked, ranked[i]);
    }
}

static void find_paths(struct diff *diff)
{
    for (size_t place = 0; place < MIN(diff->ranked.count, MOST_PATHS); place++) {
        uint32_t pair = diff->ranked.items[place];

        if (has_changed(&diff->judgement->functions[pair]))
            array_add(&diff->paths, change_source_text(&diff->changes, pair));
    }
}

static void unite_trees(struct diff *diff)
{
    struct call_tree *old = &diff->changes.trees[OLD], *new = &diff->changes.trees[NEW];
    AUTO_FREE uint32_t *places = NULL;

    for (int side = OLD; side < SIDES; side++)
        diff->is_shortened |=
            shorten_recursion(&diff->changes.trees[side], diff->judgement->pairs.count + 1);
    places = call_tree_graft(new, old);
    diff->old = allocate(new->nodes.count, sizeof *diff->old);
    for (uint32_t index = 0; index < old->nodes.count; index++)
        diff->old[places[index]] = old->nodes.items[index].sums;
}

void write_diff_page(FILE *file, const struct judgement *judgement, const struct trace *traces,
                     const texts_t *warnings, texts_t *notes, const char *command)
{
    struct diff diff = {judgement, traces, warnings, notes, .command = command};
    char *advice = functions_advice(judgement, false);

    for (char *end = advice; end && (end = strchr(end, '\n'));)
        *end = ' ';
    if (advice)
        array_add(notes, advice);
    add_preemption_note(notes, &judgement->sides[NEW].sum);
    add_tracer_note(notes, &judgement->sides[NEW].sum, false);
    choose_rows(&diff);
    change_trees_init(&diff.changes, judgement, traces);
    find_paths(&diff);
    unite_trees(&diff);
    write_page(file, fill, &diff);
    change_trees_deinit(&diff.changes);
    texts_free(&diff.paths);
    array_free(&diff.ranked);
    free(diff.old);
}
