#include "cmd/view/html/survey.h"

#include "utils/trace/read/pieces.h"

enum { CALLS_BETWEEN_RAISES = 1 << 14 };

struct survey_state {
    struct survey *survey;
    uint64_t counted_calls;
    uint64_t least_counted_ns; /* no page has room for a shorter call, just for being long */
    const uint32_t *indexes;
    uint64_t *least_ns; /* by function of the trace: no shorter call is among its slowest */
    struct pieces pieces;
    bool (*has_arguments)[TIMELINE_ROWS]; /* for each thread */
};

static void offer(struct slowest *slowest, struct noted_call call)
{
    size_t place = slowest->count;

    while (place && slowest->calls[place - 1].total_ns < call.total_ns)
        place--;
    if (place == SLOWEST_CALLS)
        return;
    slowest->count += slowest->count < SLOWEST_CALLS;
    memmove(&slowest->calls[place + 1], &slowest->calls[place],
            (slowest->count - place - 1) * sizeof call);
    slowest->calls[place] = call;
}

static void offer_whole(struct survey_state *survey_state, const struct whole_call *call)
{
    if (call->entered)
        offer(&survey_state->survey->slowest[survey_state->indexes[call->function]],
              (struct noted_call){call->total_ns, call->start_ns, call->end_ns,
                                  .thread = call->thread});
}

static void take_piece(struct survey_state *survey_state, struct call_event event)
{
    struct whole_call whole;

    if (pieces_add(&survey_state->pieces, &event, &whole))
        offer_whole(survey_state, &whole);
}

/* The bucket that is the first too many must have all its calls, or there would seem to be room. */
static void raise_least_counted(struct survey_state *survey_state)
{
    uint64_t least_ns = least_with_room(&survey_state->survey->lengths, PAGE_CALLS);

    if (least_ns)
        __atomic_store_n(&survey_state->least_counted_ns, bucket_start_ns(bucket_of(least_ns) - 1),
                         __ATOMIC_RELAXED);
}

static struct group_limit limit_of_groups(const void *context, uint32_t thread, uint64_t now_ns)
{
    const struct survey_state *survey_state = context;

    (void)thread, (void)now_ns;
    return (struct group_limit){__atomic_load_n(&survey_state->least_counted_ns, __ATOMIC_RELAXED),
                                UINT64_MAX};
}

ALWAYS_INLINE void take_leave(struct survey_state *survey_state, const struct call_event *leave)
{
    uint64_t length_ns = leave->time_ns - leave->call->start_ns;
    struct survey *survey = survey_state->survey;
    struct slowest *slowest;

    if (likely(leave->depth < TIMELINE_ROWS)) {
        histogram_add(&survey->lengths, length_ns);
        if (unlikely(++survey_state->counted_calls % CALLS_BETWEEN_RAISES == 0))
            raise_least_counted(survey_state);
        if (leave->values.left || survey_state->has_arguments[leave->thread][leave->depth])
            histogram_add(&survey->lengths_with_values, length_ns);
    }
    if (unlikely(is_piece(leave))) {
        take_piece(survey_state, *leave);
    } else if (unlikely(leave->total_ns >= survey_state->least_ns[leave->call->function]) &&
               leave->call->origin == CALL_ENTERED) {
        slowest = &survey->slowest[survey_state->indexes[leave->call->function]];
        offer(slowest, (struct noted_call){leave->total_ns, leave->call->start_ns, leave->time_ns,
                                           .thread = leave->thread});
        if (slowest->count == SLOWEST_CALLS)
            __atomic_store_n(&survey_state->least_ns[leave->call->function],
                             slowest->calls[SLOWEST_CALLS - 1].total_ns + 1, __ATOMIC_RELAXED);
    }
}

ALWAYS_INLINE void take(struct survey_state *survey_state, const struct call_event *event)
{
    if (event->kind == EVENT_ENTER) {
        if (event->depth < TIMELINE_ROWS)
            survey_state->has_arguments[event->thread][event->depth] = event->values.left;
    } else if (event->kind == EVENT_LEAVE) {
        take_leave(survey_state, event);
    } else if (event->kind == EVENT_ABANDON) {
        take_piece(survey_state, *event);
    } else if (instant_kind_of(event) != INSTANT_KINDS) {
        survey_state->survey->instants[instant_kind_of(event)]++;
    }
}

void survey_init(struct survey *survey, const struct export_job *job)
{
    size_t count = job->catalog->functions.count;
    AUTO_FREE uint64_t *least_ns = allocate(job->trace->functions.count, sizeof *least_ns);
    struct survey_state survey_state = {
        survey, .indexes = job->indexes, least_ns, PIECES_INITIALIZER,
        allocate(job->trace->threads.count, sizeof *survey_state.has_arguments)};
    struct reader reader = reader_open_grouped(
        job->trace, WITH_STORED_VALUES,
        &(struct group_rules){least_ns, limit_of_groups, .context = &survey_state});

    *survey = (struct survey){allocate(count, sizeof *survey->slowest), .function_count = count};
    for (struct call_event event = {0}; reader_next(&reader, &event);) {
        const struct call_group *group = fast_decoder_group(&reader.fast);

        take(&survey_state, &event);
        if (group)
            fast_decoder_skip(&reader.fast, group);
    }
    reader_close(&reader);
    for (struct whole_call whole; pieces_take_rest(&survey_state.pieces, &whole);)
        offer_whole(&survey_state, &whole);
    free(survey_state.has_arguments);
}

void survey_deinit(struct survey *survey)
{
    for (size_t index = 0; index < survey->function_count; index++)
        for (size_t i = 0; i < SLOWEST_CALLS; i++)
            free(survey->slowest[index].calls[i].values);
    free(survey->slowest);
    histogram_deinit(&survey->lengths);
    histogram_deinit(&survey->lengths_with_values);
}

uint64_t least_with_room(const struct histogram *histogram, size_t room)
{
    uint64_t count = 0;

    for (uint32_t i = histogram->count; i-- > 0;) {
        count += histogram->counts[i];
        if (count > room)
            return bucket_start_ns(histogram->first + i + 1);
    }
    return 0;
}
