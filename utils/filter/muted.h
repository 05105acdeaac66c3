/* The functions that some traces have muted, known by what stays the same from build to build. */
#ifndef FTR_UTILS_FILTER_MUTED_H
#define FTR_UTILS_FILTER_MUTED_H

#include "utils/base/rb_tree.h"
#include "utils/trace/read/trace.h"

/* All zero is an empty one. */
struct muted_set {
    struct rb_tree tree;
    size_t count;
};

void muted_set_add(struct muted_set *set, const struct trace *trace);
bool muted_set_has(const struct muted_set *set, const struct function_entry *function,
                   const struct module_entry *module);
void muted_set_deinit(struct muted_set *set);

#endif
