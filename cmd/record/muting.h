/* --auto-mute: finds the functions that are both frequent and short, and has their hooks taken out.
 */
#ifndef FTR_CMD_RECORD_MUTING_H
#define FTR_CMD_RECORD_MUTING_H

#include "cmd/record/plans.h"
#include "utils/trace/stored_event.h"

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
    struct call_stack stack;
    uint64_t count; /* of muted functions */
};

void muting_init(struct muting *muting, const struct muting_options *options,
                 struct rulebook *rules, struct plans *plans);
void muting_deinit(struct muting *muting);
/* Marks the function, unless a filter or a trigger needs to see its calls. */
void muting_add(struct muting *muting, uint32_t function);
/* Looks at the encoder's pending calls. */
void muting_watch(struct muting *muting, const struct call_encoder *encoder);

#endif
