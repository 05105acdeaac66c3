/* The latest excerpts of a recording, which can be joined into a trace of one run. */
#ifndef FTR_CMD_VIEW_TOP_HISTORY_H
#define FTR_CMD_VIEW_TOP_HISTORY_H

#include "utils/base/array.h"
#include "utils/base/error.h"

struct kept_excerpt {
    int descriptor;
    uint64_t size;
    uint64_t length_ns;
};

struct history {
    uint64_t wanted_ns;

    ARRAY(struct kept_excerpt) excerpts; /* the oldest first, with none missing in between */
    uint64_t size;
    uint64_t length_ns;
};

/* Takes the descriptor, and drops the oldest that are no longer wanted or have no room. */
void history_add(struct history *history, int descriptor, uint64_t length_ns);
/* A view of its newest excerpts: two if it has them, and more up to that size. */
struct history history_end(const struct history *history, uint64_t most_bytes);
void history_clear(struct history *history);
/* It must have an excerpt. `name` is for messages. */
bool history_write(const struct history *history, int descriptor, const char *name,
                   struct error *error);

#endif
