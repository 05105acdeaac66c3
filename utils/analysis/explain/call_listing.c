#include "utils/analysis/explain/call_listing.h"

enum { MOST_ITEMS = 200000, FIRST_THRESHOLD_NS = 16 };

struct lister {
    struct call_listing *listing;
    const struct call_place *place;
    ARRAY(size_t) open; /* items, outermost first */
    size_t most_items;
    uint32_t thread;
    bool is_suspended;
    uint64_t suspended_id;
};

static void free_items(struct listed_item *first, const struct listed_item *end)
{
    for (; first < end; first++) {
        free(first->arguments);
        free(first->result);
    }
}

static bool is_small(const struct call_listing *listing, const struct listed_item *item)
{
    return item->level && !item->is_open &&
           (item->kind == LISTED_MERGED || item->total_ns < listing->merged_below_ns);
}

/* Adds a item whose texts have been freed. There must be room for one more. */
static void merge_into_last(struct call_listing *listing, struct listed_item small)
{
    struct listed_item *last = array_last(&listing->items);

    /* A stall is no part of any call's time. */
    if (small.kind == LISTED_STALL)
        return;
    if (last->kind != LISTED_MERGED || last->level != small.level) {
        last = &listing->items.items[listing->items.count++];
        *last =
            (struct listed_item){.kind = LISTED_MERGED, .level = small.level, .place = small.place};
    }
    last->total_ns += small.total_ns;
    last->calls += small.calls + (small.kind == LISTED_CALL);
    last->marks += small.marks + (small.kind == LISTED_MARK);
}

static void merge_small(struct lister *lister)
{
    struct call_listing *listing = lister->listing;
    struct listed_item *items = listing->items.items;
    size_t count = listing->items.count;

    listing->items.count = lister->open.count = 0;
    for (size_t i = 0, end; i < count; i = end) {
        struct listed_item item = items[i];

        end = i + 1;
        if (!is_small(listing, &item)) {
            if (item.is_open)
                array_add(&lister->open, listing->items.count);
            items[listing->items.count++] = item;
            continue;
        }
        while (end < count && items[end].level > item.level)
            end++;
        free_items(&items[i], &items[end]);
        merge_into_last(listing, item);
    }
}

static void make_room(struct lister *lister)
{
    struct call_listing *listing = lister->listing;

    do {
        listing->merged_below_ns = MAX(2 * listing->merged_below_ns, FIRST_THRESHOLD_NS);
        merge_small(lister);
        /* Open calls cannot be merged, nor can the pieces of the call itself. */
    } while (listing->items.count > lister->most_items / 2 + 2 * lister->open.count &&
             listing->merged_below_ns < lister->place->end_ns - lister->place->start_ns);
    lister->most_items = MAX(lister->most_items, 2 * listing->items.count);
}

static void finish_item(struct call_listing *listing, size_t index)
{
    struct listed_item item = listing->items.items[index];

    if (!is_small(listing, &item))
        return;
    free_items(&listing->items.items[index], array_last(&listing->items) + 1);
    listing->items.count = index;
    merge_into_last(listing, item);
}

static struct listed_item *add_item(struct lister *lister, enum listed_kind kind,
                                    const struct call_event *event)
{
    struct call_listing *listing = lister->listing;
    struct open_call call = kind == LISTED_CALL ? *event->call : (struct open_call){0};

    if (listing->items.count - lister->open.count >= lister->most_items)
        make_room(lister);
    array_add(&listing->items,
              {kind, lister->open.count,
               .place = {event->thread, call.function, event->depth, event->time_ns, 0, false},
               .origin = call.origin,
               .arguments = event->values.left
                                ? fields_text(event->values, kind == LISTED_MARK ? " " : ", ")
                                : NULL});
    return array_last(&listing->items);
}

static void leave(struct lister *lister, const struct call_event *event)
{
    struct listed_item *items = lister->listing->items.items;
    size_t index = lister->open.items[--lister->open.count];

    items[index].is_open = false;
    items[index].end = event->end;
    items[index].place.end_ns = event->time_ns;
    items[index].total_ns = event->total_ns;
    items[index].result = event->values.left ? fields_text(event->values, ", ") : NULL;
    if (lister->open.count)
        items[*array_last(&lister->open)].children_ns += event->total_ns;
    finish_item(lister->listing, index);
}

static void list_event(struct lister *lister, const struct call_event *event)
{
    struct call_listing *listing = lister->listing;

    if (event->kind == EVENT_ENTER) {
        add_item(lister, LISTED_CALL, event)->is_open = true;
        array_add(&lister->open, listing->items.count - 1);
    } else if (event->kind == EVENT_LEAVE && lister->open.count) {
        leave(lister, event);
    } else if (event->kind == EVENT_NOTE) {
        add_item(lister, LISTED_MARK, event);
        finish_item(listing, listing->items.count - 1);
    } else if (event->kind == EVENT_STALL) {
        add_item(lister, LISTED_STALL, event)->total_ns = event->amount;
        finish_item(listing, listing->items.count - 1);
    }
}

static bool starts_piece(const struct lister *lister, const struct call_event *event)
{
    const struct call_place *place = lister->place;

    if (event->kind != EVENT_ENTER || event->call->function != place->function)
        return false;
    if (lister->is_suspended)
        return event->call->origin == CALL_RESUMED && event->call->id == lister->suspended_id;
    return event->time_ns == place->start_ns && event->thread == place->thread &&
           (place->depth == ANY_DEPTH || place->depth == event->depth);
}

/* Returns whether the listing is done. */
static bool end_piece(struct lister *lister, const struct call_event *leave)
{
    if (leave->end == CALL_SUSPENDED && lister->place->depth == ANY_DEPTH) {
        lister->is_suspended = true;
        lister->suspended_id = leave->id;
        return false;
    }
    if (lister->is_suspended || leave->time_ns == lister->place->end_ns)
        return true;
    /* It was another call, which took no time. */
    call_listing_deinit(lister->listing);
    return false;
}

void call_listing_init(struct call_listing *listing, const struct trace *trace,
                       const struct call_place *place)
{
    struct lister lister = {.listing = listing, .place = place, .most_items = MOST_ITEMS};
    AUTO_FREE bool *chosen = allocate(trace->threads.count, sizeof *chosen);
    struct id_range threads = trace->runs.items[trace->threads.items[place->thread].run].threads;
    struct call_event event;
    struct reader reader;

    *listing = (struct call_listing){0};
    memset(chosen + threads.first, place->migrated, threads.count);
    chosen[place->thread] = true;
    reader = reader_open(trace, IN_TIME_ORDER, WITH_VALUES, chosen);
    while (reader_next(&reader, &event) && event.time_ns <= place->end_ns) {
        if (lister.open.count ? event.thread != lister.thread : !starts_piece(&lister, &event))
            continue;
        lister.thread = event.thread;
        list_event(&lister, &event);
        if (!lister.open.count && end_piece(&lister, &event))
            break;
    }
    reader_close(&reader);
    array_free(&lister.open);
}

void call_listing_deinit(struct call_listing *listing)
{
    array_for_each(item, &listing->items)
        free_items(item, item + 1);
    array_free(&listing->items);
    listing->merged_below_ns = 0;
}
