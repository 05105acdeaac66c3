/*
 * Turns one thread's calls into blocks. The caller keeps times from going back, ends only calls
 * that are open, and stays within MAX_DEPTH.
 */
#ifndef FTR_UTILS_TRACE_WRITE_ENCODER_H
#define FTR_UTILS_TRACE_WRITE_ENCODER_H

#include "utils/trace/call_stack.h"
#include "utils/trace/note.h"
#include "utils/trace/write/writer.h"

struct call_encoder {
    struct call_stack stack;
    uint16_t *operations;
    uint8_t *steps;
    uint16_t *sites; /* for each operation; 0 from `count` on */
    size_t count;
    size_t capacity;
    size_t most_events; /* of the pending block */
    uint64_t calls;     /* since the last flush */
    bytes_t operands;
    bytes_t first_stack;
    bytes_t first_sites;
    uint64_t events_since_stack;  /* in the blocks that are written */
    bytes_t packed;               /* the payload of the pending events, if it was made ahead */
    enum note_type attached_type; /* 0 for none */
    bytes_t attached;
    bool has_started;
    bool has_written;
    bool is_final; /* it writes to the file, past the writer's hooks */
    uint32_t file;
    struct block_header header;
    struct trace_writer *writer;
};

void encoder_init(struct call_encoder *encoder, struct trace_writer *writer, uint32_t thread);
/* Writes what is pending. Calls that are still open read as unfinished. */
void encoder_deinit(struct call_encoder *encoder);
void encoder_flush(struct call_encoder *encoder);
/* Has a new encoder go on with the blocks of one that has no open call and nothing pending. */
void encoder_take_over(struct call_encoder *encoder, const struct call_encoder *earlier);
/* Forgets the pending events. */
void encoder_clear(struct call_encoder *encoder);
/* Does the slow part of the next flush now, without touching the writer. */
void encoder_pack_if_full(struct call_encoder *encoder, const struct compressors *compressors);

void encoder_enter(struct call_encoder *encoder, uint64_t time_ns, uint32_t function);
/* Gives its call site to the call that has just been entered, resumed or inherited. */
void encoder_set_site(struct call_encoder *encoder, uint16_t site);
/* As encoder_enter, for a function that is_kernel_side, which is not counted among the calls. */
void encoder_enter_kernel(struct call_encoder *encoder, uint64_t time_ns, uint32_t function);
/* For every end but CALL_SUSPENDED. */
void encoder_leave(struct call_encoder *encoder, uint64_t time_ns, enum call_end end);
/* `id` is unique in the run, and the same for every piece of the call. */
void encoder_suspend(struct call_encoder *encoder, uint64_t time_ns, uint64_t id);
void encoder_resume(struct call_encoder *encoder, uint64_t time_ns, uint32_t function, uint64_t id,
                    uint64_t piece);
/* A suspended call, which had this many pieces, will not go on. */
void encoder_abandon(struct call_encoder *encoder, uint64_t time_ns, uint64_t id, uint64_t pieces);
void encoder_inherit(struct call_encoder *encoder, uint64_t time_ns, uint32_t function);
/* A call of a function that stands for time off the CPU. It is not counted among the calls. */
void encoder_off_cpu(struct call_encoder *encoder, uint64_t start_ns, uint64_t end_ns,
                     uint32_t function);
/* The thread has waited for the recorder until now. */
void encoder_stall(struct call_encoder *encoder, uint64_t time_ns, uint64_t duration_ns);
/* The same for the tracer's routine work, which views do not show. */
void encoder_pause(struct call_encoder *encoder, uint64_t time_ns, uint64_t duration_ns);
/* Records were lost, up to now. End the open calls first. */
void encoder_gap(struct call_encoder *encoder, uint64_t time_ns, uint64_t records);

/* Past this many bytes of operands, the next note starts a new block. */
static inline size_t encoder_most_operands(const struct call_encoder *encoder)
{
    return 8 * encoder->most_events;
}

/* A note past MAX_NOTE_SIZE is left out. */
void encoder_note(struct call_encoder *encoder, uint64_t time_ns, enum note_type type,
                  const void *data, size_t size);
/*
 * Keeps NOTE_ARGUMENTS for the next entry, or NOTE_RESULT for the next CALL_RETURNED, whatever
 * other calls end first. Type 0 drops one that found no taker.
 */
void encoder_attach(struct call_encoder *encoder, enum note_type type, const void *data,
                    size_t size);

/* Plain entries and returns, for a hot loop. The encoder must be left alone until it ends. */
struct encoder_batch {
    struct stack_top top;
    uint16_t *operations;
    uint8_t *steps;
    uint16_t *sites;
    size_t next;
    size_t end; /* there is room while `next` is below this; none between blocks */
    bytes_t *operands;
    size_t others; /* operations that are neither entries nor returns */
};

enum { BATCH_EVENTS = 1024, LAST_BATCH_FUNCTION = OP_LAST - OP_ENTER };

ALWAYS_INLINE struct encoder_batch batch_begin(struct call_encoder *encoder)
{
    /* No more than it has had, so that the stack of a quiet thread stays small. */
    size_t end = MAX(MIN(encoder->capacity, encoder->most_events), encoder->count);
    size_t room = MIN(end - encoder->count, MIN(encoder->count, BATCH_EVENTS));

    room = MIN(room, MAX_DEPTH - encoder->stack.calls.count);
    return (struct encoder_batch){stack_top_take(&encoder->stack, room),
                                  encoder->operations,
                                  encoder->steps,
                                  encoder->sites,
                                  encoder->count,
                                  encoder->count + room,
                                  &encoder->operands,
                                  0};
}

ALWAYS_INLINE void batch_end(struct call_encoder *encoder, const struct encoder_batch *batch)
{
    size_t depth = batch->top.end - batch->top.first;

    /* Entries less returns is the change in depth. */
    encoder->calls +=
        (batch->next - batch->others - encoder->count + depth - encoder->stack.calls.count) / 2;
    encoder->count = batch->next;
    stack_top_put_back(&encoder->stack, &batch->top);
}

ALWAYS_INLINE uint8_t encode_step(bytes_t *operands, uint64_t step_ns)
{
    if (likely(step_ns < STEP_ESCAPE))
        return step_ns;
    bytes_put_varint(operands, step_ns);
    return STEP_ESCAPE;
}

ALWAYS_INLINE void batch_put(struct encoder_batch *batch, uint16_t operation, uint64_t time_ns)
{
    batch->steps[batch->next] = encode_step(batch->operands, time_ns - batch->top.now_ns);
    batch->operations[batch->next++] = operation;
    batch->top.now_ns = time_ns;
}

ALWAYS_INLINE void batch_put_other(struct encoder_batch *batch, uint16_t operation,
                                   uint64_t time_ns)
{
    batch_put(batch, operation, time_ns);
    batch->others++;
}

ALWAYS_INLINE void batch_put_entry(struct encoder_batch *batch, uint64_t time_ns, uint32_t function,
                                   uint16_t site)
{
    batch->sites[batch->next] = site;
    batch_put(batch, OP_ENTER + function, time_ns);
}

ALWAYS_INLINE void batch_enter(struct encoder_batch *batch, uint64_t time_ns, uint32_t function,
                               uint16_t site)
{
    batch_put_entry(batch, time_ns, function, site);
    stack_top_push(&batch->top, function, CALL_ENTERED)->site = site;
}

ALWAYS_INLINE void batch_return(struct encoder_batch *batch, uint64_t time_ns)
{
    uint64_t total_ns;

    batch_put(batch, CALL_RETURNED, time_ns);
    stack_top_pop(&batch->top, &total_ns);
}

/* For an entry that was only put, and never pushed. It must be inside an open call. */
ALWAYS_INLINE void batch_return_at_once(struct encoder_batch *batch, uint64_t time_ns)
{
    batch->top.end[-1].children_ns += time_ns - batch->top.now_ns;
    batch_put(batch, CALL_RETURNED, time_ns);
}

#endif
