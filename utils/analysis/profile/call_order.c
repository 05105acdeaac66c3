#include "utils/analysis/profile/call_order.h"

#include "utils/trace/read/reader.h"

/* The node of each open call, or 0 if the tree has folded it. */
typedef ARRAY(uint32_t) open_nodes_t;

static uint32_t node_of_entry(const struct call_tree *tree, const open_nodes_t *open, size_t depth,
                              uint32_t function)
{
    uint32_t parent = depth ? open->items[depth - 1] : 0, node;

    if (depth && !parent)
        return 0;
    node = call_tree_find_child(tree, parent, function);
    return node || !tree->collapses_recursion ? node : call_tree_find_above(tree, parent, function);
}

void call_order_add(struct call_order *order, const struct call_tree *tree,
                    struct tree_source source)
{
    AUTO_FREE open_nodes_t *threads = allocate(source.trace->threads.count, sizeof *threads);
    struct reader reader = reader_open(source.trace, IN_TIME_ORDER, 0, source.threads);

    array_extend(&order->ranks, tree->nodes.count);
    for (struct call_event event;
         order->count + 1 < tree->nodes.count && reader_next(&reader, &event);) {
        open_nodes_t *open = &threads[event.thread];
        uint32_t node;

        if (event.kind != EVENT_ENTER)
            continue;
        array_extend(open, event.depth + 1);
        node = open->items[event.depth] =
            node_of_entry(tree, open, event.depth, source.indexes[event.call->function]);
        if (node && !order->ranks.items[node])
            order->ranks.items[node] = ++order->count;
    }
    reader_close(&reader);
    for (size_t i = 0; i < source.trace->threads.count; i++)
        array_free(&threads[i]);
}
