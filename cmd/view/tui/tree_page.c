/* The call tree, and a function's callers and callees. A diff overlays the trees of both sides. */
#include <inttypes.h>
#include <math.h>

#include "cmd/view/table/outline.h"
#include "cmd/view/tui/pages.h"
#include "utils/analysis/profile/tree_reading.h"
#include "utils/base/units.h"

/* A branch with this much of the time starts open. */
#define OPEN_SHARE 0.25
#define FOLDED_MARK "[folded]"
#define CALLERS_NOTE "A line has the part of the function's time and calls that came by its path."

struct tree_page {
    struct page page;
    struct call_tree shape;
    ARRAY(struct tree_sums) sums[SIDES]; /* these two by node of the shape */
    ARRAY(uint64_t) on_cpu_ns;           /* of a lone trace */
    bool is_of_callers;
    uint64_t folded_ns; /* the longest path that lacks its branches */
};

static const struct tree_page *tree_of(const struct page *page)
{
    return (const struct tree_page *)page;
}

static number_t per_run(const struct page *page, enum side side, uint64_t sum)
{
    return (number_t)sum / MAX(page->subject->sets[side].sum.runs, 1);
}

static number_t change_of(const struct page *page, uint64_t old, uint64_t new)
{
    return roundl(per_run(page, NEW, new) - per_run(page, OLD, old));
}

static void add_headings(struct page *page, struct table *table)
{
    if (subject_is_diff(page->subject)) {
        table_add_column(table, "Total change", NULL, VALUE_TIME, 0);
        table_add_column(table, "Self change", NULL, VALUE_TIME, 0);
        table_add_column(table, "Calls change", NULL, VALUE_COUNT, 0);
        table_add_column(table, "Old total", NULL, VALUE_TIME, 0);
        table_add_column(table, "New total", NULL, VALUE_TIME, 0);
    } else {
        table_add_column(table, "Total %", NULL, VALUE_PERCENT, 0);
        table_add_column(table, "Total", NULL, VALUE_TIME, 0);
        table_add_column(table, "Self", NULL, VALUE_TIME, 0);
        table_add_column(table, "Calls", NULL, VALUE_COUNT, 0);
    }
}

/* Among callers, every line has the figures of the function at the top. */
static uint32_t measured_function(const struct page *page, uint32_t node)
{
    uint32_t top = page->lines.items[0].item;

    return tree_of(page)->shape.nodes.items[tree_of(page)->is_of_callers ? top : node].function;
}

/* A count is of all the function's calls, on whatever path. */
static bool lacks_calls(const struct page *page, uint32_t node)
{
    return subject_lacks_durations(page->subject, measured_function(page, node));
}

static bool is_estimate(const struct page *page, uint32_t node)
{
    return subject_is_estimated(page->subject, measured_function(page, node));
}

static void add_changes(const struct page *page, uint32_t node, struct table *table)
{
    struct tree_sums sums[SIDES] = {tree_of(page)->sums[OLD].items[node],
                                    tree_of(page)->sums[NEW].items[node]};

    table_add_change(table, change_of(page, sums[OLD].total_ns, sums[NEW].total_ns));
    table_add_change(table, change_of(page, sums[OLD].self_ns, sums[NEW].self_ns));
    if (lacks_calls(page, node))
        table_add_blank(table, "-");
    else
        table_add_change(table, change_of(page, sums[OLD].calls, sums[NEW].calls));
    for (int side = OLD; side < SIDES; side++) {
        if (sums[side].calls || sums[side].total_ns)
            table_add_number(table, per_run(page, side, sums[side].total_ns));
        else
            table_add_blank(table, "-");
    }
}

static void add_cells(const struct page *page, uint32_t node, struct table *table)
{
    const struct tree_sums *sums = tree_of(page)->sums[NEW].items;
    const uint64_t *on_cpu_ns = tree_of(page)->on_cpu_ns.items;
    number_t percent = 100.0L * on_cpu_ns[node] / MAX(on_cpu_ns[0], 1);

    if (subject_is_diff(page->subject)) {
        add_changes(page, node, table);
        return;
    }
    if (is_off_cpu(
            subject_function(page->subject, tree_of(page)->shape.nodes.items[node].function)->kind))
        table_add_blank(table, "-");
    else
        table_add_number(table, percent);
    array_last(&table->cells)->style = percent >= 10  ? STYLE_BOLD
                                       : percent >= 1 ? STYLE_PLAIN
                                                      : STYLE_DIM;
    table_add_number(table, sums[node].total_ns);
    table_add_number(table, sums[node].self_ns);
    if (lacks_calls(page, node))
        table_add_blank(table, "-");
    else
        table_add_number(table, sums[node].calls);
}

static uint32_t function_of(const struct page *page, uint32_t node)
{
    return tree_of(page)->shape.nodes.items[node].function;
}

static char *name_of(const struct page *page, uint32_t node)
{
    return format_text("%s%s", subject_function(page->subject, function_of(page, node))->label,
                       tree_of(page)->shape.nodes.items[node].has_folded ? " " FOLDED_MARK : "");
}

static void deinit(struct page *page)
{
    struct tree_page *tree = (struct tree_page *)page;

    call_tree_deinit(&tree->shape);
    array_free(&tree->sums[OLD]);
    array_free(&tree->sums[NEW]);
    array_free(&tree->on_cpu_ns);
}

static const struct page_kind tree_kind = {
    "Enter fold  f functions  c callers  d callees  s slowest  / search  H hottest  e edit",
    add_headings,
    add_cells,
    name_of,
    .is_estimate = is_estimate,
    .function = function_of,
    .deinit = deinit,
};

static struct tree_page *start_page(struct subject *subject, char *title)
{
    struct tree_page *tree = page_create(sizeof *tree, &tree_kind, subject, title);

    call_tree_init(&tree->shape);
    return tree;
}

static void add_side(struct tree_page *tree, enum side side, const struct call_tree *from)
{
    AUTO_FREE uint32_t *places = call_tree_graft(&tree->shape, from);

    array_extend(&tree->sums[OLD], subject_is_diff(tree->page.subject) * tree->shape.nodes.count);
    array_extend(&tree->sums[NEW], tree->shape.nodes.count);
    array_extend(&tree->on_cpu_ns, tree->shape.nodes.count);
    for (size_t node = 0; node < from->nodes.count; node++) {
        tree->sums[side].items[places[node]] = from->nodes.items[node].sums;
        tree->on_cpu_ns.items[places[node]] = tree_on_cpu_ns(from, node);
        tree->shape.nodes.items[places[node]].has_folded |= from->nodes.items[node].has_folded;
    }
    tree->folded_ns = MAX(tree->folded_ns, longest_folded_ns(from));
}

/* In a diff a node weighs as much as the largest change at or below it, as changes can cancel. */
static double *weigh(const struct tree_page *tree)
{
    size_t count = tree->shape.nodes.count;
    double *weights = allocate(count, sizeof *weights);

    for (size_t node = count; node-- > 0;) {
        uint64_t new_ns = tree->sums[NEW].items[node].total_ns;
        double *above = &weights[tree->shape.nodes.items[node].parent];
        double own =
            subject_is_diff(tree->page.subject)
                ? fabsl(change_of(&tree->page, tree->sums[OLD].items[node].total_ns, new_ns))
                : new_ns;

        weights[node] = MAX(weights[node], own);
        *above = MAX(*above, weights[node]);
    }
    return weights;
}

/* What one side has below a path that the other has folded would look like a change. */
static bool *choose_lines(const struct call_tree *shape)
{
    bool *shown = allocate(shape->nodes.count, sizeof *shown);

    shown[0] = true;
    for (size_t node = 1; node < shape->nodes.count; node++) {
        uint32_t parent = shape->nodes.items[node].parent;

        shown[node] = shown[parent] && !shape->nodes.items[parent].has_folded;
    }
    return shown;
}

static void note_folding(struct page *page, uint64_t folded_ns)
{
    AUTO_FREE char *before = page->note;

    page->note = format_text("Too many paths: a " FOLDED_MARK " one, of up to %s, has its true "
                             "total but no branches. %s",
                             brief_duration_text(folded_ns).text, before ? before : "");
}

static struct page *finish_page(struct tree_page *tree)
{
    AUTO_FREE double *weights = weigh(tree);
    AUTO_FREE bool *shown = choose_lines(&tree->shape);
    outline_t outline = {0};

    make_outline(&tree->shape, weights, shown, false, &outline);
    array_for_each(line, &outline)
        page_add_line(&tree->page, line->node, line->depth, weights[line->node]);
    array_free(&outline);
    if (tree->folded_ns)
        note_folding(&tree->page, tree->folded_ns);
    page_open_from_weight(&tree->page, MAX(OPEN_SHARE * weights[0], 1));
    return &tree->page;
}

struct page *call_tree_page(struct subject *subject)
{
    struct tree_page *tree = start_page(subject, copy_text("Call tree"));

    for (int side = subject->first_side; side < SIDES; side++)
        add_side(tree, side, &subject->sides[side].tree);
    return finish_page(tree);
}

struct page *thread_tree_page(struct subject *subject, uint32_t thread)
{
    const struct trace *trace = subject->sides[NEW].trace;
    AUTO_FREE bool *chosen = allocate(trace->threads.count, sizeof *chosen);
    const struct thread_entry *entry = &trace->threads.items[thread].entry;
    struct tree_page *tree = start_page(
        subject, format_text("Call tree of thread %" PRIu64 ", %s", entry->tid, entry->name));
    struct call_tree calls;

    call_tree_init(&calls);
    calls.wants_parts = true;
    chosen[thread] = true;
    calls.most_paths = PATHS_IN_A_VIEW;
    call_tree_add(&calls, (struct tree_source){trace, subject->sides[NEW].pair_in_trace, chosen});
    add_side(tree, NEW, &calls);
    call_tree_deinit(&calls);
    return finish_page(tree);
}

struct page *relatives_page(struct subject *subject, uint32_t function, enum relatives which)
{
    bool callers = which == CALLERS;
    AUTO_FREE bool *chosen = allocate(subject->judgement.pairs.count, sizeof *chosen);
    struct tree_page *tree =
        start_page(subject, format_text("%s of %s", callers ? "Callers" : "Callees",
                                        subject_function(subject, function)->label));
    bool is_whole = true;

    chosen[function] = true;
    tree->is_of_callers = callers;
    for (int side = subject->first_side; side < SIDES; side++) {
        const struct subject_side *own = &subject->sides[side];
        struct tree_source source = {own->trace, .indexes = own->pair_in_trace};
        struct call_tree relatives;

        call_tree_init(&relatives);
        if (callers)
            is_whole &= find_callers(&relatives, &own->tree, source, chosen, 0);
        else
            find_callees(&relatives, &own->tree, source, chosen);
        add_side(tree, side, &relatives);
        call_tree_deinit(&relatives);
    }
    if (!is_whole)
        tree->page.note =
            format_text(CALLERS_NOTE " Paths stop at %d levels; some go on.", MOST_CALLER_LEVELS);
    else if (callers)
        tree->page.note = copy_text(CALLERS_NOTE);
    return finish_page(tree);
}
