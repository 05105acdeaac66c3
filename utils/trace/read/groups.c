#include "utils/trace/read/groups.h"

#include "utils/trace/read/walk.h"
#include "utils/trace/write/stored_event.h"

/* A group is ended after this many operations, so that taking one apart costs little. */
enum { MOST_OPERATIONS = 4096, LEAST_OPERATIONS = 4 };
/* A call's length and its operation are compared as one number. */
enum { OPERATION_BITS = 16 };
#define LONGEST_GROUPED_NS (UINT64_MAX >> OPERATION_BITS)

struct grouper_item {
    struct calls_block block;
    struct grouped_block grouped;
};

struct grouper_worker {
    const struct trace *trace;
    const struct group_rules *rules;
    ZSTD_DCtx *decompressor;
};

struct grouper {
    struct group_rules rules;
    struct work_queue *queue;
    ARRAY(struct grouper_worker) workers;
    ARRAY(struct grouper_item *) spare;
};

/* A place between two operations. */
struct block_place {
    size_t next;
    uint64_t now_ns;
    struct cursor operands;
};

struct block_scan {
    const uint16_t *operations;
    const uint8_t *steps;
    const struct function_entry *functions; /* these three of the run */
    const uint64_t *limits_ns;
    uint32_t function_count;
    uint32_t first_function;
    struct grouped_block *grouped;
    struct block_place place;
    /* A note belongs with the next entry, and a decoder may hide time off the CPU in one go. */
    bool leaves_next_entry;
};

/* A call that is open, and the group of its caller's that came before it. */
struct scan_frame {
    size_t entry;
    size_t operands_left;
    uint64_t before_ns;
    uint64_t start_ns;
    uint64_t total_ns;
    uint64_t longest;
};

static __attribute__((noinline)) uint64_t long_step_ns(struct cursor *operands)
{
    uint64_t step_ns = cursor_varint(operands);

    return operands->failed ? MAX_TIME_NS : MIN(step_ns, MAX_TIME_NS);
}

static void take_step(const struct block_scan *scan, struct block_place *place)
{
    uint8_t step_ns = scan->steps[place->next++];

    place->now_ns += step_ns == STEP_ESCAPE ? long_step_ns(&place->operands) : step_ns;
}

/* Adds the calls from the scan's place up to the frame's entry, and moves there. */
static void end_group(struct block_scan *scan, const struct scan_frame *frame)
{
    struct block_place *place = &scan->place, start = *place;

    if (frame->entry - place->next >= LEAST_OPERATIONS) {
        take_step(scan, &start);
        array_add(&scan->grouped->groups,
                  {place->next, frame->entry, frame->operands_left, start.now_ns, frame->before_ns,
                   frame->total_ns, frame->longest >> OPERATION_BITS,
                   scan->first_function + (uint16_t)frame->longest - OP_ENTER});
    }
    place->next = frame->entry;
    place->now_ns = frame->before_ns;
    cursor_take(&place->operands, place->operands.left - frame->operands_left);
}

/* Passes an operation that is in no group. */
static void pass_operation(struct block_scan *scan)
{
    uint32_t operation = scan->operations[scan->place.next];

    take_step(scan, &scan->place);
    if (operation >= OP_ENTER) {
        scan->leaves_next_entry = operation - OP_ENTER >= scan->function_count ||
                                  is_off_cpu(scan->functions[operation - OP_ENTER].kind);
    } else if (operation != CALL_RETURNED) {
        scan->leaves_next_entry = true;
        if (operation >= CALL_SUSPENDED)
            stored_event_read(&(struct stored_event){.operation = operation},
                              &scan->place.operands);
    }
}

ALWAYS_INLINE bool is_short(const uint64_t *limits_ns, size_t entry, uint64_t length_ns)
{
    return length_ns < __atomic_load_n(&limits_ns[entry - OP_ENTER], __ATOMIC_RELAXED);
}

/*
 * Goes on until something cannot be in a group. Then no call that is open can be in one. There must
 * be an operation at `end`.
 */
static void scan_plain_calls(struct block_scan *scan, size_t end, struct group_limit limit)
{
    const uint16_t *operations = scan->operations;
    const uint8_t *steps = scan->steps;
    const uint64_t *limits_ns = scan->limits_ns;
    const uint32_t function_count = scan->function_count;
    const uint64_t leaf_limit_ns = MIN(limit.ns, STEP_ESCAPE);
    struct scan_frame frames[DEEPEST_GROUP + 1], *top = frames;
    struct cursor operands = scan->place.operands;
    uint64_t now_ns = scan->place.now_ns, total_ns = 0, longest = 0, length_ns;
    size_t next = scan->place.next, operands_left = operands.left;

    for (; next < end; next++) {
        uint32_t operation = operations[next];
        uint64_t then_ns = now_ns + steps[next];
        size_t left = operands_left;

        if (unlikely(steps[next] == STEP_ESCAPE)) {
            then_ns = now_ns + long_step_ns(&operands);
            left = operands.left;
        }
        if (unlikely(then_ns >= limit.until_ns))
            break;
        if (operation != CALL_RETURNED) {
            if (unlikely(operation - OP_ENTER >= function_count || top == &frames[DEEPEST_GROUP]))
                break;
            /* Most calls make none, and need no frame. */
            length_ns = steps[next + 1];
            if (operations[next + 1] == CALL_RETURNED &&
                likely(length_ns < leaf_limit_ns && then_ns + length_ns < limit.until_ns &&
                       is_short(limits_ns, operation, length_ns))) {
                total_ns += length_ns;
                longest = MAX(longest, length_ns << OPERATION_BITS | operation);
                now_ns = then_ns + length_ns;
                operands_left = left;
                next++;
                continue;
            }
            *top++ = (struct scan_frame){next, operands_left, now_ns, then_ns, total_ns, longest};
            total_ns = longest = 0;
        } else {
            if (unlikely(top == frames))
                break;
            operation = operations[top[-1].entry];
            length_ns = then_ns - top[-1].start_ns;
            if (unlikely(length_ns >= limit.ns || !is_short(limits_ns, operation, length_ns)))
                break;
            top--;
            total_ns = top->total_ns + length_ns;
            longest = MAX(top->longest, length_ns << OPERATION_BITS | operation);
        }
        now_ns = then_ns;
        operands_left = left;
    }
    *top = (struct scan_frame){next, operands_left, now_ns, now_ns, total_ns, longest};
    for (const struct scan_frame *frame = frames; frame < top; frame++) {
        end_group(scan, frame);
        pass_operation(scan);
    }
    end_group(scan, top);
}

static void find_groups(const struct grouper_worker *worker, const struct calls_block *calls)
{
    const struct group_rules *rules = worker->rules;
    const struct block_header *header = &calls->block.header;
    const bytes_t *sections = calls->grouped->buffers.sections;
    struct id_range functions = worker->trace->runs.items[calls->block.run].functions;
    struct block_scan scan = {
        (const uint16_t *)sections[OPERATIONS].items,
        sections[STEPS].items,
        worker->trace->functions.items + functions.first,
        rules->limits_ns + functions.first,
        functions.count,
        functions.first,
        calls->grouped,
        {0, header->begin_ns, cursor_over(sections[OPERANDS].items, sections[OPERANDS].count)},
        .leaves_next_entry = true};
    struct block_place *place = &scan.place;
    struct group_limit limit = {0};
    size_t count = sections[STEPS].count;

    calls->grouped->groups.count = 0;
    while (place->next < count && place->now_ns <= header->end_ns && !place->operands.failed) {
        if (place->now_ns >= limit.until_ns) {
            limit = rules->limit ? rules->limit(rules->context, calls->thread, place->now_ns)
                                 : (struct group_limit){UINT64_MAX, UINT64_MAX};
            limit.ns = MIN(limit.ns, LONGEST_GROUPED_NS);
            limit.until_ns = MIN(limit.until_ns, header->end_ns + 1);
        }
        if (!scan.leaves_next_entry && scan.operations[place->next] >= OP_ENTER)
            scan_plain_calls(&scan, MIN(count - 1, place->next + MOST_OPERATIONS), limit);
        if (place->next < count)
            pass_operation(&scan);
    }
}

static void work(void *argument, void *pushed)
{
    const struct grouper_worker *worker = argument;
    const struct group_rules *rules = worker->rules;
    struct grouper_item *item = pushed;
    struct calls_block *calls = &item->block;

    if (calls->continuations ||
        !block_read_sections(worker->trace, worker->decompressor, &calls->block,
                             calls->payload.items ? &calls->payload : NULL, &item->grouped.buffers))
        return;
    array_free(&calls->payload);
    calls->grouped = &item->grouped;
    find_groups(worker, calls);
    if (rules->prepare)
        rules->prepare(rules->context, calls);
}

struct grouper *grouper_create(const struct trace *trace, const struct group_rules *rules)
{
    struct grouper *grouper = allocate(1, sizeof *grouper);

    grouper->rules = *rules;
    for (size_t count = trace_worker_count(trace); count--;)
        array_add(&grouper->workers, {trace, &grouper->rules, allocated(ZSTD_createDCtx())});
    grouper->queue = work_queue_create(work, grouper->workers.items, grouper->workers.count,
                                       sizeof *grouper->workers.items);
    return grouper;
}

void grouper_destroy(struct grouper *grouper)
{
    for (struct calls_block block; grouper_pop(grouper, &block);)
        array_free(&block.payload);
    work_queue_destroy(grouper->queue);
    array_for_each(worker, &grouper->workers)
        ZSTD_freeDCtx(worker->decompressor);
    array_for_each(item, &grouper->spare) {
        struct grouped_block *grouped = &(*item)->grouped;

        if (grouped->extra)
            grouper->rules.free_extra(grouped->extra);
        block_buffers_free(&grouped->buffers);
        array_free(&grouped->groups);
        free(*item);
    }
    array_free(&grouper->workers);
    array_free(&grouper->spare);
    free(grouper);
}

bool grouper_has_room(const struct grouper *grouper)
{
    return work_queue_has_room(grouper->queue);
}

void grouper_push(struct grouper *grouper, const struct calls_block *block)
{
    struct grouper_item *item = grouper->spare.count ? grouper->spare.items[--grouper->spare.count]
                                                     : allocate(1, sizeof *item);

    item->block = *block;
    work_queue_push(grouper->queue, item);
}

bool grouper_pop(struct grouper *grouper, struct calls_block *block)
{
    struct grouper_item *item = work_queue_pop(grouper->queue);

    if (!item)
        return false;
    *block = item->block;
    array_add(&grouper->spare, item);
    return true;
}
