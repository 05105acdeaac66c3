#include "utils/filter/lookahead.h"

/* That is a few million calls. Past it the calls that are waiting are kept. */
enum { MOST_BYTES = 32 << 20 };

static struct cursor note_cursor(const struct lookahead *ahead, struct held_note note)
{
    return cursor_over(ahead->events.items + note.at, note.size);
}

static struct held_note attached(const struct lookahead *ahead, enum note_type type)
{
    return ahead->note_type == type ? ahead->note : (struct held_note){0};
}

/* A plain entry or return takes only a few bytes. */
static void put_event(struct lookahead *ahead, const struct stored_event *event, bool waits)
{
    bytes_t *out = &ahead->events;
    uint64_t time_ns = MAX(event->time_ns, ahead->last_ns);

    bytes_put_varint(out, 2 * event->operation + waits);
    bytes_put_varint(out, time_ns - ahead->last_ns);
    ahead->last_ns = time_ns;
    if (operation_enters(event->operation)) {
        bytes_put_varint(out, event->function);
        bytes_put_varint(out, event->site);
    }
    if (event->operation != OP_ENTER && event->operation != CALL_RETURNED) {
        bytes_put_varint(out, event->id);
        bytes_put_varint(out, event->amount);
        bytes_put_sized(out, event->note.next, event->note.left);
    }
    if (waits)
        bytes_put_fixed(out, 0, sizeof(uint32_t));
}

bool held_events_next(struct held_events *held, struct stored_event *event, uint32_t *effects)
{
    struct cursor *bytes = &held->bytes;
    uint64_t head;

    if (!bytes->left)
        return false;
    head = cursor_varint(bytes);
    held->now_ns += cursor_varint(bytes);
    *event = (struct stored_event){head / 2, .time_ns = held->now_ns};
    if (operation_enters(event->operation)) {
        event->function = cursor_varint(bytes);
        event->site = cursor_varint(bytes);
    }
    if (event->operation != OP_ENTER && event->operation != CALL_RETURNED) {
        event->id = cursor_varint(bytes);
        event->amount = cursor_varint(bytes);
        event->note = cursor_sized(bytes);
    }
    *effects = head % 2 ? cursor_fixed(bytes, sizeof *effects) : 0;
    return true;
}

/* Decides the innermost call that waits. Without its end, all applies that would keep it. */
static void decide(struct lookahead *ahead, const struct rule_table *rules, bool has_ended)
{
    struct waiting_call call = ahead->calls.items[--ahead->calls.count];
    uint32_t effects = 0;

    array_for_each(each, &rules->functions.items[call.function].conditional) {
        struct trigger *trigger = *each;

        if (trigger->condition.needs_result && !has_ended) {
            trigger->condition.has_given_up = true;
            effects |= trigger->rule.effects & ~(EFFECT_NOTRACE | EFFECT_HIDE);
        } else if (trigger->condition.needs_result &&
                   condition_holds(&trigger->condition, note_cursor(ahead, call.arguments),
                                   note_cursor(ahead, attached(ahead, NOTE_RESULT)))) {
            effects |= trigger->rule.effects;
        }
    }
    effects = htole32(effects);
    memcpy(ahead->events.items + call.effects_at, &effects, sizeof effects);
}

bool lookahead_take(struct lookahead *ahead, const struct rule_table *rules,
                    const struct stored_event *event)
{
    bool enters = operation_enters(event->operation), leaves = operation_leaves(event->operation);
    bool waits = enters && rules->functions.items[event->function].needs_result;

    put_event(ahead, event, waits);
    if (event->operation == OP_NOTE && (event->id == NOTE_ARGUMENTS || event->id == NOTE_RESULT)) {
        ahead->note_type = event->id;
        ahead->note = (struct held_note){ahead->events.count - event->note.left, event->note.left};
    }
    ahead->depth += enters;
    if (waits)
        array_add(&ahead->calls, {ahead->depth, event->function, attached(ahead, NOTE_ARGUMENTS),
                                  ahead->events.count - sizeof(uint32_t)});
    if (leaves && array_last(&ahead->calls)->depth == ahead->depth)
        decide(ahead, rules, true);
    ahead->depth -= leaves;
    if (enters || leaves)
        ahead->note_type = 0;
    if (ahead->events.count > MOST_BYTES) {
        while (ahead->calls.count)
            decide(ahead, rules, false);
        ahead->depth = 0;
    }
    return !ahead->depth;
}

void lookahead_start(struct lookahead *ahead, const struct rule_table *rules,
                     const struct stored_event *entry, const bytes_t *arguments)
{
    ahead->events.count = ahead->note_type = 0;
    ahead->start_ns = ahead->last_ns = entry->time_ns;
    if (arguments)
        lookahead_take(
            ahead, rules,
            &(struct stored_event){OP_NOTE, .id = NOTE_ARGUMENTS,
                                   .note = cursor_over(arguments->items, arguments->count)});
    lookahead_take(ahead, rules, entry);
}

void lookahead_deinit(struct lookahead *ahead)
{
    array_free(&ahead->events);
    array_free(&ahead->calls);
}
