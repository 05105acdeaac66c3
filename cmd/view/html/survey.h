/* A first look at every call: which are the slowest, and how much a page could show of the rest. */
#ifndef FTR_CMD_VIEW_HTML_SURVEY_H
#define FTR_CMD_VIEW_HTML_SURVEY_H

#include "cmd/view/export/export.h"
#include "utils/analysis/profile/histogram.h"

enum { SLOWEST_CALLS = 5, TIMELINE_ROWS = 256, PAGE_CALLS = 200000 };
enum instant_kind { INSTANT_MARK, INSTANT_GAP, INSTANT_STALL, INSTANT_KINDS };

struct noted_call {
    uint64_t total_ns;
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t thread;
    /* The timeline fills these in, and makes `end_ns` that of a coroutine's first piece. */
    uint32_t depth;
    char *values;
};

struct slowest {
    struct noted_call calls[SLOWEST_CALLS]; /* the slowest first */
    size_t count;
};

struct survey {
    struct slowest *slowest; /* by index in the catalog */
    size_t function_count;
    /*
     * Of the real lengths of the calls that are in reach of the timeline's rows. The first is right
     * only as far as a page has room.
     */
    struct histogram lengths;
    struct histogram lengths_with_values;
    bool is_deeper; /* than those rows; the caller sets it */
    uint64_t instants[INSTANT_KINDS];
};

void survey_init(struct survey *survey, const struct export_job *job);
void survey_deinit(struct survey *survey);

/* INSTANT_KINDS for an event that is none. */
static inline enum instant_kind instant_kind_of(const struct call_event *event)
{
    return event->kind == EVENT_NOTE    ? INSTANT_MARK
           : event->kind == EVENT_GAP   ? INSTANT_GAP
           : event->kind == EVENT_STALL ? INSTANT_STALL
                                        : INSTANT_KINDS;
}

/* The least value that at most `room` of those counted reach; 0 if there is room for all. */
uint64_t least_with_room(const struct histogram *histogram, size_t room);

#endif
