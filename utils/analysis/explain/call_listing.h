/*
 * One call and all that happened inside it, in order, in bounded memory. Where there are too many
 * calls, neighbouring short ones are merged, with a threshold that rises until the rest fit.
 */
#ifndef FTR_UTILS_ANALYSIS_EXPLAIN_CALL_LISTING_H
#define FTR_UTILS_ANALYSIS_EXPLAIN_CALL_LISTING_H

#include "utils/trace/read/reader.h"

/* The outermost that fits, with all its pieces if it is a coroutine's. */
#define ANY_DEPTH UINT32_MAX

struct call_place {
    uint32_t thread;
    uint32_t function; /* its number in the trace */
    uint32_t depth;    /* on the thread's stack */
    uint64_t start_ns;
    uint64_t end_ns;
    bool migrated;
};

enum listed_kind { LISTED_CALL, LISTED_MERGED, LISTED_MARK, LISTED_STALL };

struct listed_item {
    enum listed_kind kind;
    uint32_t level; /* 0 for the call itself */
    struct call_place place;
    enum call_origin origin;
    enum call_end end;
    bool is_open;
    uint64_t total_ns;
    uint64_t children_ns;
    /* What was merged, without what was inside that. */
    uint64_t calls;
    uint64_t marks;
    /* Not yet printable, and null where there is none. A mark's fields are its arguments. */
    char *arguments;
    char *result;
};

struct call_listing {
    ARRAY(struct listed_item) items; /* none if there is no such call */
    uint64_t merged_below_ns;        /* 0 if nothing was merged */
};

void call_listing_init(struct call_listing *listing, const struct trace *trace,
                       const struct call_place *place);
void call_listing_deinit(struct call_listing *listing);

#endif
