#include "utils/trace/read/reader.h"

#include "utils/base/heap.h"

/* The events of one thread; in the order of the file, those of all. */
struct event_source {
    struct pass_input input;
    struct call_decoder *decoder; /* null between blocks */
    struct call_event event;
    bool is_waiting; /* with that event, for its turn */
};

struct reader_state {
    struct pass pass;
    struct decoder_set decoders;
    struct grouper *grouper; /* may be null */
    enum event_order order;
    ARRAY(struct event_source) sources;
    struct event_source *current;
    heap_t waiting; /* by the time of the next event, or before the first, of the first block */
    uint32_t next_run;
};

struct reader_state *reader_state_create(const struct trace *trace, enum event_order order,
                                         unsigned options, const bool *threads)
{
    struct reader_state *state = allocate(1, sizeof *state);

    state->order = order;
    pass_init(&state->pass, trace, EVERY_RUN, threads);
    decoder_set_init(&state->decoders, trace,
                     order == IN_TIME_ORDER ? BLOCKS_TOGETHER : BLOCKS_IN_TURN,
                     options | WITH_OPEN_CALLS);
    array_extend(&state->sources, order == IN_FILE_ORDER ? 1 : trace->threads.count);
    if (order == IN_FILE_ORDER) {
        state->current = state->sources.items;
        state->next_run = trace->runs.count;
        return state;
    }
    for (struct calls_block block; pass_next_source(&state->pass, &block);) {
        struct pass_input *input = &state->sources.items[block.thread].input;

        input->is_listed = true;
        array_add(&input->listed.blocks, block);
    }
    return state;
}

struct reader_state *reader_state_group(struct reader_state *state, const struct group_rules *rules)
{
    state->grouper = grouper_create(state->pass.trace, rules);
    return state;
}

void reader_state_skip_thread(struct reader_state *state, uint32_t thread)
{
    state->pass.skips_thread[thread] = true;
}

void reader_state_destroy(struct reader_state *state)
{
    if (state->grouper)
        grouper_destroy(state->grouper);
    array_for_each(source, &state->sources)
        pass_input_deinit(&source->input);
    array_free(&state->sources);
    array_free(&state->waiting);
    decoder_set_deinit(&state->decoders);
    pass_deinit(&state->pass);
    free(state);
}

static bool next_block(struct reader_state *state, struct pass_input *input,
                       struct calls_block *block)
{
    if (!state->grouper)
        return pass_next(&state->pass, input, block);
    while (grouper_has_room(state->grouper) && pass_next(&state->pass, input, block))
        grouper_push(state->grouper, block);
    return grouper_pop(state->grouper, block);
}

static bool read_event(struct reader_state *state, struct event_source *source)
{
    uint64_t previous_ns = source->decoder ? source->decoder->stack.now_ns : UINT64_MAX;
    struct calls_block block;

    while (!source->decoder || !decoder_next(source->decoder, &source->event)) {
        if (source->decoder)
            decoder_finish(&state->decoders, source->decoder);
        source->decoder = NULL;
        if (!next_block(state, &source->input, &block))
            return false;
        source->decoder = decoder_start(&state->decoders, &block);
        if (previous_ns == UINT64_MAX || state->order == IN_FILE_ORDER)
            previous_ns = source->decoder->stack.now_ns;
    }
    source->event.previous_ns = previous_ns;
    return true;
}

static void enqueue(struct reader_state *state, struct event_source *source, uint64_t time_ns)
{
    heap_push(&state->waiting, (struct heap_entry){time_ns, source - state->sources.items, source});
}

static bool start_next_run(struct reader_state *state)
{
    const struct trace *trace = state->pass.trace;
    struct id_range threads;

    if (state->next_run == trace->runs.count)
        return false;
    threads = trace->runs.items[state->next_run++].threads;
    for (uint32_t i = threads.first; i < threads.first + threads.count; i++) {
        struct event_source *source = &state->sources.items[i];

        if (source->input.is_listed)
            enqueue(state, source, source->input.listed.blocks.items[0].block.header.begin_ns);
    }
    return true;
}

/* Null after the last run. */
static struct event_source *take_earliest(struct reader_state *state)
{
    while (state->waiting.count || start_next_run(state)) {
        struct heap_entry first;
        uint64_t begin_ns;
        struct event_source *source;

        if (!state->waiting.count)
            continue;
        first = heap_pop(&state->waiting);
        source = first.value;
        /* A filter may leave nothing of the thread's start. */
        begin_ns = source->decoder ? 0 : pass_next_begin_ns(&state->pass, &source->input);
        if (begin_ns <= first.key)
            return source;
        enqueue(state, source, begin_ns);
    }
    return NULL;
}

struct call_decoder *reader_state_next(struct reader_state *state, bool takes_exit,
                                       struct call_event *event, uint64_t *turn_end_ns)
{
    while (state->current || (state->current = take_earliest(state))) {
        struct event_source *source = state->current;

        if (source->is_waiting || read_event(state, source)) {
            *event = source->event;
            *turn_end_ns =
                state->order == IN_TIME_ORDER ? heap_least_key(&state->waiting) : UINT64_MAX;
            source->is_waiting =
                event->time_ns > *turn_end_ns && !(takes_exit && event->kind == EVENT_LEAVE);
            if (!source->is_waiting)
                return source->decoder;
            enqueue(state, source, event->time_ns);
        }
        state->current = NULL;
        takes_exit = false;
    }
    return NULL;
}
