/*
 * A filter must know at a call's entry what applies to it, but a condition on the result is decided
 * only at its end. So from such an entry on, a thread's events wait here. When the call has ended
 * they are given back, each such entry with the effects that its conditions have turned out to
 * have.
 */
#ifndef FTR_UTILS_FILTER_LOOKAHEAD_H
#define FTR_UTILS_FILTER_LOOKAHEAD_H

#include "utils/filter/rules.h"
#include "utils/trace/write/stored_event.h"

/* A part of the events. */
struct held_note {
    size_t at;
    size_t size;
};

struct waiting_call {
    size_t depth;
    uint32_t function;
    struct held_note arguments;
    size_t effects_at;
};

/* All zero is an empty one. */
struct lookahead {
    bytes_t events;
    uint64_t start_ns;
    uint64_t last_ns;
    size_t depth; /* 0 unless events are waiting */
    ARRAY(struct waiting_call) calls;
    enum note_type note_type; /* of the values since the last entry or exit, or 0 */
    struct held_note note;
};

/* Takes the entry that starts the wait, with its arguments. */
void lookahead_start(struct lookahead *ahead, const struct rule_table *rules,
                     const struct stored_event *entry, const bytes_t *arguments);
/* Takes each event after that. Returns whether the wait is over. */
bool lookahead_take(struct lookahead *ahead, const struct rule_table *rules,
                    const struct stored_event *event);

/* Start it with `start_ns` and a cursor over the events. */
struct held_events {
    uint64_t now_ns;
    struct cursor bytes;
};
bool held_events_next(struct held_events *held, struct stored_event *event, uint32_t *effects);

void lookahead_deinit(struct lookahead *ahead);

#endif
