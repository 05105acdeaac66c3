/* --auto-mute: finds the functions that are both frequent and short, and has their hooks taken out.
 */
#ifndef FTR_CMD_RECORD_MUTING_H
#define FTR_CMD_RECORD_MUTING_H

#include "cmd/record/plans.h"
#include "utils/trace/call_stack.h"

/* Since the function was last judged. */
struct recent_calls {
    uint64_t count;
    uint64_t total_ns;
};

struct muting {
    const struct muting_options *options;
    struct rulebook *rules;
    struct plans *plans;
    ARRAY(struct recent_calls) recent; /* by function */
    uint64_t count;                    /* of muted functions */
};

void muting_init(struct muting *muting, const struct muting_options *options,
                 struct rulebook *rules, struct plans *plans);
void muting_deinit(struct muting *muting);
/* Marks the function, unless a filter or a trigger needs to see its calls. */
void muting_add(struct muting *muting, uint32_t function);
/* Takes note of a call that has ended. Returns whether its function is muted. */
bool muting_watch(struct muting *muting, const struct open_call *call, enum call_end end,
                  uint64_t total_ns);

#endif
