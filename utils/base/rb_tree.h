/*
 * The red-black tree: a set of items in the order of a comparison function. It merges rows by
 * identity (rb_intern), orders them by their sort keys (rb_order), and is behind `struct map`.
 *
 * An item has a `struct rb_node` as its first member, so the tree allocates nothing, and an item
 * must not move while it is in a tree. All zero is an empty tree. For that, the comparison is given
 * to each call and not stored; every call on one tree must give the same one.
 */
#ifndef FTR_UTILS_BASE_RB_TREE_H
#define FTR_UTILS_BASE_RB_TREE_H

#include <bsd/sys/tree.h>
#include <stdbool.h>
#include <sys/param.h>

#include "utils/base/memory.h"

struct rb_node {
    RB_ENTRY(rb_node) link;
};
RB_HEAD(rb_tree, rb_node);
RB_PROTOTYPE(rb_tree, rb_node, link, )

/* Negative if `wanted` comes before `item`, and 0 if they are the same. */
typedef int rb_compare(const void *wanted, const void *item, void *context);

/* Where a search ended: at the same item if `order` is 0, else at a neighbour of the missing one.
 */
struct rb_place {
    struct rb_node *node; /* null in an empty tree */
    int order;
};

/* Inline, so that the comparison is too. `wanted` is anything that `compare` understands. */
ALWAYS_INLINE struct rb_place rb_search(const struct rb_tree *tree, const void *wanted,
                                        rb_compare *compare, void *context)
{
    struct rb_place place = {NULL, 1};

    for (struct rb_node *next = RB_ROOT(tree); next && place.order;
         next = place.order < 0 ? RB_LEFT(next, link) : RB_RIGHT(next, link))
        place = (struct rb_place){next, compare(wanted, next, context)};
    return place;
}

/* Null if there is no such item. */
ALWAYS_INLINE void *rb_find(const struct rb_tree *tree, const void *wanted, rb_compare *compare,
                            void *context)
{
    struct rb_place place = rb_search(tree, wanted, compare, context);

    return place.order ? NULL : place.node;
}

/* Adds the item that a search did not find. The tree must not have changed since. */
void rb_insert_at(struct rb_tree *tree, struct rb_place place, void *item);
/* Returns the item that is the same as `wanted`. If there is none, it adds an allocated copy. */
NEVER_NULL void *rb_intern(struct rb_tree *tree, const void *wanted, size_t size,
                           rb_compare *compare, void *context, bool *is_new);
#define rb_remove(tree, item) RB_REMOVE(rb_tree, tree, (struct rb_node *)(item))
/* Removes them all. */
void rb_clear(struct rb_tree *tree, void (*free_item)(void *item));

/* Null past either end. */
#define rb_first(tree) ((void *)RB_MIN(rb_tree, (struct rb_tree *)(tree)))
#define rb_last(tree) ((void *)RB_MAX(rb_tree, (struct rb_tree *)(tree)))
#define rb_next(item) ((void *)RB_NEXT(rb_tree, NULL, (struct rb_node *)(item)))
#define rb_previous(item) ((void *)RB_PREV(rb_tree, NULL, (struct rb_node *)(item)))

/*
 * Orders an array through a tree, and keeps only the first `most` items, whose number it returns.
 * Items that compare the same stay in their order. The items need no node: the tree has its own,
 * and never more than `most`.
 */
size_t rb_order(void *items, size_t count, size_t size, size_t most, rb_compare *compare,
                void *context);
#define array_order(array, most, compare, context)                                                 \
    (rb_order((array)->items, (array)->count, sizeof *(array)->items, most, compare, context),     \
     (array)->count = MIN((array)->count, most))

#endif
