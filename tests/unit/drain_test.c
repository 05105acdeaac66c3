/* A model of a random program makes records, and says what nesting the recorder must find. */
#include "tests/support/unit.h"

#include "tests/support/memory_trace.h"
#include "tests/support/plain_pool.h"

enum { OWN, STACKS = 4, DEEPEST = 40, COROUTINE_SIZE = 64 << 10, SEEDS = 100, MOVES = 1500 };

struct model_stack {
    uint64_t top;
    size_t depth;
    struct model_call {
        uint64_t slot;
        uint32_t function;
    } calls[DEEPEST];
};

struct model {
    struct plain_pool plain;
    uint64_t seed;
    struct model_stack stacks[STACKS];
    struct model_stack *current;
    events_t expected;
};

static void record(struct model *model, uint32_t kind, uint32_t detail, uint64_t value)
{
    plain_pool_record(&model->plain, 0, kind, detail, value);
}

/* `how` is the origin of an entry, or the end of an exit. */
static void expect(struct model *model, enum event_kind kind, int how, size_t index)
{
    size_t below = model->current == &model->stacks[OWN] ? 0 : model->stacks[OWN].depth;

    array_add(&model->expected, {.kind = kind,
                                 .origin = kind == EVENT_ENTER ? how : 0,
                                 .end = kind == EVENT_LEAVE ? how : 0,
                                 .function = model->current->calls[index].function,
                                 .depth = below + index});
}

static uint64_t innermost_slot(const struct model_stack *stack)
{
    return stack->depth ? stack->calls[stack->depth - 1].slot : stack->top;
}

static void call(struct model *model, bool is_tail)
{
    struct model_stack *stack = model->current;
    uint64_t frame_size = is_tail ? 0 : 32 + 16 * random_below(&model->seed, 40);
    struct model_call new = {innermost_slot(stack) - frame_size,
                             1 + random_below(&model->seed, PLAIN_PROBES)};

    stack->calls[stack->depth] = new;
    record(model, is_tail ? RECORD_ENTER_TAIL : RECORD_ENTER, new.function, new.slot);
    expect(model, EVENT_ENTER, CALL_ENTERED, stack->depth++);
}

static void end_calls_below(struct model *model, uint64_t address, enum call_end end)
{
    while (model->current->depth && innermost_slot(model->current) < address)
        expect(model, EVENT_LEAVE, end, --model->current->depth);
}

static void return_from_call(struct model *model)
{
    struct model_stack *stack = model->current;
    struct model_call last = stack->calls[stack->depth - 1];

    if (stack == &model->stacks[OWN] && last.slot == stack->calls[0].slot)
        return;
    record(model, RECORD_EXIT, last.function, last.slot);
    end_calls_below(model, last.slot + 1, CALL_RETURNED);
    if (!stack->depth)
        model->current = &model->stacks[OWN];
}

static void long_jump(struct model *model)
{
    const struct model_stack *stack = model->current;
    uint64_t stack_pointer = stack->calls[random_below(&model->seed, stack->depth)].slot - 8;

    record(model, RECORD_JUMP, 0, stack_pointer);
    end_calls_below(model, stack_pointer, CALL_UNWOUND);
}

/* A hand-written switch leaves no record: only the next call shows it. */
static void switch_stack(struct model *model)
{
    struct model_stack *own = &model->stacks[OWN];
    struct model_stack *target = &model->stacks[random_below(&model->seed, STACKS)];
    bool by_hand = target->depth < DEEPEST && random_below(&model->seed, 2);

    if (target == model->current)
        return;
    if (!target->depth)
        record(model, RECORD_STACK, COROUTINE_SIZE / RECORD_STACK_UNIT,
               target->top - COROUTINE_SIZE);
    if (!by_hand)
        record(model, RECORD_SWITCH, 0, innermost_slot(target) - 8);
    for (size_t i = model->current->depth; model->current != own && i-- > 0;)
        expect(model, EVENT_LEAVE, CALL_SUSPENDED, i);
    model->current = target;
    for (size_t i = 0; target != own && i < target->depth; i++)
        expect(model, EVENT_ENTER, CALL_RESUMED, i);
    if (by_hand || !target->depth)
        call(model, false);
}

static void move(struct model *model)
{
    uint32_t percent = random_below(&model->seed, 100);

    if (percent < 48 && model->current->depth < DEEPEST)
        call(model, percent < 10);
    else if (percent < 88)
        return_from_call(model);
    else if (percent < 91)
        long_jump(model);
    else if (percent < 98)
        switch_stack(model);
    else if (percent < 99)
        plain_pool_end_chunk(&model->plain, 0);
    else
        drain_round(&model->plain.recorder->drain, false);
}

static events_t finish(struct plain_pool *plain, struct trace *trace)
{
    bytes_t file = plain_pool_finish(plain);
    struct error error;

    assert_true(memory_trace_open(trace, file.items, file.count, &error));
    array_free(&file);
    return read_events(trace, IN_THREAD_ORDER);
}

static void check_program(uint64_t seed)
{
    struct model model = {.seed = seed};
    struct trace trace;
    events_t events;

    plain_pool_init(&model.plain);
    for (uint32_t i = 0; i < STACKS; i++)
        model.stacks[i].top = i == OWN ? plain_stack_top(0) : (i + 1) * COROUTINE_SIZE;
    model.current = &model.stacks[OWN];
    call(&model, false);
    for (int i = 0; i < MOVES; i++)
        move(&model);
    end_calls_below(&model, UINT64_MAX, CALL_UNFINISHED);
    model.current = &model.stacks[OWN];
    end_calls_below(&model, UINT64_MAX, CALL_UNFINISHED);

    events = finish(&model.plain, &trace);
    assert_true(trace_is_complete(&trace));
    for (size_t i = 0; i < MIN(events.count, model.expected.count); i++) {
        const struct kept_event *found = &events.items[i], *wanted = &model.expected.items[i];
        bool same = found->kind == wanted->kind && found->depth == wanted->depth &&
                    trace.functions.items[found->function].address == wanted->function &&
                    (found->kind == EVENT_ENTER ? found->origin == wanted->origin
                                                : found->end == wanted->end);

        if (!same)
            print_error("seed %lu differs at event %zu\n", seed, i);
        assert_true(same);
    }
    assert_int_equal(events.count, model.expected.count);
    array_free(&events);
    array_free(&model.expected);
    trace_close(&trace);
}

TEST(random_programs_nest_as_the_model_says)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        check_program(seed);
}

TEST(record_that_makes_no_sense_is_a_gap)
{
    static const enum event_kind kinds[] = {EVENT_ENTER, EVENT_LEAVE, EVENT_GAP, EVENT_ENTER,
                                            EVENT_LEAVE};
    struct plain_pool plain;
    struct trace trace;
    events_t events;

    plain_pool_init(&plain);
    plain_pool_record(&plain, 0, RECORD_ENTER, 1, plain_stack_top(0) - 64);
    plain_pool_record(&plain, 0, RECORD_ENTER, PLAIN_PROBES + 1, 0);
    plain_pool_record(&plain, 0, RECORD_ENTER, 2, plain_stack_top(0) - 128);
    events = finish(&plain, &trace);
    assert_int_equal(events.count, COUNT_OF(kinds));
    for (size_t i = 0; i < MIN(events.count, COUNT_OF(kinds)); i++)
        assert_int_equal(events.items[i].kind, kinds[i]);
    assert_int_equal(trace.losses.count, 1);
    array_free(&events);
    trace_close(&trace);
}

/* More than a block for each thread, so that the workers compress too. */
enum { BUSY_RECORDS = MAX_BLOCK_EVENTS + 20000, BUSY_DEPTH = 8 };

/* Functions come in gradually, so that one worker adds them while the others are in their loops. */
static uint32_t busy_function(uint32_t thread, uint32_t record)
{
    return 1 + (record * 7 + thread) % (1 + record * (PLAIN_PROBES - 1) / BUSY_RECORDS);
}

TEST(busy_threads_drained_side_by_side_keep_their_own_calls)
{
    struct plain_pool plain;
    struct trace trace;
    events_t events;

    plain_pool_init(&plain);
    plain.recorder->workers.most = PLAIN_THREADS;
    for (uint32_t thread = 0; thread < PLAIN_THREADS; thread++) {
        for (uint32_t record = 0; record < BUSY_RECORDS; record++) {
            uint32_t turn = record % (2 * BUSY_DEPTH), depth = MIN(turn, 2 * BUSY_DEPTH - 1 - turn);

            plain_pool_record(&plain, thread, turn < BUSY_DEPTH ? RECORD_ENTER : RECORD_EXIT,
                              busy_function(thread, record - turn + depth),
                              plain_stack_top(thread) - UINT64_C(64) * (depth + 1));
        }
    }
    drain_round(&plain.recorder->drain, false);
    assert_int_equal(plain.recorder->workers.all.count, PLAIN_THREADS);
    events = finish(&plain, &trace);
    assert_true(trace_is_complete(&trace));
    assert_int_equal(events.count, PLAIN_THREADS * BUSY_RECORDS);
    for (size_t i = 0; i < events.count; i++) {
        const struct kept_event *event = &events.items[i];
        uint32_t thread = trace.threads.items[event->thread].entry.tid - 1;
        uint32_t record = i % BUSY_RECORDS, turn = record % (2 * BUSY_DEPTH);

        assert_int_equal(event->kind, turn < BUSY_DEPTH ? EVENT_ENTER : EVENT_LEAVE);
        assert_int_equal(trace.functions.items[event->function].address,
                         busy_function(thread, record - turn + event->depth));
    }
    array_free(&events);
    trace_close(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_nest_as_the_model_says),
        cmocka_unit_test(record_that_makes_no_sense_is_a_gap),
        cmocka_unit_test(busy_threads_drained_side_by_side_keep_their_own_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
