#include "utils/analysis/heap/heap_rows.h"

#include "utils/analysis/profile/paths.h"

static uint32_t group_of(struct path_tree *tree, uint32_t path, enum heap_grouping grouping)
{
    struct path_frame frame = tree->nodes.items[path]->frame;

    if (grouping == HEAP_BY_PATH)
        return path_without_lines(tree, path);
    if (grouping == HEAP_BY_FUNCTION)
        frame = (struct path_frame){frame.function, .file = ""};
    return path_extend(tree, EMPTY_PATH, frame);
}

static int compare_rows(const void *left, const void *right, void *keys)
{
    const struct heap_row *a = left, *b = right;
    int order = 0;

    for (const enum heap_measure *key = keys; !order && *key != HEAP_WEIGHTS; key++)
        order = COMPARE(b->sums.of[*key], a->sums.of[*key]);
    return order ?: COMPARE(b->sums.of[HEAP_BYTES], a->sums.of[HEAP_BYTES]);
}

heap_rows_t heap_rows(struct heap_profile *profile, enum heap_grouping grouping,
                      const enum heap_measure *keys)
{
    ARRAY(uint32_t) numbers = {0}; /* of each group's row, from 1 */
    heap_rows_t rows = {0};

    array_for_each(path, &profile->paths) {
        uint32_t group;

        if (heap_sums_are_empty(&path->sums))
            continue;
        group = group_of(&profile->tree, path - profile->paths.items, grouping);
        array_extend(&numbers, group + (size_t)1);
        if (!numbers.items[group]) {
            array_add(&rows, {.path = profile->tree.nodes.items[group]});
            numbers.items[group] = rows.count;
        }
        heap_sums_add(&rows.items[numbers.items[group] - 1].sums, &path->sums);
    }
    array_free(&numbers);
    array_order(&rows, SIZE_MAX, compare_rows, (void *)keys);
    return rows;
}

void heap_call_tree(struct call_tree *tree, const struct heap_profile *profile,
                    enum heap_measure weight)
{
    struct path_node *const *nodes = profile->tree.nodes.items;
    size_t count = profile->paths.count;
    AUTO_FREE bool *has_weight = allocate(count + 1, sizeof *has_weight);
    AUTO_FREE uint32_t *places = allocate(count + 1, sizeof *places);

    for (size_t path = count; path-- > 1;) {
        has_weight[path] |= profile->paths.items[path].sums.of[weight] > 0;
        has_weight[nodes[path]->parent] |= has_weight[path];
    }
    for (size_t path = 1; path < count; path++) {
        if (!has_weight[path])
            continue;
        places[path] =
            call_tree_child(tree, places[nodes[path]->parent], nodes[path]->frame.function);
        tree->nodes.items[places[path]].sums.self_ns += profile->paths.items[path].sums.of[weight];
    }
    total_up(tree);
}
