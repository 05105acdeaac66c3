/*
 * Works out how one thread's calls nest, from the stack addresses in its records.
 *
 * Its open calls are a list of segments, one for each stack in use: the thread's own, then a
 * coroutine's, then a signal stack. A record that does not fit the innermost call says where the
 * thread now is. Calls below that place on the same stack have been unwound; a coroutine that was
 * left is parked in the image, from where any thread can resume it.
 *
 * No count depends on this being right: every entry is one call.
 */
#ifndef FTR_CMD_RECORD_NESTING_TRACKER_H
#define FTR_CMD_RECORD_NESTING_TRACKER_H

#include "cmd/record/host/workers.h"
#include "cmd/record/nesting/context.h"
#include "cmd/record/nesting/image.h"
#include "utils/trace/write/encoder.h"

/* Less is routine: a call seen for the first time, or a new chunk. */
enum { SHORTEST_STALL_NS = 2000000 };

enum stack_kind { STACK_OWN, STACK_COROUTINE, STACK_SIGNAL };

struct segment {
    size_t first; /* frame */
    enum stack_kind kind;
};

typedef ARRAY(uint16_t) site_numbers_t;

struct open_calls {
    ARRAY(struct stack_frame) frames;
    ARRAY(struct segment) segments;
};

/* Told of each call that the next exit ends, just before: there are several after tail calls. */
struct exit_watcher {
    void (*notify)(void *context, struct call_encoder *encoder, uint32_t function);
    void *context;
};

struct tracker {
    struct exit_watcher watcher;
    struct context *context; /* null unless ftr has attached to the thread, or to its parent */
    size_t context_depth;    /* how many of its calls are at the bottom of the encoder's stack */
    struct open_calls open;  /* in step with the rest of that */
    struct call_encoder encoder;
    struct thread_entry thread;
    bool announced; /* the thread is in the trace */
    struct image *image;
    struct worker *worker; /* that drains it, while other workers drain other threads; else null */
    struct stack_range own_stack;
    struct stack_range signal_stack;
    uint32_t greenlet; /* that is running; 0 for the main one */
    uint64_t too_deep; /* calls given up for want of depth */
};

void tracker_init(struct tracker *tracker, struct trace_writer *writer, struct image *image,
                  struct thread_entry thread, struct stack_range own_stack);
void tracker_deinit(struct tracker *tracker);

/* Puts the thread in the trace. One that never has a call or a note stays out. */
void tracker_announce(struct tracker *tracker);

void tracker_enter(struct tracker *tracker, uint64_t ns, uint32_t kind, struct probe_meaning probe,
                   uint64_t address);
/* For RECORD_UNWIND, the function is ignored. False if no open call matches. */
bool tracker_exit(struct tracker *tracker, uint64_t ns, uint32_t kind, uint32_t function,
                  uint64_t place);
/* For an exit with SLOT_SHARED. It ends the innermost call of that function. */
void tracker_exit_shared(struct tracker *tracker, uint64_t ns, uint32_t function,
                         enum call_end end);
/* Ends, at an earlier time than its own, the calls that a record shows to have been unwound. */
void tracker_unwind(struct tracker *tracker, uint64_t ns, uint32_t kind, struct probe_meaning probe,
                    uint64_t address);
/* For RECORD_SWITCH and RECORD_JUMP. */
void tracker_move(struct tracker *tracker, uint64_t ns, uint64_t address);
/* For any record with SLOT_SHARED in its value: moves the thread to the greenlet that it names. */
void tracker_follow_greenlet(struct tracker *tracker, uint64_t ns, uint64_t value);
/* Whether the innermost call is an inlined one. If so, gives the function whose frame it shares. */
bool tracker_is_in_inlined(const struct tracker *tracker, uint32_t *function);
/* Unwinds the calls that are inlined in that function. */
void tracker_end_inlined(struct tracker *tracker, uint64_t ns);
/* A new coroutine starts here, so whatever was parked here is over. */
void tracker_declare_stack(struct tracker *tracker, uint64_t ns, struct stack_range range);
void tracker_end_all(struct tracker *tracker, uint64_t ns, enum call_end end);
/* `fields` follow its name. */
void tracker_mark(struct tracker *tracker, uint64_t ns, const char *name, struct cursor fields);
void tracker_stall(struct tracker *tracker, uint64_t ns, uint64_t duration_ns);
void tracker_gap(struct tracker *tracker, uint64_t from_ns, uint64_t to_ns, uint64_t records);
/* With no traced call open: ends or opens calls of the context, until this many are open. */
void tracker_show_context(struct tracker *tracker, uint64_t ns, size_t depth);
/* Opens a forked child's copies of its parent's calls. */
void tracker_inherit(struct tracker *tracker, uint64_t ns, const struct open_calls *calls,
                     const site_numbers_t *sites);
/* Whether a record at this address cannot involve a stack that other threads use. */
bool tracker_is_private(const struct tracker *tracker, uint64_t address);

/* With the context. */
static inline size_t tracker_depth(const struct tracker *tracker)
{
    return tracker->context_depth + tracker->open.frames.count;
}

/* For a call that has no place on the stack where `address` is: above all that it may call. */
static inline uint64_t outermost_slot(const struct tracker *tracker, uint64_t address)
{
    return (range_has(tracker->own_stack, address) ? tracker->own_stack.high - 1 : address) &
           -sizeof address;
}

/* For an entry with this value. */
static inline uint64_t tracker_slot_for(const struct tracker *tracker, uint64_t value)
{
    if (!(value & SLOT_SHARED))
        return value;
    if (tracker->open.frames.count &&
        greenlet_at(array_last(&tracker->open.frames)->slot) == tracker->greenlet)
        return array_last(&tracker->open.frames)->slot;
    return tracker->greenlet ? greenlet_stack(tracker->greenlet).high - sizeof value
                             : outermost_slot(tracker, value);
}

/* For an entry that is known to be inside all of them, on the thread's own stack. */
void open_calls_add(struct open_calls *calls, uint32_t kind, uint32_t function, uint64_t slot);
void open_calls_copy(struct open_calls *copy, const struct open_calls *calls);
void open_calls_free(struct open_calls *calls);

#endif
