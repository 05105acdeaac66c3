#include "cmd/record/kernel/perf_records.h"

#include "arch/contract/tool/kernel.h"
#include "cmd/record/kernel/sample_stacks.h"

/* What perf calls a thread that has been reaped, and is on its way off the CPU. */
#define NO_ID UINT32_MAX

static bool has_user_address(const struct sample_meaning *meaning)
{
    return meaning->source == FROM_FAULT ||
           (meaning->source == FROM_TRACEPOINT && meaning->tracepoint->mode == MODE_SYSCALL);
}

struct perf_event_attr sample_attributes(const struct sample_meaning *meaning)
{
    static const uint64_t software_events[] = {
        [FROM_FAULT] = PERF_COUNT_SW_PAGE_FAULTS,
        [FROM_MINOR_FAULT] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
        [FROM_MAJOR_FAULT] = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
        [FROM_TIMER] = PERF_COUNT_SW_CPU_CLOCK,
    };
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = software_events[meaning->source],
        .sample_period = 1,
        .sample_type = meaning->source == FROM_TIMER ? PERF_SAMPLE_CALLCHAIN : PERF_SAMPLE_ADDR,
    };

    if (meaning->source == FROM_TRACEPOINT) {
        attributes.type = PERF_TYPE_TRACEPOINT;
        attributes.config = meaning->tracepoint->number;
        /* Without the period, a tracepoint that counts nanoseconds gives a sample for each. */
        attributes.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
    }
    if (has_user_address(meaning)) {
        attributes.sample_type |= PERF_SAMPLE_REGS_USER;
        attributes.sample_regs_user = arch_perf_program_counter;
    }
    return attributes;
}

static uint32_t read_32(struct cursor *body)
{
    return cursor_fixed(body, sizeof(uint32_t));
}

/* Of an event that a thread has twice, the copy that was seen first is the one that counts. */
static bool is_repeat(struct perf_decoder *decoder, const struct perf_rings *rings, uint32_t type,
                      struct cursor body, struct cursor ids)
{
    struct cursor *fields = type == PERF_RECORD_SAMPLE ? &body : &ids;
    uint64_t id = type == PERF_RECORD_SAMPLE ? cursor_word(fields) : 0;
    uint32_t pid = read_32(fields), tid = read_32(fields);
    struct sample_meaning *meaning, *first;
    struct known_thread *known;

    cursor_word(fields); /* the time */
    meaning = map_get(&rings->meanings, id ?: cursor_word(fields));
    if (type == PERF_RECORD_LOST || !meaning || !meaning->place || tid == NO_ID || pid == NO_ID)
        return false;
    if (type == PERF_RECORD_EXIT && !map_get(&decoder->threads.by_tid, tid))
        return true;
    known = threads_get(&decoder->threads, pid, tid, NULL);
    first = map_get(&known->events, meaning->place);
    if (!first)
        map_put(&known->events, meaning->place, first = meaning);
    return first != meaning;
}

static struct known_thread *thread_on(struct perf_decoder *decoder, uint32_t cpu, uint32_t pid,
                                      uint32_t tid)
{
    struct kernel_thread *running;

    array_extend(&decoder->running, cpu + 1);
    running = &decoder->running.items[cpu];
    if (tid != NO_ID && pid != NO_ID) {
        running->pid = pid;
        running->tid = tid;
    }
    return threads_get(&decoder->threads, running->pid, running->tid, NULL);
}

static struct known_thread *read_thread(struct perf_decoder *decoder, struct cursor *body,
                                        struct kernel_event *event)
{
    uint32_t pid = read_32(body), tid = read_32(body);
    struct known_thread *known = thread_on(decoder, event->cpu, pid, tid);

    event->thread = &known->thread;
    return known;
}

/* The runtime makes its system calls itself, so their address is in its own code. */
static void decode_user_address(struct perf_decoder *decoder, struct known_thread *known,
                                struct cursor *body, struct kernel_event *event)
{
    uint64_t abi = cursor_word(body);

    event->address = abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : cursor_word(body);
    if (event->address &&
        memory_map_is_runtime(threads_memory(&decoder->threads, known), event->address))
        event->flags |= FLAG_RUNTIME;
    if (event->mode != MODE_SYSCALL)
        return;
    if (event->kind == KERNEL_LEAVE && (int64_t)event->id < 0)
        event->flags |= FLAG_NO_RESULT;
    else
        event->symbol = names_numbered(
            &decoder->names, abi == PERF_SAMPLE_REGS_ABI_32 ? SYSTEM_CALLS_32 : SYSTEM_CALLS,
            event->id);
}

/* A request is the program's if one of its threads queued or issued it. */
static bool is_own_request(struct perf_decoder *decoder, const struct known_thread *known,
                           const struct kernel_event *event)
{
    uint64_t key = (uint64_t)event->symbol->index << 44 ^ event->id;

    if (event->kind == KERNEL_BLOCK_DONE)
        return event->flags & FLAG_REQUEUED ? map_get(&decoder->own_requests, key)
                                            : map_remove(&decoder->own_requests, key);
    if (known->is_followed)
        map_put(&decoder->own_requests, key, decoder);
    return map_get(&decoder->own_requests, key);
}

/* Filters what was taken from the whole CPU for want of another way. */
static bool concerns_program(struct perf_decoder *decoder, const struct known_thread *known,
                             const struct kernel_event *event)
{
    const struct known_thread *woken;

    if (event->kind != KERNEL_WAKE)
        return is_own_request(decoder, known, event);
    woken = map_get(&decoder->threads.by_tid, event->id);
    return (woken && woken->is_followed) ||
           (known->is_followed && !(event->flags & FLAG_INTERRUPT));
}

static bool decode_tracepoint(struct perf_decoder *decoder, struct tracepoint *tracepoint,
                              struct known_thread *known, struct cursor *body,
                              struct kernel_event *event)
{
    bool is_filtered = !decoder->is_system_wide && tracepoint->categories & CPU_WIDE_CATEGORIES;

    cursor_word(body); /* the period */
    return tracepoint_decode(tracepoint, cursor_take(body, read_32(body)), &decoder->names,
                             &decoder->fields, event) &&
           (!is_filtered || concerns_program(decoder, known, event));
}

static bool decode_sample(struct perf_decoder *decoder, struct perf_rings *rings, bool in_user_code,
                          struct cursor *body, struct kernel_event *event)
{
    const struct sample_meaning *meaning = map_get(&rings->meanings, cursor_word(body));
    struct known_thread *known = read_thread(decoder, body, event);

    cursor_word(body); /* the time */
    if (!meaning)
        return false;
    if (meaning->source == FROM_SHARE_TIMER) {
        if (cursor_word(body) != PERF_SAMPLE_REGS_ABI_NONE)
            cpu_shares_add(&decoder->shares, threads_memory(&decoder->threads, known),
                           cursor_word(body));
        return false;
    }
    if (meaning->source == FROM_TRACEPOINT) {
        if (!decode_tracepoint(decoder, meaning->tracepoint, known, body, event))
            return false;
    } else if (meaning->source == FROM_TIMER) {
        event->flags = in_user_code ? FLAG_USER : 0;
        sample_stack_decode(decoder, known, body, event);
        if (in_user_code)
            cpu_shares_add(&decoder->shares, threads_memory(&decoder->threads, known),
                           event->address);
    } else {
        event->kind = meaning->source == FROM_FAULT ? KERNEL_ENTER : KERNEL_LEAVE;
        event->mode = MODE_FAULT;
        event->flags =
            (in_user_code ? FLAG_USER : 0) | (meaning->source == FROM_MAJOR_FAULT ? FLAG_MAJOR : 0);
        event->id = cursor_word(body);
        event->symbol = names_numbered(&decoder->names, FAULTS, 0);
    }
    if (has_user_address(meaning))
        decode_user_address(decoder, known, body, event);
    return true;
}

static void decode_switch(struct perf_decoder *decoder, uint16_t misc, struct cursor *ids,
                          struct kernel_event *event)
{
    struct known_thread *known = read_thread(decoder, ids, event);

    known->is_followed = !known->is_helper;
    event->kind = kernel_switch_kind(misc);
    if (known->has_exited && event->kind == KERNEL_SLEEP)
        decoder->ended_tid = known->thread.tid;
}

/* It waits for a helper thread that is being started, as this may be the one. */
static bool is_helper(struct perf_decoder *decoder, uint32_t tid)
{
    bool found = false;

    pthread_mutex_lock(decoder->helpers_lock);
    for (size_t i = 0; i < MIN(decoder->helper_count, MOST_HELPERS) && !found; i++) {
        found = decoder->helpers[i] == tid;
        decoder->helpers[i] *= !found;
    }
    pthread_mutex_unlock(decoder->helpers_lock);
    return found && !decoder->is_system_wide;
}

static void decode_task(struct perf_decoder *decoder, uint32_t type, struct cursor *body,
                        struct cursor *ids, struct kernel_event *event)
{
    struct known_thread *known = read_thread(decoder, ids, event), *child;

    if (type == PERF_RECORD_EXIT) {
        event->kind = KERNEL_EXIT;
        known->has_exited = true;
        decoder->ended_tid = decoder->is_system_wide ? 0 : known->thread.tid;
        return;
    }
    event->kind = KERNEL_FORK;
    event->value = read_32(body);
    read_32(body); /* the parent's pid */
    event->id = read_32(body);
    child = threads_fork(&decoder->threads, known, event->value, event->id);
    if (child && is_helper(decoder, event->id)) {
        child->is_helper = true;
        child->is_followed = false;
        event->thread = &child->thread;
    }
}

/* One thread can name another, which is then the event's. */
static void decode_name(struct perf_decoder *decoder, uint16_t misc, struct cursor *body,
                        struct kernel_event *event)
{
    uint32_t pid = read_32(body), tid = read_32(body);
    struct known_thread *known = threads_get(&decoder->threads, pid, tid, "");

    kernel_thread_rename(&known->thread, body->next, body->left);
    known->is_followed = !known->is_helper;
    event->thread = &known->thread;
    event->kind = misc & PERF_RECORD_MISC_COMM_EXEC ? KERNEL_EXEC : KERNEL_RENAME;
    if (event->kind == KERNEL_EXEC)
        threads_exec(known);
}

static void decode_mapping(struct perf_decoder *decoder, struct cursor *body,
                           struct kernel_event *event)
{
    struct known_thread *known = read_thread(decoder, body, event);
    struct file_mapping mapping = {.start = cursor_word(body)};

    mapping.end = mapping.start + cursor_word(body);
    mapping.offset = cursor_word(body);
    cursor_word(body); /* the device */
    mapping.inode = cursor_word(body);
    cursor_skip(body, 2 * sizeof(uint64_t)); /* the generation, protection and flags */
    mapping.path = (char *)body->next;
    if (body->left && memchr(body->next, '\0', body->left))
        memory_map_add(threads_memory(&decoder->threads, known), &decoder->threads, &mapping);
}

static void decode_loss(struct perf_ring *ring, struct cursor *body, struct kernel_event *event)
{
    event->kind = KERNEL_LOST;
    cursor_word(body); /* the id */
    event->value = cursor_word(body) - ring->was_full;
    cursor_word(body); /* the thread */
    event->id = cursor_word(body);
    /* Then its end is known better than from the next event, which may be long after. */
    if (ring->was_full)
        event->id = 0;
    ring->was_full = false;
}

bool perf_decode(struct perf_decoder *decoder, struct perf_rings *rings, struct perf_ring *ring,
                 const struct perf_event_header *record, struct kernel_event *event)
{
    const size_t ids_size = (2 + ring->has_ids) * sizeof(uint64_t);
    struct cursor body = cursor_over(record + 1, record->size - sizeof *record), ids = body;

    /* The ring's own event ends each record with the current thread and the time. */
    cursor_skip(&ids, ids.left - ids_size);
    if (decoder->ended_tid)
        threads_forget(&decoder->threads, decoder->ended_tid);
    decoder->ended_tid = 0;
    if (rings->may_repeat && is_repeat(decoder, rings, record->type, body, ids))
        return false;
    *event = (struct kernel_event){.cpu = ring->cpu};
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return decode_sample(
            decoder, rings, (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER,
            &body, event);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        decode_switch(decoder, record->misc, &ids, event);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(decoder, record->type, &body, &ids, event);
        return true;
    case PERF_RECORD_COMM:
        decode_name(decoder, record->misc, &body, event);
        return true;
    case PERF_RECORD_MMAP2:
        decode_mapping(decoder, &body, event);
        return false;
    case PERF_RECORD_LOST:
        decode_loss(ring, &body, event);
        return event->value > 0;
    default:
        decoder->was_throttled |= record->type == PERF_RECORD_THROTTLE;
        return false;
    }
}

void perf_decoder_deinit(struct perf_decoder *decoder)
{
    array_free(&decoder->shares.all);
    threads_deinit(&decoder->threads);
    names_deinit(&decoder->names);
    map_clear(&decoder->own_requests, NULL);
    array_free(&decoder->running);
    array_free(&decoder->fields);
    sites_deinit(&decoder->sites);
}
