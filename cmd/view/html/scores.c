#include "cmd/view/html/scores.h"

#include "utils/base/heap.h"

#define WHOLE_SCREEN (UINT64_C(1) << 24)
#define SCORE_OF_SLOWEST (WHOLE_SCREEN << 1)
#define SCORE_OF_LONG (WHOLE_SCREEN << 2)

enum { LEAST_MARGIN_NS = 500 };

struct detail_range {
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t scale_ns;
};

typedef ARRAY(struct detail_range) views_t;

static void find_scale_changes(scale_changes_t *changes, views_t *all)
{
    const struct detail_range *views = all->items;
    heap_t open = {0}; /* the narrowest first */
    size_t next = 0;

    array_sort_by(all, from_ns);
    for (uint64_t now_ns = 0; now_ns != UINT64_MAX;) {
        for (; next < all->count && views[next].from_ns <= now_ns; next++)
            heap_push(&open, (struct heap_entry){views[next].scale_ns, .rank = next});
        while (open.count && views[open.items[0].rank].to_ns < now_ns)
            heap_pop(&open);
        array_add(changes, {now_ns, open.count ? open.items[0].key : 0});
        now_ns = MIN(next < all->count ? views[next].from_ns : UINT64_MAX,
                     open.count ? views[open.items[0].rank].to_ns + 1 : UINT64_MAX);
    }
    array_free(&open);
}

static void place_views(const struct timeline *timeline, scale_changes_t *changes)
{
    size_t thread_count = timeline->job->trace->threads.count;
    AUTO_FREE views_t *views = allocate(thread_count, sizeof *views);

    for (size_t index = 0; index < timeline->survey->function_count; index++) {
        const struct slowest *slowest = &timeline->survey->slowest[index];

        for (size_t rank = 0; timeline->detailed[index] && rank < slowest->count; rank++) {
            const struct noted_call *call = &slowest->calls[rank];
            uint64_t margin_ns = MAX((call->end_ns - call->start_ns) / 2, LEAST_MARGIN_NS);

            array_add(&views[call->thread], {call->start_ns - MIN(margin_ns, call->start_ns),
                                             call->end_ns + margin_ns, margin_ns * (rank + 1)});
        }
    }
    for (size_t i = 0; i < thread_count; i++) {
        find_scale_changes(&changes[i], &views[i]);
        array_free(&views[i]);
    }
}

struct noted_call *noted_as(const struct scoring *scoring, const struct call_event *leave)
{
    struct slowest *slowest;

    if (likely(leave->total_ns < scoring->least_noted_ns[leave->call->function] &&
               leave->end != CALL_SUSPENDED) ||
        leave->call->origin != CALL_ENTERED)
        return NULL;
    slowest =
        &scoring->timeline->survey->slowest[scoring->timeline->job->indexes[leave->call->function]];
    for (struct noted_call *call = slowest->calls; call < slowest->calls + slowest->count; call++)
        if (call->start_ns == leave->call->start_ns && call->thread == leave->thread &&
            (call->total_ns == leave->total_ns || leave->end == CALL_SUSPENDED))
            return call;
    return NULL;
}

uint64_t own_score(const struct scoring *scoring, const struct call_event *leave,
                   uint64_t length_ns, bool is_slowest)
{
    const struct timeline *timeline = scoring->timeline;
    const scale_changes_t *changes = &scoring->changes[leave->thread];
    uint64_t scale_ns;

    if (length_ns >= timeline->least_ns)
        return SCORE_OF_LONG;
    if (is_slowest && timeline->detailed[timeline->job->indexes[leave->call->function]])
        return SCORE_OF_SLOWEST;
    scale_ns = changes->items[array_count_up_to(changes, from_ns, leave->time_ns) - 1].scale_ns;
    return scale_ns ? WHOLE_SCREEN * MIN((double)length_ns / scale_ns, 1) : 0;
}

/* A shorter call scores too little. Workers ask this while the least score rises. */
static struct group_limit limit_at(const struct scoring *scoring, uint32_t thread, uint64_t now_ns)
{
    const scale_changes_t *changes = &scoring->changes[thread];
    size_t next = array_count_up_to(changes, from_ns, now_ns);
    uint64_t least_score = __atomic_load_n(&scoring->least_score, __ATOMIC_RELAXED);
    uint64_t scale_ns = changes->items[next - 1].scale_ns;
    uint64_t least_ns = (double)scale_ns * MIN(least_score - 1, WHOLE_SCREEN) / WHOLE_SCREEN;

    return (struct group_limit){MIN(scoring->timeline->least_ns, scale_ns ? least_ns : UINT64_MAX),
                                next < changes->count ? changes->items[next].from_ns : UINT64_MAX};
}

static struct group_limit limit_of_groups(const void *context, uint32_t thread, uint64_t now_ns)
{
    const struct scoring *scoring = context;
    struct group_limit limit = limit_at(scoring, thread, now_ns);

    limit.until_ns = MIN(limit.until_ns, now_ns + scoring->timeline->longest_merged_ns + 1);
    return limit;
}

struct group_rules scoring_group_rules(const struct scoring *scoring)
{
    return (struct group_rules){scoring->group_limits_ns, limit_of_groups, .context = scoring};
}

/* Whether it may have a call that is kept without being long. */
static bool is_in_view(const struct scoring *scoring, const struct calls_block *calls)
{
    struct group_limit limit = {.until_ns = calls->block.header.begin_ns};

    if (scoring->timeline->lanes[calls->thread] == NO_LANE)
        return false;
    while (limit.until_ns <= calls_block_end_ns(calls)) {
        limit = limit_at(scoring, calls->thread, limit.until_ns);
        if (limit.ns < scoring->timeline->least_ns)
            return true;
    }
    return false;
}

/* A call that spans blocks has only the scores of its callees in the last, which is near enough. */
static void count_scores(const struct scoring *scoring, struct call_decoder *decoder,
                         struct histogram *scores)
{
    ARRAY(uint64_t) best = {0}; /* by depth: of the calls that the open caller has made */
    struct call_event event = {0};

    array_reserve(&best, 1);
    for (struct fast_decoder fast = fast_decoder_take(decoder); fast_decoder_next(&fast, &event);) {
        const struct call_group *group = fast_decoder_group(&fast);

        if (event.kind == EVENT_LEAVE) {
            uint64_t score = own_score(scoring, &event, event.time_ns - event.call->start_ns,
                                       noted_as(scoring, &event));

            array_extend(&best, event.depth + 2);
            score = MAX(score, best.items[event.depth + 1]);
            best.items[event.depth + 1] = 0;
            best.items[event.depth] = MAX(best.items[event.depth], score);
            if (score >= scoring->least_score && score < SCORE_OF_LONG &&
                event.depth < TIMELINE_ROWS)
                histogram_add(scores, score);
        }
        if (group)
            fast_decoder_skip(&fast, group);
    }
    array_free(&best);
}

/* The survey has counted the long calls. */
static size_t room_for_detail(const struct timeline *timeline)
{
    const struct histogram *lengths = &timeline->survey->lengths;
    size_t room = timeline->limits.calls;

    for (uint32_t i = 0; i < lengths->count; i++)
        if (bucket_start_ns(lengths->first + i) >= timeline->least_ns)
            room -= MIN(lengths->counts[i], room);
    return room;
}

/* More calls can only raise it, so lower scores need no counting once it has risen. */
static void find_least_score(struct scoring *scoring)
{
    const struct trace *trace = scoring->timeline->job->trace;
    struct group_rules rules = scoring_group_rules(scoring);
    struct grouper *grouper = grouper_create(trace, &rules);
    size_t room = room_for_detail(scoring->timeline);
    struct histogram scores = {0};
    struct pass_input input = {0};
    struct decoder_set decoders;
    struct calls_block block;
    struct pass pass;

    pass_init(&pass, trace, EVERY_RUN, NULL);
    decoder_set_init(&decoders, trace, BLOCKS_ALONE, 0);
    for (;;) {
        while (grouper_has_room(grouper) && pass_next(&pass, &input, &block))
            if (is_in_view(scoring, &block))
                grouper_push(grouper, &block);
            else
                array_free(&block.payload);
        if (!grouper_pop(grouper, &block))
            break;
        /* Again, so that it does not matter how far ahead the workers are. */
        if (is_in_view(scoring, &block)) {
            struct call_decoder *decoder = decoder_start(&decoders, &block);

            count_scores(scoring, decoder, &scores);
            decoder_finish(&decoders, decoder);
        } else {
            array_free(&block.payload);
        }
        __atomic_store_n(&scoring->least_score,
                         MAX(scoring->least_score, least_with_room(&scores, room)),
                         __ATOMIC_RELAXED);
    }
    grouper_destroy(grouper);
    decoder_set_deinit(&decoders);
    pass_input_deinit(&input);
    pass_deinit(&pass);
    histogram_deinit(&scores);
}

void scoring_init(struct scoring *scoring, const struct timeline *timeline)
{
    const struct trace *trace = timeline->job->trace;

    *scoring = (struct scoring){timeline, allocate(trace->threads.count, sizeof *scoring->changes),
                                allocate(trace->functions.count, sizeof(uint64_t)),
                                allocate(trace->functions.count, sizeof(uint64_t)), 1};
    for (size_t i = 0; i < trace->functions.count; i++) {
        scoring->least_noted_ns[i] =
            timeline->survey->slowest[timeline->job->indexes[i]].calls[SLOWEST_CALLS - 1].total_ns;
        /* Time on the kernel side is summed call by call. */
        if (!is_kernel_side(trace->functions.items[i].kind))
            scoring->group_limits_ns[i] = scoring->least_noted_ns[i];
    }
    place_views(timeline, scoring->changes);
    if (timeline->least_ns)
        find_least_score(scoring);
}

void scoring_deinit(struct scoring *scoring)
{
    for (size_t i = 0; i < scoring->timeline->job->trace->threads.count; i++)
        array_free(&scoring->changes[i]);
    free(scoring->changes);
    free(scoring->least_noted_ns);
    free(scoring->group_limits_ns);
}
