/*
 * Turns the runtime's frames into the trace's stack entries, when an event first needs them.
 *
 * A frame is a return address, and an entry is a call of the function around that, from the call
 * site that the frame outside stands for. The runtime's own frames get no entries.
 */
#ifndef FTR_CMD_RECORD_RESOURCES_STACK_WRITER_H
#define FTR_CMD_RECORD_RESOURCES_STACK_WRITER_H

#include "cmd/record/symbols/probes.h"

struct written_frame {
    uint32_t entry;             /* 0 if it has none */
    struct return_place *place; /* where that entry's function makes its call; null until written */
};

/* Start with zero, and set the probes. */
struct stack_writer {
    struct probes *probes;

    ARRAY(struct written_frame) frames; /* by probe */
    struct map places;                  /* by binary and offset */
    uint32_t entries;
    bool has_cut_stacks; /* for want of probes */
};

uint32_t stack_writer_add(struct stack_writer *stacks, uint32_t frame);
void stack_writer_deinit(struct stack_writer *stacks);

/* The id of the frame's entry; 0 if the pool has no such frame. */
static inline uint32_t stack_entry_of(struct stack_writer *stacks, uint32_t frame)
{
    if (likely(frame < stacks->frames.count && stacks->frames.items[frame].place))
        return stacks->frames.items[frame].entry;
    return frame ? stack_writer_add(stacks, frame) : 0;
}

#endif
