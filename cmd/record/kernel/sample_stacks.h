/* The stack of a timer sample: what to ask perf for, and the symbols of its frames. */
#ifndef FTR_CMD_RECORD_KERNEL_SAMPLE_STACKS_H
#define FTR_CMD_RECORD_KERNEL_SAMPLE_STACKS_H

#include "cmd/record/kernel/perf_records.h"

/* How much of the user stack the rings have room for in each sample, at this rate; or 0. */
size_t sample_stack_size(const struct perf_ring *ring, uint64_t sample_hz);
void sample_stack_request(struct perf_event_attr *attributes, size_t stack_size);
/* `body` is at the sample's call chain. Nothing of the stack's bytes is kept. */
void sample_stack_decode(struct perf_decoder *decoder, struct known_thread *known,
                         struct cursor *body, struct kernel_event *event);

#endif
