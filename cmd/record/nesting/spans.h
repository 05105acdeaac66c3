/* The marks and spans of ftr.h. A span is a call, as if inlined in the innermost traced one. */
#ifndef FTR_CMD_RECORD_NESTING_SPANS_H
#define FTR_CMD_RECORD_NESTING_SPANS_H

#include "cmd/record/nesting/tracker.h"

/* All zero is an empty one. */
struct spans {
    struct rb_tree by_name;
    struct map by_function;
    size_t count;
    uint32_t module;
};

/* For RECORD_MARK and RECORD_SPAN. False for any other. */
bool spans_take_named(struct spans *spans, struct tracker *tracker, uint64_t ns,
                      const struct record *record, struct cursor name);
void spans_end(struct spans *spans, struct tracker *tracker, uint64_t ns);
void spans_deinit(struct spans *spans);

#endif
