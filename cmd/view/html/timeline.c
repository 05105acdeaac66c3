/*
 * Each call gets a score: the share of the screen that it would take when a slowest call around it
 * is in view, or its best callee's score. One pass counts the scores, and the next keeps the best.
 */
#include "cmd/view/html/timeline.h"

#include "cmd/view/text/call_words.h"
#include "utils/base/heap.h"
#include "utils/base/units.h"
#include "utils/trace/read/skip.h"

#define WHOLE_SCREEN (UINT64_C(1) << 24)
#define SCORE_OF_SLOWEST (WHOLE_SCREEN << 1)
#define SCORE_OF_LONG (WHOLE_SCREEN << 2)

enum {
    LEAST_MARGIN_NS = 500,
    LONGEST_VALUES = 200,
    LONG_CALLS_FOR_A_MERGED_SPAN = 4,
    SCORES_BETWEEN_RAISES = 1 << 14,
};

struct detail_range {
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t scale_ns;
};

struct open_span {
    uint64_t start_ns;
    uint64_t score;
    /* Of the calls inside. */
    uint64_t calls;
    uint64_t off_cpu_ns;
    uint64_t kernel_ns;
    size_t arguments; /* where its own start */
    struct span merging;
};

struct drawn_thread {
    ARRAY(struct open_span) frames;   /* the first stands for the thread */
    bytes_t arguments;                /* of the open calls */
    ARRAY(struct detail_range) views; /* by their starts */
    size_t next_view;
    ARRAY(uint64_t) noted_starts_ns; /* in order, and then UINT64_MAX */
    size_t next_noted;
    heap_t open_views; /* the narrowest first */
    uint64_t scale_ns; /* of that one, until `view_ends_ns` */
    uint64_t view_ends_ns;
    uint64_t least_scoring_ns;           /* a shorter call has too little of that view to be kept */
    size_t last_instants[INSTANT_KINDS]; /* counted from 1 */
};

/* What the hot loops need of a function of the trace. */
struct drawn_function {
    uint64_t least_noted_ns; /* no shorter call is among its slowest */
    uint64_t kind;
};

struct drawing {
    struct timeline *timeline;
    const struct drawn_function *functions;
    struct drawn_thread *threads;
    struct histogram scores;
    uint64_t scored_calls;
    uint64_t least_score; /* it rises while the scores are counted */
    uint64_t longest_merged_ns;
    struct skipper skipper;
};

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void place_views(const struct timeline *timeline, struct drawn_thread *threads)
{
    for (size_t index = 0; index < timeline->survey->function_count; index++) {
        const struct slowest *slowest = &timeline->survey->slowest[index];

        for (size_t rank = 0; rank < slowest->count; rank++) {
            const struct noted_call *call = &slowest->calls[rank];
            uint64_t margin_ns = MAX((call->end_ns - call->start_ns) / 2, LEAST_MARGIN_NS);

            array_add(&threads[call->thread].noted_starts_ns, call->start_ns);
            if (timeline->detailed[index])
                array_add(&threads[call->thread].views,
                          {call->start_ns - MIN(margin_ns, call->start_ns),
                           call->end_ns + margin_ns, margin_ns * (rank + 1)});
        }
    }
    for (size_t i = 0; i < timeline->job->trace->threads.count; i++) {
        array_sort_by(&threads[i].views, from_ns);
        array_add(&threads[i].noted_starts_ns, UINT64_MAX);
        array_sort(&threads[i].noted_starts_ns, compare_times);
    }
}

static void follow_views(struct drawn_thread *thread, uint64_t now_ns, uint64_t least_score)
{
    heap_t *open = &thread->open_views;
    struct detail_range *views = thread->views.items;

    for (; thread->next_view < thread->views.count && views[thread->next_view].from_ns <= now_ns;
         thread->next_view++)
        heap_push(open, (struct heap_entry){views[thread->next_view].scale_ns, thread->next_view,
                                            &views[thread->next_view]});
    while (open->count && ((const struct detail_range *)open->items[0].value)->to_ns < now_ns)
        heap_pop(open);
    thread->view_ends_ns =
        thread->next_view < thread->views.count ? views[thread->next_view].from_ns : UINT64_MAX;
    thread->least_scoring_ns = UINT64_MAX;
    if (!open->count)
        return;
    thread->view_ends_ns =
        MIN(thread->view_ends_ns, ((const struct detail_range *)open->items[0].value)->to_ns + 1);
    thread->scale_ns = open->items[0].key;
    thread->least_scoring_ns =
        (double)thread->scale_ns * MIN(least_score - 1, WHOLE_SCREEN) / WHOLE_SCREEN;
}

ALWAYS_INLINE uint64_t share_of_view(const struct drawing *drawing, struct drawn_thread *thread,
                                     uint64_t now_ns, uint64_t length_ns)
{
    if (unlikely(now_ns >= thread->view_ends_ns))
        follow_views(thread, now_ns, drawing->least_score);
    if (likely(length_ns < thread->least_scoring_ns))
        return 0;
    return WHOLE_SCREEN * MIN((double)length_ns / thread->scale_ns, 1);
}

/* The call among its function's slowest that this is, or is the first piece of. */
ALWAYS_INLINE struct noted_call *noted_as(const struct drawing *drawing,
                                          const struct call_event *leave)
{
    struct slowest *slowest;

    if (likely(leave->total_ns < drawing->functions[leave->call->function].least_noted_ns &&
               leave->end != CALL_SUSPENDED) ||
        leave->call->origin != CALL_ENTERED)
        return NULL;
    slowest =
        &drawing->timeline->survey->slowest[drawing->timeline->job->indexes[leave->call->function]];
    for (struct noted_call *call = slowest->calls; call < slowest->calls + slowest->count; call++)
        if (call->start_ns == leave->call->start_ns && call->thread == leave->thread &&
            (call->total_ns == leave->total_ns || leave->end == CALL_SUSPENDED))
            return call;
    return NULL;
}

ALWAYS_INLINE void push_frame(struct drawn_thread *thread, const struct call_event *event)
{
    struct open_span *frame;

    if (unlikely(!thread->frames.count))
        array_extend(&thread->frames, 1);
    frame = array_push(&thread->frames);
    frame->start_ns = event->time_ns;
    frame->score = frame->calls = frame->off_cpu_ns = frame->kernel_ns = frame->merging.merged = 0;
    frame->arguments = thread->arguments.count;
}

/* Pops the call's frame, with its score filled in. */
ALWAYS_INLINE struct open_span *pop_frame(const struct drawing *drawing,
                                          struct drawn_thread *thread,
                                          const struct call_event *event, bool is_slowest)
{
    const struct timeline *timeline = drawing->timeline;
    struct open_span *frame = &thread->frames.items[--thread->frames.count];
    uint64_t length_ns = event->time_ns - frame->start_ns, score;

    if (length_ns >= timeline->least_ns)
        score = SCORE_OF_LONG;
    else if (is_slowest && timeline->detailed[timeline->job->indexes[event->call->function]])
        score = SCORE_OF_SLOWEST;
    else
        score = share_of_view(drawing, thread, event->time_ns, length_ns);
    frame->score = MAX(frame->score, score);
    frame[-1].score = MAX(frame[-1].score, frame->score);
    return frame;
}

/* Most calls are inside one that is too short to be kept, and need only be counted. */
ALWAYS_INLINE void skip_short_call(struct drawing *drawing, const struct call_event *event,
                                   struct fast_decoder *fast)
{
    struct drawn_thread *thread = &drawing->threads[event->thread];
    const struct open_call *call = event->call;
    uint64_t now_ns = event->time_ns, limit_ns;

    if (event->kind != EVENT_ENTER || !drawing->timeline->least_ns || now_ns != call->start_ns ||
        is_kernel_side(drawing->functions[call->function].kind))
        return;
    if (unlikely(now_ns >= thread->view_ends_ns))
        follow_views(thread, now_ns, drawing->least_score);
    while (unlikely(thread->noted_starts_ns.items[thread->next_noted] < now_ns))
        thread->next_noted++;
    limit_ns = MIN(now_ns + MIN(drawing->timeline->least_ns, thread->least_scoring_ns),
                   MIN(thread->view_ends_ns, thread->noted_starts_ns.items[thread->next_noted]));
    array_last(&thread->frames)->calls = skip_call(&drawing->skipper, fast, limit_ns);
}

/* More calls can only raise it, so lower scores need no counting from here on. */
static void raise_least_score(struct drawing *drawing)
{
    uint64_t least = least_with_room(&drawing->scores, drawing->timeline->limits.calls);

    drawing->least_score = MAX(drawing->least_score, MIN(least, SCORE_OF_LONG));
}

static void add_score(struct drawing *drawing, struct drawn_thread *thread, uint64_t score)
{
    histogram_add(&drawing->scores, score);
    if (++drawing->scored_calls % SCORES_BETWEEN_RAISES)
        return;
    raise_least_score(drawing);
    thread->view_ends_ns = 0;
}

ALWAYS_INLINE void count_score(struct drawing *drawing, const struct call_event *event)
{
    struct drawn_thread *thread = &drawing->threads[event->thread];

    if (event->kind == EVENT_ENTER) {
        push_frame(thread, event);
    } else if (event->kind == EVENT_LEAVE) {
        const struct open_span *frame = pop_frame(drawing, thread, event, noted_as(drawing, event));

        if (unlikely(frame->score >= drawing->least_score) && event->depth < TIMELINE_ROWS &&
            drawing->timeline->lanes[event->thread] != NO_LANE)
            add_score(drawing, thread, frame->score);
    }
}

static void add_span(struct timeline *timeline, struct span span)
{
    span.order = timeline->spans.count;
    array_add(&timeline->spans, span);
}

static void finish_merging(struct timeline *timeline, struct span *merging)
{
    if (merging->merged)
        add_span(timeline, *merging);
    timeline->merged_calls += merging->merged;
    merging->merged = 0;
}

/* "(a=1, b=2) = 3", or null. */
static char *values_text(const struct drawn_thread *thread, const struct open_span *frame,
                         struct cursor result)
{
    size_t size = thread->arguments.count - frame->arguments;
    AUTO_FREE char *text = NULL;

    if (!size && !result.left)
        return NULL;
    text = call_values_text(
        cursor_over(size ? thread->arguments.items + frame->arguments : NULL, size), result);
    return clipped_text(text, LONGEST_VALUES);
}

static void keep(struct timeline *timeline, const struct drawn_thread *thread,
                 struct open_span *frame, const struct call_event *leave)
{
    bool has_room = leave->time_ns - frame->start_ns >= timeline->least_with_values_ns;

    finish_merging(timeline, &frame->merging);
    finish_merging(timeline, &frame[-1].merging);
    add_span(timeline,
             (struct span){frame->start_ns, leave->time_ns, leave->total_ns, leave->self_ns,
                           .values = has_room ? values_text(thread, frame, leave->values) : NULL,
                           .lane = timeline->lanes[leave->thread],
                           .function = leave->call->function, .depth = leave->depth,
                           .origin = leave->call->origin, .end = leave->end});
}

/* A span is finished early only inside a caller that is long enough to be kept. */
ALWAYS_INLINE void merge(const struct drawing *drawing, struct open_span *frame,
                         const struct call_event *leave)
{
    struct span *merging = &frame[-1].merging;

    if (merging->merged && leave->time_ns - merging->start_ns > drawing->longest_merged_ns)
        finish_merging(drawing->timeline, merging);
    if (!merging->merged)
        *merging = (struct span){frame->start_ns, .lane = drawing->timeline->lanes[leave->thread],
                                 .depth = leave->depth};
    if (leave->total_ns >= merging->self_ns) {
        merging->self_ns = leave->total_ns;
        merging->function = leave->call->function;
    }
    merging->end_ns = leave->time_ns;
    merging->total_ns += leave->total_ns;
    merging->merged += frame->calls;
    merging->off_cpu_ns += frame->off_cpu_ns;
    merging->kernel_ns += frame->kernel_ns;
}

ALWAYS_INLINE void draw_call(const struct drawing *drawing, struct drawn_thread *thread,
                             const struct call_event *leave)
{
    struct timeline *timeline = drawing->timeline;
    uint64_t kind = drawing->functions[leave->call->function].kind;
    struct noted_call *noted = noted_as(drawing, leave);
    struct open_span *frame = pop_frame(drawing, thread, leave, noted);

    if (unlikely(is_kernel_side(kind)))
        *(is_off_cpu(kind) ? &frame->off_cpu_ns : &frame->kernel_ns) += leave->self_ns;
    frame[-1].calls += ++frame->calls;
    frame[-1].off_cpu_ns += frame->off_cpu_ns;
    frame[-1].kernel_ns += frame->kernel_ns;
    if (unlikely(noted)) {
        noted->depth = leave->depth;
        noted->end_ns = leave->time_ns;
        free(noted->values);
        noted->values = values_text(thread, frame, leave->values);
    }
    if (timeline->lanes[leave->thread] != NO_LANE && leave->depth <= TIMELINE_ROWS) {
        if (frame->score >= drawing->least_score && leave->depth < TIMELINE_ROWS)
            keep(timeline, thread, frame, leave);
        else
            merge(drawing, frame, leave);
    }
    thread->arguments.count = frame->arguments;
}

static char *instant_text(const struct call_event *event)
{
    AUTO_FREE char *text = NULL;

    if (event->kind == EVENT_STALL)
        return format_text("Waited %s for the recorder, charged to no function",
                           duration_text(event->amount).text);
    if (event->kind == EVENT_GAP)
        return format_text("%s record%s lost",
                           event->amount ? count_text(event->amount).text : "Some",
                           plural(event->amount));
    text = fields_text(event->values, " ");
    return clipped_text(text, LONGEST_VALUES);
}

static void draw_instant(struct timeline *timeline, struct drawn_thread *thread,
                         const struct call_event *event, enum instant_kind kind)
{
    size_t *last = &thread->last_instants[kind];
    bool is_crowded = timeline->survey->instants[kind] > timeline->limits.instants;

    if (is_crowded && *last &&
        event->time_ns - timeline->instants.items[*last - 1].time_ns <=
            timeline->lanes_ns / timeline->limits.instants) {
        timeline->instants.items[*last - 1].count++;
        timeline->merges_instants = true;
        return;
    }
    array_add(&timeline->instants,
              {kind, timeline->lanes[event->thread], event->time_ns, 1, instant_text(event)});
    *last = timeline->instants.count;
}

ALWAYS_INLINE void draw(const struct drawing *drawing, const struct call_event *event)
{
    struct drawn_thread *thread = &drawing->threads[event->thread];
    enum instant_kind instant = instant_kind_of(event);

    if (event->kind == EVENT_ENTER) {
        push_frame(thread, event);
        if (unlikely(event->values.left))
            bytes_put(&thread->arguments, event->values.next, event->values.left);
    } else if (event->kind == EVENT_LEAVE) {
        draw_call(drawing, thread, event);
    } else if (instant != INSTANT_KINDS && drawing->timeline->lanes[event->thread] != NO_LANE) {
        draw_instant(drawing->timeline, thread, event, instant);
    }
}

ALWAYS_INLINE void read_calls(struct drawing *drawing, bool draws)
{
    struct reader reader =
        reader_open(drawing->timeline->job->trace, IN_FILE_ORDER, draws ? WITH_VALUES : 0, NULL);

    for (struct call_event event = {0}; reader_next(&reader, &event);) {
        if (draws)
            draw(drawing, &event);
        else
            count_score(drawing, &event);
        skip_short_call(drawing, &event, &reader.fast);
    }
    reader_close(&reader);
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    if (a->lane != b->lane)
        return COMPARE(a->lane, b->lane);
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->order, b->order);
}

static struct drawn_function *describe_functions(const struct timeline *timeline)
{
    const struct trace *trace = timeline->job->trace;
    struct drawn_function *functions = allocate(trace->functions.count, sizeof *functions);

    for (size_t i = 0; i < trace->functions.count; i++)
        functions[i] = (struct drawn_function){
            timeline->survey->slowest[timeline->job->indexes[i]].calls[SLOWEST_CALLS - 1].total_ns,
            trace->functions.items[i].kind};
    return functions;
}

void timeline_build(struct timeline *timeline)
{
    const struct timeline_limits *limits = &timeline->limits;
    size_t count = timeline->job->trace->threads.count;
    AUTO_FREE struct drawn_thread *threads = allocate(count, sizeof *threads);
    AUTO_FREE struct drawn_function *functions = describe_functions(timeline);
    struct drawing drawing = {timeline, functions, threads, .least_score = 1};

    if (least_with_room(&timeline->survey->lengths, limits->calls))
        timeline->least_ns = least_with_room(&timeline->survey->lengths, limits->long_calls);
    timeline->least_with_values_ns =
        least_with_room(&timeline->survey->lengths_with_values, limits->calls_with_values);
    drawing.longest_merged_ns = MAX(timeline->least_ns, timeline->lanes_ns / limits->long_calls *
                                                            LONG_CALLS_FOR_A_MERGED_SPAN);
    if (timeline->least_ns) {
        place_views(timeline, threads);
        read_calls(&drawing, false);
        raise_least_score(&drawing);
        histogram_deinit(&drawing.scores);
        for (size_t i = 0; i < count; i++)
            threads[i].next_view = threads[i].next_noted = threads[i].open_views.count =
                threads[i].view_ends_ns = 0;
    }
    read_calls(&drawing, true);
    for (struct drawn_thread *thread = threads; thread < threads + count; thread++) {
        if (thread->frames.count)
            finish_merging(timeline, &thread->frames.items[0].merging);
        array_free(&thread->frames);
        array_free(&thread->arguments);
        array_free(&thread->views);
        array_free(&thread->noted_starts_ns);
        array_free(&thread->open_views);
    }
    skipper_deinit(&drawing.skipper);
    array_sort(&timeline->spans, compare_spans);
}

void timeline_deinit(struct timeline *timeline)
{
    array_for_each(span, &timeline->spans)
        free(span->values);
    array_for_each(instant, &timeline->instants)
        free(instant->text);
    array_free(&timeline->spans);
    array_free(&timeline->instants);
}
