#include "utils/analysis/explain/call_sketch.h"

enum { MOST_STROKES = 200000, FIRST_THRESHOLD_NS = 16 };

struct artist {
    struct call_sketch *sketch;
    const struct call_place *place;
    ARRAY(size_t) open; /* strokes, outermost first */
    size_t most_strokes;
    uint32_t thread;
    bool is_suspended;
    uint64_t suspended_id;
};

static void free_strokes(struct stroke *first, const struct stroke *end)
{
    for (; first < end; first++) {
        free(first->arguments);
        free(first->result);
    }
}

static bool is_small(const struct call_sketch *sketch, const struct stroke *stroke)
{
    return stroke->level && !stroke->is_open &&
           (stroke->kind == STROKE_MERGED || stroke->total_ns < sketch->merged_below_ns);
}

/* Adds a stroke whose texts have been freed. There must be room for one more. */
static void merge_into_last(struct call_sketch *sketch, struct stroke small)
{
    struct stroke *last = array_last(&sketch->strokes);

    /* A stall is no part of any call's time. */
    if (small.kind == STROKE_STALL)
        return;
    if (last->kind != STROKE_MERGED || last->level != small.level) {
        last = &sketch->strokes.items[sketch->strokes.count++];
        *last = (struct stroke){.kind = STROKE_MERGED, .level = small.level, .place = small.place};
    }
    last->total_ns += small.total_ns;
    last->calls += small.calls + (small.kind == STROKE_CALL);
    last->marks += small.marks + (small.kind == STROKE_MARK);
}

static void merge_small(struct artist *artist)
{
    struct call_sketch *sketch = artist->sketch;
    struct stroke *strokes = sketch->strokes.items;
    size_t count = sketch->strokes.count;

    sketch->strokes.count = artist->open.count = 0;
    for (size_t i = 0, end; i < count; i = end) {
        struct stroke stroke = strokes[i];

        end = i + 1;
        if (!is_small(sketch, &stroke)) {
            if (stroke.is_open)
                array_add(&artist->open, sketch->strokes.count);
            strokes[sketch->strokes.count++] = stroke;
            continue;
        }
        while (end < count && strokes[end].level > stroke.level)
            end++;
        free_strokes(&strokes[i], &strokes[end]);
        merge_into_last(sketch, stroke);
    }
}

static void make_room(struct artist *artist)
{
    struct call_sketch *sketch = artist->sketch;

    do {
        sketch->merged_below_ns = MAX(2 * sketch->merged_below_ns, FIRST_THRESHOLD_NS);
        merge_small(artist);
        /* Open calls cannot be merged, nor can the pieces of the call itself. */
    } while (sketch->strokes.count > artist->most_strokes / 2 + 2 * artist->open.count &&
             sketch->merged_below_ns < artist->place->end_ns - artist->place->start_ns);
    artist->most_strokes = MAX(artist->most_strokes, 2 * sketch->strokes.count);
}

static void finish_stroke(struct call_sketch *sketch, size_t index)
{
    struct stroke stroke = sketch->strokes.items[index];

    if (!is_small(sketch, &stroke))
        return;
    free_strokes(&sketch->strokes.items[index], array_last(&sketch->strokes) + 1);
    sketch->strokes.count = index;
    merge_into_last(sketch, stroke);
}

static struct stroke *add_stroke(struct artist *artist, enum stroke_kind kind,
                                 const struct call_event *event)
{
    struct call_sketch *sketch = artist->sketch;
    struct open_call call = kind == STROKE_CALL ? *event->call : (struct open_call){0};

    if (sketch->strokes.count - artist->open.count >= artist->most_strokes)
        make_room(artist);
    array_add(&sketch->strokes,
              {kind, artist->open.count,
               .place = {event->thread, call.function, event->depth, event->time_ns, 0, false},
               .origin = call.origin,
               .arguments = event->values.left
                                ? fields_text(event->values, kind == STROKE_MARK ? " " : ", ")
                                : NULL});
    return array_last(&sketch->strokes);
}

static void leave(struct artist *artist, const struct call_event *event)
{
    struct stroke *strokes = artist->sketch->strokes.items;
    size_t index = artist->open.items[--artist->open.count];

    strokes[index].is_open = false;
    strokes[index].end = event->end;
    strokes[index].place.end_ns = event->time_ns;
    strokes[index].total_ns = event->total_ns;
    strokes[index].result = event->values.left ? fields_text(event->values, ", ") : NULL;
    if (artist->open.count)
        strokes[*array_last(&artist->open)].children_ns += event->total_ns;
    finish_stroke(artist->sketch, index);
}

static void draw(struct artist *artist, const struct call_event *event)
{
    struct call_sketch *sketch = artist->sketch;

    if (event->kind == EVENT_ENTER) {
        add_stroke(artist, STROKE_CALL, event)->is_open = true;
        array_add(&artist->open, sketch->strokes.count - 1);
    } else if (event->kind == EVENT_LEAVE && artist->open.count) {
        leave(artist, event);
    } else if (event->kind == EVENT_NOTE) {
        add_stroke(artist, STROKE_MARK, event);
        finish_stroke(sketch, sketch->strokes.count - 1);
    } else if (event->kind == EVENT_STALL) {
        add_stroke(artist, STROKE_STALL, event)->total_ns = event->amount;
        finish_stroke(sketch, sketch->strokes.count - 1);
    }
}

static bool starts_piece(const struct artist *artist, const struct call_event *event)
{
    const struct call_place *place = artist->place;

    if (event->kind != EVENT_ENTER || event->call->function != place->function)
        return false;
    if (artist->is_suspended)
        return event->call->origin == CALL_RESUMED && event->call->id == artist->suspended_id;
    return event->time_ns == place->start_ns && event->thread == place->thread &&
           (place->depth == ANY_DEPTH || place->depth == event->depth);
}

/* Returns whether the sketch is done. */
static bool end_piece(struct artist *artist, const struct call_event *leave)
{
    if (leave->end == CALL_SUSPENDED && artist->place->depth == ANY_DEPTH) {
        artist->is_suspended = true;
        artist->suspended_id = leave->id;
        return false;
    }
    if (artist->is_suspended || leave->time_ns == artist->place->end_ns)
        return true;
    /* It was another call, which took no time. */
    call_sketch_deinit(artist->sketch);
    return false;
}

void call_sketch_init(struct call_sketch *sketch, const struct trace *trace,
                      const struct call_place *place)
{
    struct artist artist = {.sketch = sketch, .place = place, .most_strokes = MOST_STROKES};
    AUTO_FREE bool *chosen = allocate(trace->threads.count, sizeof *chosen);
    struct id_range threads = trace->runs.items[trace->threads.items[place->thread].run].threads;
    struct call_event event;
    struct reader reader;

    *sketch = (struct call_sketch){0};
    memset(chosen + threads.first, place->migrated, threads.count);
    chosen[place->thread] = true;
    reader = reader_open(trace, IN_TIME_ORDER, WITH_VALUES, chosen);
    while (reader_next(&reader, &event) && event.time_ns <= place->end_ns) {
        if (artist.open.count ? event.thread != artist.thread : !starts_piece(&artist, &event))
            continue;
        artist.thread = event.thread;
        draw(&artist, &event);
        if (!artist.open.count && end_piece(&artist, &event))
            break;
    }
    reader_close(&reader);
    array_free(&artist.open);
}

void call_sketch_deinit(struct call_sketch *sketch)
{
    array_for_each(stroke, &sketch->strokes)
        free_strokes(stroke, stroke + 1);
    array_free(&sketch->strokes);
    sketch->merged_below_ns = 0;
}
