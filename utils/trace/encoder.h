/*
 * Turns one thread's calls into blocks. The caller keeps times from going back, ends only calls
 * that are open, and stays within MAX_DEPTH.
 */
#ifndef FTR_UTILS_TRACE_ENCODER_H
#define FTR_UTILS_TRACE_ENCODER_H

#include "utils/trace/call_stack.h"
#include "utils/trace/writer.h"

struct call_encoder {
    struct call_stack stack;
    uint16_t *operations;
    uint8_t *steps;
    size_t count;
    size_t limit; /* reaching it calls encoder_make_room; 0 between blocks */
    size_t capacity;
    uint64_t calls; /* since the last flush */
    bytes_t operands;
    bytes_t first_stack;
    struct block_header header;
    struct trace_writer *writer;
};

void encoder_init(struct call_encoder *encoder, struct trace_writer *writer, uint32_t thread);
/* Writes what is pending. Calls that are still open read as unfinished. */
void encoder_deinit(struct call_encoder *encoder);
void encoder_flush(struct call_encoder *encoder);

void encoder_make_room(struct call_encoder *encoder, uint64_t time_ns);

ALWAYS_INLINE void encoder_put(struct call_encoder *encoder, uint16_t operation, uint64_t time_ns)
{
    uint64_t step_ns;
    size_t index;

    if (unlikely(encoder->count == encoder->limit))
        encoder_make_room(encoder, time_ns);
    step_ns = time_ns - encoder->stack.now_ns;
    encoder->stack.now_ns = time_ns;
    if (unlikely(step_ns >= STEP_ESCAPE)) {
        bytes_put_varint(&encoder->operands, step_ns);
        step_ns = STEP_ESCAPE;
    }
    index = encoder->count++;
    encoder->operations[index] = operation;
    encoder->steps[index] = step_ns;
}

ALWAYS_INLINE void encoder_enter(struct call_encoder *encoder, uint64_t time_ns, uint32_t function)
{
    if (likely(function <= OP_LAST - OP_ENTER)) {
        encoder_put(encoder, OP_ENTER + function, time_ns);
    } else {
        encoder_put(encoder, OP_ENTER_WIDE, time_ns);
        bytes_put_varint(&encoder->operands, function);
    }
    call_stack_push(&encoder->stack, function, CALL_ENTERED);
    encoder->calls++;
}

/* For every end but CALL_SUSPENDED. */
ALWAYS_INLINE void encoder_leave(struct call_encoder *encoder, uint64_t time_ns, enum call_end end)
{
    uint64_t total_ns;

    encoder_put(encoder, end, time_ns);
    call_stack_pop(&encoder->stack, &total_ns);
}

/* `id` is unique in the run, and the same for every piece of the call. */
void encoder_suspend(struct call_encoder *encoder, uint64_t time_ns, uint64_t id);
void encoder_resume(struct call_encoder *encoder, uint64_t time_ns, uint32_t function, uint64_t id,
                    uint64_t piece);
/* A suspended call, which had this many pieces, will not go on. */
void encoder_abandon(struct call_encoder *encoder, uint64_t time_ns, uint64_t id, uint64_t pieces);
void encoder_inherit(struct call_encoder *encoder, uint64_t time_ns, uint32_t function);
/* The thread has waited for the recorder until now. */
void encoder_stall(struct call_encoder *encoder, uint64_t time_ns, uint64_t duration_ns);
/* Records were lost, up to now. End the open calls first. */
void encoder_gap(struct call_encoder *encoder, uint64_t time_ns, uint64_t records);

#endif
