#include "utils/analysis/diff/change_path.h"

#include <math.h>

#include "utils/analysis/profile/paths.h"
#include "utils/analysis/profile/tree_reading.h"

/* A part of the change, and the node that it has been followed up to. */
struct change_part {
    const struct tree_node *nodes;
    uint32_t node;
    double amount;
};
typedef ARRAY(struct change_part) change_parts_t;

static void read_tree(struct call_tree *tree, const struct judgement *judgement, enum side side,
                      const struct trace *trace)
{
    AUTO_FREE uint32_t *pair_of = pairs_by_function(&judgement->pairs, side);
    AUTO_FREE uint32_t *indexes = allocate(trace->functions.count, sizeof *indexes);
    uint32_t preempted = judgement->pairs.count;

    for (size_t i = 0; i < trace->functions.count; i++)
        indexes[i] = trace->functions.items[i].kind == FUNCTION_PREEMPTED
                         ? preempted
                         : pair_of[judgement->sides[side].indexes[i]];
    call_tree_init(tree);
    call_tree_add(tree, (struct tree_source){trace, .indexes = indexes});
    array_for_each(node, &tree->nodes)
        if (node->function == preempted)
            node->sums = (struct tree_sums){0};
    total_up(tree);
}

void change_trees_init(struct change_trees *trees, const struct judgement *judgement,
                       const struct trace *traces)
{
    trees->judgement = judgement;
    for (int side = OLD; side < SIDES; side++)
        read_tree(&trees->trees[side], judgement, side, &traces[side]);
}

void change_trees_deinit(struct change_trees *trees)
{
    call_tree_deinit(&trees->trees[OLD]);
    call_tree_deinit(&trees->trees[NEW]);
}

/* Returns the whole change. */
static double collect_parts(const struct change_trees *trees, size_t pair, bool by_calls,
                            change_parts_t *parts)
{
    const struct judgement *judgement = trees->judgement;
    double change = 0;

    for (int side = OLD; side < SIDES; side++) {
        const struct call_tree *tree = &trees->trees[side];
        double scale = (side == OLD ? -1.0 : 1.0) / judgement->sides[side].runs.count;

        if (side == NEW && !by_calls)
            scale /= 1 + judgement->drift_percent / 100;
        for (uint32_t index = 1; index < tree->nodes.count; index++) {
            const struct tree_node *node = &tree->nodes.items[index];

            if (node->function != pair)
                continue;
            array_add(parts, {tree->nodes.items, node->parent,
                              scale * (by_calls ? node->sums.calls : node->sums.self_ns)});
            change += array_last(parts)->amount;
        }
    }
    return change;
}

struct change_path find_change_path(const struct change_trees *trees, size_t pair, bool by_calls)
{
    size_t nobody = trees->judgement->pairs.count;
    AUTO_FREE double *shares = allocate(nobody + 1, sizeof *shares);
    struct change_path path = {0};
    change_parts_t parts = {0};
    double change = collect_parts(trees, pair, by_calls, &parts);

    while (change != 0) {
        size_t best = nobody, kept = 0;

        memset(shares, 0, (nobody + 1) * sizeof *shares);
        array_for_each(part, &parts)
            shares[part->node ? part->nodes[part->node].function : nobody] += part->amount / change;
        for (size_t caller = 0; caller < nobody; caller++)
            if (shares[caller] > shares[best])
                best = caller;
        /* The first caller is named whatever its share; the rest only while they have most. */
        path.is_whole = best == nobody && shares[best] >= 0.5;
        if (best == nobody || path.count == LONGEST_CHANGE_PATH ||
            (path.count && shares[best] < 0.5))
            break;
        path.callers[path.count++] = best;
        path.share = fmin(shares[best], 1);
        array_for_each(part, &parts)
            if (part->node && part->nodes[part->node].function == best)
                parts.items[kept++] =
                    (struct change_part){part->nodes, part->nodes[part->node].parent, part->amount};
        parts.count = kept;
    }
    array_free(&parts);
    return path;
}

struct call_turnover find_turnover(const struct change_trees *trees, size_t pair)
{
    const struct judgement *judgement = trees->judgement;
    size_t count = judgement->pairs.count;
    AUTO_FREE double *growths = allocate(count + 1, sizeof *growths);
    struct call_turnover turnover = {0, 0};
    double all = 0;

    for (int side = OLD; side < SIDES; side++) {
        const struct call_tree *tree = &trees->trees[side];
        AUTO_FREE bool *is_below = allocate(tree->nodes.count, sizeof *is_below);
        /* Each side is weighted by the other's runs, which keeps the counts whole. */
        double weight = judgement->sides[side == OLD ? NEW : OLD].runs.count;

        for (uint32_t index = 1; index < tree->nodes.count; index++) {
            const struct tree_node *node = &tree->nodes.items[index];

            is_below[index] = node->function == pair || is_below[node->parent];
            if (!is_below[index])
                continue;
            growths[node->function] += (side == OLD ? -weight : weight) * node->sums.calls;
            all += weight * node->sums.calls;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (growths[i] && !is_kernel_side(pair_function(&judgement->pairs.items[i])->kind))
            *(growths[i] > 0 ? &turnover.added : &turnover.removed) += fabs(growths[i]) / all;
    return turnover;
}
