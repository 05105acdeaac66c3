/* The programs and libraries that run but are not traced, as the runtime notes them in the pool. */
#ifndef FTR_CMD_RECORD_TRANSPORT_UNTRACED_H
#define FTR_CMD_RECORD_TRANSPORT_UNTRACED_H

#include "libmcount/abi/pool.h"
#include "utils/trace/write/writer.h"

struct untraced_list {
    struct untraced notes[2 * MAX_UNTRACED];
    size_t count;
    bool has_more;
};

/* Words that follow its name. */
const char *untraced_reason(enum untraced_cause cause);

void untraced_add(struct untraced_list *list, struct trace_writer *writer,
                  enum untraced_cause cause, const char *path);
/* Puts the pool's new notes in the trace. */
void untraced_collect(struct untraced_list *list, struct trace_writer *writer, struct pool *pool);
/* Leaves out as many of the first as the caller has explained. */
void untraced_warn(const struct untraced_list *list, size_t explained);

#endif
