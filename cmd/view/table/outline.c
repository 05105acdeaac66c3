#include "cmd/view/table/outline.h"

void make_outline(const struct call_tree *tree, const double *weights, bool *shown,
                  bool with_folded_lines, outline_t *lines)
{
    const struct tree_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *order = call_tree_order(tree, weights);
    AUTO_FREE uint32_t *line_of = allocate(tree->nodes.count, sizeof *line_of);
    AUTO_FREE uint32_t *folded_line_of = allocate(tree->nodes.count, sizeof *folded_line_of);

    shown[0] = true;
    for (uint32_t rank = 1; rank < tree->nodes.count; rank++) {
        uint32_t node = order[rank], parent = nodes[node].parent, above = line_of[parent];
        uint32_t depth = above ? lines->items[above - 1].depth + 1 : 0;

        shown[node] &= shown[parent];
        if (shown[node]) {
            array_add(lines, {node, depth, above, 0});
            line_of[node] = lines->count;
        } else if (shown[parent] && with_folded_lines) {
            if (!folded_line_of[parent]) {
                array_add(lines, {parent, depth, above, 0});
                folded_line_of[parent] = lines->count;
            }
            lines->items[folded_line_of[parent] - 1].folded++;
        }
    }
}
