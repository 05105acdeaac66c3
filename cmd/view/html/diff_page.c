#include "cmd/view/html/diff_page.h"

#include "cmd/view/diff_summary.h"
#include "cmd/view/export/export.h"
#include "cmd/view/html/page.h"
#include "utils/base/units.h"

/* Finding a path takes a look at every node. */
enum { MOST_PATHS = 100 };

struct diff {
    const struct judgement *judgement;
    struct trace *traces;
    const texts_t *warnings;
    const char *command;
    struct call_tree trees[SIDES];
    ARRAY(uint32_t) ranked; /* the pairs that have a row, the most important first */
    texts_t paths;          /* of the first of those */
    struct tree_sums *old;  /* for each node of the new tree, which has the old paths too */
    bool is_shortened;
};

static struct row row_of(const struct judgement *judgement, uint32_t pair, enum side side)
{
    const struct function *function = judgement->pairs.items[pair].sides[side];
    const struct profile *profile = &judgement->sides[side].sum;

    if (!function || stats_is_empty(&profile->functions.items[function->index]))
        return (struct row){0};
    return (struct row){profile, function, &profile->functions.items[function->index],
                        .per_run = true};
}

static bool has_changed(const struct function_verdict *verdict)
{
    return is_flagged(verdict->self.verdict) || is_flagged(verdict->calls.verdict);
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
        struct row row = row_of(diff->judgement, index, side);

        if (row.function)
            page_set_numbers(object, side == OLD ? "old" : "new", &row);
    }
    json_set_text(object, "verdict", verdict_name(verdict->self.verdict));
    json_set_text(object, "what", has_changed(verdict) ? what : "");
    json_set_text(object, "interval", interval);
    json_set_value(object, "change", VALUE_TIME, verdict->self.estimate);
    page_set_text(object, "path", "%s", place < diff->paths.count ? diff->paths.items[place] : "");
}

static void add_heading(struct page *page, const struct diff *diff)
{
    const struct judgement *judgement = diff->judgement;
    const struct change *program = &judgement->program;
    AUTO_FREE char *old = trace_title(&diff->traces[OLD]), *new = trace_title(&diff->traces[NEW]);
    AUTO_FREE char *verdict = NULL;
    json_t *figures = json_add_list(page->document, "figures");
    size_t size;
    struct output words = {.file = allocated(open_memstream(&verdict, &size))};

    print_verdict(&words, FORMAT_TEXT, judgement, true);
    fclose(words.file);
    json_set_text(page->document, "page", "diff");
    json_set_text(page->document, "verdict", verdict_name(program->verdict));
    json_set_text(page->document, "verdict_text", verdict);
    page_set_text(page->document, "title", same_text(old, new) ? "%s" : "%s → %s", old, new);
    page_set_text(page->document, "subtitle", "%s", diff->command);
    page_add_warnings(page, diff->warnings);
    for (int side = OLD; side < SIDES; side++) {
        const struct run_set *set = &judgement->sides[side];

        json_set_count(page->document, side == OLD ? "old_runs" : "new_runs", set->runs.count);
        page_add_pair(figures, side == OLD ? "Old calls a run" : "New calls a run",
                      count_text(set->sum.calls / MAX(set->runs.count, 1)).text);
        page_describe_runs(json_add_list(page->document, side == OLD ? "old_facts" : "facts"),
                           &diff->traces[side]);
    }
}

static void fill(struct page *page, void *context)
{
    const struct diff *diff = context;
    size_t count = MIN(diff->ranked.count, page_room(page, PAGE_FUNCTIONS));
    AUTO_FREE uint32_t *places =
        page_places(diff->ranked.items, count, diff->judgement->pairs.count + 1);
    json_t *list = json_add_list(page->document, "functions");

    add_heading(page, diff);
    for (size_t place = 0; place < count; place++)
        add_function(json_add_object(list), diff, place);
    page_set_text(page->document, "table_note",
                  count < diff->ranked.count ? "%s Left out: the %s that changed least." : "%s",
                  "A change is new minus old, per run and as measured. The verdict is on self "
                  "time, and allows for noise and for the machine's drift.",
                  count_text(diff->ranked.count - count).text);
    page_add_tree(page, "top_down", &diff->trees[NEW], diff->old, places);
    page_note_shortening(page, diff->is_shortened);
}

static int compare_pairs(const void *left, const void *right, void *verdicts)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct function_verdict *all = verdicts;
    int order = COMPARE(has_changed(&all[b]), has_changed(&all[a]));

    if (!order)
        order = compare_importance(&all[a], &all[b]);
    return order ? order : COMPARE(a, b);
}

static void rank_pairs(struct diff *diff)
{
    const struct judgement *judgement = diff->judgement;

    array_reserve(&diff->ranked, 1);
    for (uint32_t pair = 0; pair < judgement->pairs.count; pair++)
        if (row_of(judgement, pair, OLD).function || row_of(judgement, pair, NEW).function)
            array_add(&diff->ranked, pair);
    qsort_r(diff->ranked.items, diff->ranked.count, sizeof(uint32_t), compare_pairs,
            judgement->functions);
}

static void find_paths(struct diff *diff)
{
    struct change_trees trees = {0};

    for (size_t place = 0; place < MIN(diff->ranked.count, MOST_PATHS); place++) {
        uint32_t pair = diff->ranked.items[place];
        AUTO_FREE char *path = NULL;
        double share;

        if (!has_changed(&diff->judgement->functions[pair]))
            break;
        if (!trees.judgement)
            change_trees_init(&trees, diff->judgement, diff->traces);
        path = change_path_text(&trees, pair, &share);
        array_add(&diff->paths,
                  *path ? format_text("%.0f%% of it under %s", 100 * share, path) : copy_text(""));
    }
    if (trees.judgement)
        change_trees_deinit(&trees);
}

/* Pre-emption is noise to the verdict, and would take the picture's strongest colours. */
static void read_tree(struct diff *diff, enum side side)
{
    const function_pairs_t *pairs = &diff->judgement->pairs;
    const struct run_set *set = &diff->judgement->sides[side];
    struct trace *trace = &diff->traces[side];
    AUTO_FREE uint32_t *indexes = allocate(trace->functions.count, sizeof *indexes);
    AUTO_FREE uint32_t *pair_of = allocate(set->catalog.functions.count, sizeof *pair_of);
    struct call_tree *tree = &diff->trees[side];
    uint32_t preempted = pairs->count;

    for (uint32_t pair = 0; pair < pairs->count; pair++)
        if (pairs->items[pair].sides[side])
            pair_of[pairs->items[pair].sides[side]->index] = pair;
    array_for_each(function, &trace->functions)
        indexes[function - trace->functions.items] =
            function->kind == FUNCTION_PREEMPTED
                ? preempted
                : pair_of[set->indexes[function - trace->functions.items]];
    call_tree_init(tree);
    call_tree_add(tree, trace, indexes);
    array_for_each(node, &tree->nodes)
        if (node->function == preempted)
            node->sums = (struct tree_sums){0};
    total_up(tree);
    diff->is_shortened |= shorten_recursion(tree, pairs->count + 1);
}

static void unite_trees(struct diff *diff)
{
    struct call_tree *old = &diff->trees[OLD], *new = &diff->trees[NEW];
    AUTO_FREE uint32_t *places = allocate(old->nodes.count, sizeof *places);

    diff->old = allocate(old->nodes.count + new->nodes.count, sizeof *diff->old);
    for (uint32_t index = 0; index < old->nodes.count; index++) {
        const struct tree_node *node = &old->nodes.items[index];

        if (index)
            places[index] = call_tree_child(new, places[node->parent], node->function);
        diff->old[places[index]] = node->sums;
    }
}

void write_diff_page(FILE *file, const struct judgement *judgement, struct trace *traces,
                     const texts_t *warnings, const char *command)
{
    struct diff diff = {judgement, traces, warnings, .command = command};

    rank_pairs(&diff);
    find_paths(&diff);
    read_tree(&diff, OLD);
    read_tree(&diff, NEW);
    unite_trees(&diff);
    write_page(file, fill, &diff);
    call_tree_deinit(&diff.trees[OLD]);
    call_tree_deinit(&diff.trees[NEW]);
    texts_free(&diff.paths);
    array_free(&diff.ranked);
    free(diff.old);
}
