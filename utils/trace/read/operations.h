/* The decoder's insides: carries out a loaded block's operations, with the trace's timing. */
#ifndef FTR_UTILS_TRACE_READ_OPERATIONS_H
#define FTR_UTILS_TRACE_READ_OPERATIONS_H

#include "utils/trace/read/decoder.h"

static inline uint32_t function_limit(const struct call_decoder *decoder)
{
    return decoder->run->may_lack_functions ? UINT32_MAX : decoder->functions.count;
}

static inline uint32_t function_in_trace(const struct call_decoder *decoder, uint32_t function)
{
    return decoder->functions.first + MIN(function, decoder->functions.count - 1);
}

static inline uint64_t kind_of(const struct call_decoder *decoder, uint32_t function)
{
    return decoder->trace->functions.items[function].kind;
}

static inline uint64_t next_step_ns(const struct call_decoder *decoder, struct cursor *operands)
{
    uint8_t step_ns = decoder->steps[decoder->next];

    return step_ns == STEP_ESCAPE ? cursor_varint(operands) : step_ns;
}

/* False if there is none, or it is malformed. */
bool load_continuation(struct call_decoder *decoder);

static inline bool has_operation(struct call_decoder *decoder)
{
    while (decoder->next == decoder->count)
        if (!load_continuation(decoder))
            return false;
    return true;
}

/* True if it gives an event, which lacks its place and time. */
bool take_operation(struct call_decoder *decoder, struct call_event *event);
/* Ends the innermost call. False if there is none. */
bool leave_call(struct call_decoder *decoder, enum call_end end, struct call_event *event);
/* Brings `plain_end` up to date. */
void find_plain_stretch(struct call_decoder *decoder);

#endif
