#include "utils/trace/read/pieces.h"

enum { ID_BITS = 44 };

struct partial_call {
    struct whole_call sum;
    uint64_t seen;
    uint64_t expected; /* 0 until the last piece is known */
};

static void add_piece(struct partial_call *call, const struct call_event *event)
{
    call->sum.migrated |= call->seen++ && call->sum.thread != event->thread;
    if (!call->sum.entered)
        call->sum.thread = event->thread;
    call->sum.end_ns = MAX(call->sum.end_ns, event->time_ns);
    call->sum.function = event->call->function;
    call->sum.total_ns += event->total_ns;
    call->sum.self_ns += event->self_ns;
    if (event->call->origin == CALL_ENTERED) {
        call->sum.entered = true;
        call->sum.start_ns = event->call->start_ns;
    } else if (event->end != CALL_SUSPENDED) {
        call->expected = event->call->piece + 1;
    }
}

uint64_t piece_key(const struct call_event *event)
{
    bool resumed = event->kind == EVENT_LEAVE && event->call->origin == CALL_RESUMED;

    return (resumed ? event->call->id : event->id) + ((uint64_t)event->run << ID_BITS);
}

bool pieces_add(struct pieces *pieces, const struct call_event *event, struct whole_call *whole)
{
    uint64_t key = piece_key(event);
    struct partial_call *call;
    bool complete;

    pthread_mutex_lock(&pieces->lock);
    call = map_intern(&pieces->calls, key, sizeof *call);
    call->sum.key = key;
    if (event->kind == EVENT_ABANDON)
        call->expected = event->amount;
    else
        add_piece(call, event);
    complete = call->seen && call->seen == call->expected;
    if (complete) {
        *whole = call->sum;
        free(map_remove(&pieces->calls, key));
    }
    pthread_mutex_unlock(&pieces->lock);
    return complete;
}

bool pieces_take_rest(struct pieces *pieces, struct whole_call *whole)
{
    for (;;) {
        AUTO_FREE struct partial_call *call = map_pop(&pieces->calls);

        if (!call)
            return false;
        if (call->seen) {
            *whole = call->sum;
            return true;
        }
    }
}
