/* The heap's part in `ftr diff`: the whole answer, or a summary after that on the calls. */
#ifndef FTR_CMD_HEAP_DIFF_H
#define FTR_CMD_HEAP_DIFF_H

#include "cmd/gate.h"
#include "cmd/options/columns.h"
#include "utils/analysis/diff/heap_change.h"

struct heap_diff {
    struct heap_changes changes;
    size_t most_rows;
    bool with_unchanged;
    enum outcome outcome; /* of the limits on the heap */
    texts_t notes;
};

/* These two say why if they fail, and then need no deinit. */
bool heap_diff_read_alone(struct heap_diff *diff, struct table_options *options,
                          const struct gate *gate, const struct trace *traces, bool shows_all);
bool heap_diff_read_too(struct heap_diff *diff, struct table_options *options,
                        const struct gate *gate, const struct trace *traces);
void heap_diff_deinit(struct heap_diff *diff);

/* The last argument of each is the outcome of the limits on the calls. */
void print_heap_diff(const struct result *result, const struct heap_diff *diff, enum outcome other);
/* Says what was found, and returns the outcome of all the limits. */
enum outcome report_heap_gate(struct heap_diff *diff, enum outcome other);

#endif
