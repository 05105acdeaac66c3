#include "cmd/view/html/timeline.h"

#include "cmd/view/html/scores.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

enum { LONGEST_VALUES = 200, LONG_CALLS_FOR_A_MERGED_SPAN = 4 };

struct open_span {
    uint64_t start_ns;
    uint64_t score;
    /* Of the calls inside. */
    uint64_t calls;
    uint64_t off_cpu_ns;
    uint64_t kernel_ns;
    size_t arguments; /* where its own start */
    enum note_type arguments_type;
    struct span merging;
};

struct drawn_thread {
    const struct call_decoder *decoder;  /* of its latest event */
    ARRAY(struct open_span) frames;      /* the first stands for the thread */
    bytes_t arguments;                   /* of the open calls */
    size_t last_instants[INSTANT_KINDS]; /* counted from 1 */
};

struct drawing {
    struct timeline *timeline;
    struct scoring scoring;
    struct drawn_thread *threads;
};

static void push_frame(struct drawn_thread *thread, const struct call_event *event)
{
    struct open_span *frame;

    if (unlikely(!thread->frames.count))
        array_extend(&thread->frames, 1);
    frame = array_push(&thread->frames);
    frame->start_ns = event->time_ns;
    frame->score = frame->calls = frame->off_cpu_ns = frame->kernel_ns = frame->merging.merged = 0;
    frame->arguments = thread->arguments.count;
    frame->arguments_type = event->note_type;
}

/* Pops the call's frame, with its score filled in. */
static struct open_span *pop_frame(const struct drawing *drawing, struct drawn_thread *thread,
                                   const struct call_event *event, bool is_slowest)
{
    struct open_span *frame = &thread->frames.items[--thread->frames.count];
    uint64_t score =
        own_score(&drawing->scoring, event, event->time_ns - frame->start_ns, is_slowest);

    frame->score = MAX(frame->score, score);
    frame[-1].score = MAX(frame[-1].score, frame->score);
    return frame;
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
                         const struct call_event *leave)
{
    size_t size = thread->arguments.count - frame->arguments;
    struct cursor arguments =
        cursor_over(size ? thread->arguments.items + frame->arguments : NULL, size);
    struct cursor result = decoder_unpack(thread->decoder, leave->note_type, leave->values);
    AUTO_FREE char *text = NULL;

    arguments = decoder_unpack(thread->decoder, frame->arguments_type, arguments);
    if (!arguments.left && !result.left)
        return NULL;
    text = call_values_text(arguments, result);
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
                           .values = has_room ? values_text(thread, frame, leave) : NULL,
                           .lane = timeline->lanes[leave->thread],
                           .function = leave->call->function, .depth = leave->depth,
                           .origin = leave->call->origin, .end = leave->end});
}

/* A span is finished early only inside a caller that is long enough to be kept. */
static void merge(const struct drawing *drawing, struct span *merging, struct span calls)
{
    if (merging->merged && calls.end_ns - merging->start_ns > drawing->timeline->longest_merged_ns)
        finish_merging(drawing->timeline, merging);
    if (!merging->merged) {
        *merging = calls;
        return;
    }
    if (calls.self_ns >= merging->self_ns) {
        merging->self_ns = calls.self_ns;
        merging->function = calls.function;
    }
    merging->end_ns = calls.end_ns;
    merging->total_ns += calls.total_ns;
    merging->merged += calls.merged;
    merging->off_cpu_ns += calls.off_cpu_ns;
    merging->kernel_ns += calls.kernel_ns;
}

static void draw_group(const struct drawing *drawing, uint32_t thread,
                       const struct call_group *group)
{
    struct drawn_thread *drawn = &drawing->threads[thread];
    uint32_t lane = drawing->timeline->lanes[thread];
    struct open_span *caller;

    array_extend(&drawn->frames, 1);
    caller = array_last(&drawn->frames);
    caller->calls += group_calls(group);
    if (lane != NO_LANE && drawn->frames.count - 1 <= TIMELINE_ROWS)
        merge(drawing, &caller->merging,
              (struct span){group->start_ns, group->end_ns, group->total_ns, group->longest_ns,
                            group_calls(group), .lane = lane, .function = group->longest_function,
                            .depth = drawn->frames.count - 1});
}

static void draw_call(const struct drawing *drawing, struct drawn_thread *thread,
                      const struct call_event *leave)
{
    struct timeline *timeline = drawing->timeline;
    uint64_t kind = timeline->job->trace->functions.items[leave->call->function].kind;
    struct noted_call *noted = noted_as(&drawing->scoring, leave);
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
        noted->values = values_text(thread, frame, leave);
    }
    if (timeline->lanes[leave->thread] != NO_LANE && leave->depth <= TIMELINE_ROWS) {
        if (frame->score >= drawing->scoring.least_score && leave->depth < TIMELINE_ROWS)
            keep(timeline, thread, frame, leave);
        else
            merge(drawing, &frame[-1].merging,
                  (struct span){frame->start_ns, leave->time_ns, leave->total_ns, leave->total_ns,
                                frame->calls, frame->off_cpu_ns, frame->kernel_ns,
                                .lane = timeline->lanes[leave->thread],
                                .function = leave->call->function, .depth = leave->depth});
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

static void draw(const struct drawing *drawing, const struct call_event *event)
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

static void draw_calls(const struct drawing *drawing)
{
    struct group_rules rules = scoring_group_rules(&drawing->scoring);
    struct reader reader =
        reader_open_grouped(drawing->timeline->job->trace, WITH_STORED_VALUES, &rules);

    for (struct call_event event = {0}; reader_next(&reader, &event);) {
        const struct call_group *group = fast_decoder_group(&reader.fast);

        drawing->threads[event.thread].decoder = reader.fast.decoder;
        draw(drawing, &event);
        if (group) {
            draw_group(drawing, event.thread, group);
            fast_decoder_skip(&reader.fast, group);
        }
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

void timeline_build(struct timeline *timeline)
{
    const struct timeline_limits *limits = &timeline->limits;
    size_t count = timeline->job->trace->threads.count;
    AUTO_FREE struct drawn_thread *threads = allocate(count, sizeof *threads);
    struct drawing drawing = {timeline, .threads = threads};

    if (least_with_room(&timeline->survey->lengths, limits->calls))
        timeline->least_ns = least_with_room(&timeline->survey->lengths, limits->long_calls);
    timeline->least_with_values_ns =
        least_with_room(&timeline->survey->lengths_with_values, limits->calls_with_values);
    timeline->longest_merged_ns = MAX(timeline->least_ns, timeline->lanes_ns / limits->long_calls *
                                                              LONG_CALLS_FOR_A_MERGED_SPAN);
    scoring_init(&drawing.scoring, timeline);
    draw_calls(&drawing);
    scoring_deinit(&drawing.scoring);
    for (struct drawn_thread *thread = threads; thread < threads + count; thread++) {
        if (thread->frames.count)
            finish_merging(timeline, &thread->frames.items[0].merging);
        array_free(&thread->frames);
        array_free(&thread->arguments);
    }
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
