/* The hot loop is only a short cut: it must write what the tracker does, record by record. */
#include "tests/support/unit.h"

#include "cmd/record/nesting/plain_calls.h"
#include "tests/support/memory_trace.h"

enum { RECORDS = 20000, PROBES = 9, DEEPEST = 12, STACK_TOP = 1 << 24, SEEDS = 20 };

/* The 48 bits of the records' ticks wrap during the round. */
static const struct clock_reading round_start = {(UINT64_C(1) << 48) - 50000, 1000000};

struct program {
    struct record records[RECORDS];
    struct probes probes;
    struct timebase timebase;
};

struct nesting {
    struct trace_writer writer;
    struct image image;
    struct tracker tracker;
};

/* Steps on both sides of the largest that fits in a byte, and a few that go back. */
static uint64_t next_ticks(uint64_t *seed, uint64_t ticks)
{
    uint32_t choice = random_below(seed, 100);

    return choice == 0 ? ticks - 20 : ticks + random_below(seed, choice < 10 ? 1000 : 60);
}

static struct program *make_program(uint64_t seed)
{
    struct program *program = allocate(1, sizeof *program);
    struct stack_frame calls[DEEPEST + 1] = {{.slot = STACK_TOP}}, *top = calls;
    uint64_t ticks = round_start.ticks + 100;

    for (uint32_t probe = 0; probe < PROBES; probe++)
        array_add(&program->probes.meanings, {.function = probe, .known = true});
    array_last(&program->probes.meanings)->function = LAST_BATCH_FUNCTION + 1;
    for (size_t i = 0; i < RECORDS; i++) {
        uint32_t choice = random_below(&seed, 100), probe = random_below(&seed, PROBES), kind;
        struct stack_frame call = *top;

        if (top == calls + DEEPEST || (top > calls && choice < 50)) {
            /* Now and then a longjmp has left the innermost call. */
            top -= choice == 0 && top > calls + 1;
            call = *top--;
            kind = call.is_paired ? RECORD_EXIT_PAIRED : RECORD_EXIT;
        } else if (top > calls && !top->is_paired && choice < 58) {
            kind = RECORD_ENTER_TAIL;
            call = *top = tail_frame(top, probe, top->slot);
        } else {
            kind = choice < 70 ? RECORD_ENTER_PAIRED : RECORD_ENTER;
            call = *++top =
                call_frame(kind, probe, call.slot - (choice < 98 ? 64 : 2 * NEAR_BYTES), false);
        }
        ticks = next_ticks(&seed, ticks);
        program->records[i] = record_make(ticks, call.slot, record_tag(kind, call.function));
    }
    timebase_set(&program->timebase, round_start,
                 (struct clock_reading){round_start.ticks + 26000000, round_start.ns + 10000000});
    return program;
}

static void program_destroy(struct program *program)
{
    array_free(&program->probes.meanings);
    free(program);
}

static uint64_t time_of(const struct program *program, const struct record *record)
{
    return timebase_ns(&program->timebase, record_ticks_since(record, round_start.ticks));
}

static void nesting_init(struct nesting *nesting)
{
    *nesting = (struct nesting){0};
    memory_writer_init(&nesting->writer);
    tracker_init(&nesting->tracker, &nesting->writer, &nesting->image,
                 (struct thread_entry){.name = ""}, (struct stack_range){STACK_TOP / 2, STACK_TOP});
}

static void nesting_deinit(struct nesting *nesting)
{
    bytes_t file;

    tracker_deinit(&nesting->tracker);
    file = memory_writer_finish(&nesting->writer);
    array_free(&file);
}

static void take_slowly(struct tracker *tracker, const struct program *program,
                        const struct record *record)
{
    struct probe_meaning probe = program->probes.meanings.items[record->tag >> RECORD_DETAIL_SHIFT];
    uint64_t ns = MAX(time_of(program, record), tracker->encoder.stack.now_ns);
    uint8_t kind = record->tag;

    if (kind == RECORD_EXIT || kind == RECORD_EXIT_PAIRED)
        tracker_exit(tracker, ns, kind, probe.function, record_value(record));
    else
        tracker_enter(tracker, ns, kind, probe, record_value(record));
}

static void assert_same_stack(const struct call_encoder *one, const struct call_encoder *other)
{
    bytes_t stacks[2] = {0};

    call_stack_put(&stacks[0], &one->stack);
    call_stack_put(&stacks[1], &other->stack);
    assert_int_equal(stacks[0].count, stacks[1].count);
    if (stacks[0].count)
        assert_memory_equal(stacks[0].items, stacks[1].items, stacks[0].count);
    array_free(&stacks[0]);
    array_free(&stacks[1]);
}

static void assert_same_events(const struct call_encoder *one, const struct call_encoder *other)
{
    assert_int_equal(one->calls, other->calls);
    assert_int_equal(one->count, other->count);
    assert_memory_equal(one->operations, other->operations, one->count * sizeof *one->operations);
    assert_memory_equal(one->steps, other->steps, one->count);
    assert_int_equal(one->operands.count, other->operands.count);
    assert_memory_equal(one->operands.items, other->operands.items, one->operands.count);
}

static const struct record *somewhere_after(uint64_t *seed, const struct record *next,
                                            const struct record *last)
{
    return next + random_below(seed, MIN(last - next, 200) + 1);
}

static void check_program(uint64_t seed)
{
    struct program *program = make_program(seed);
    const struct record *next = program->records, *last = next + RECORDS - 1;
    struct nesting quick, slow;
    size_t taken_quickly = 0;

    nesting_init(&quick);
    nesting_init(&slow);
    for (; next < last; next++) {
        const struct record *first = next, *end = somewhere_after(&seed, next, last);
        /* Exactly the time of some record, or just before it. */
        uint64_t until_ns =
            time_of(program, somewhere_after(&seed, next, last)) - random_below(&seed, 2);

        next = take_plain_calls(&quick.tracker, &program->probes, &program->timebase, first, end,
                                until_ns);
        assert_true(next <= end);
        assert_true(next == first || time_of(program, next - 1) <= until_ns);
        taken_quickly += next - first;
        take_slowly(&quick.tracker, program, next);
        for (; first <= next; first++)
            take_slowly(&slow.tracker, program, first);
        assert_same_stack(&quick.tracker.encoder, &slow.tracker.encoder);
    }
    assert_same_events(&quick.tracker.encoder, &slow.tracker.encoder);
    assert_true(taken_quickly > RECORDS / 2);
    nesting_deinit(&quick);
    nesting_deinit(&slow);
    program_destroy(program);
}

TEST(hot_loop_writes_what_the_tracker_does)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        check_program(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hot_loop_writes_what_the_tracker_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
