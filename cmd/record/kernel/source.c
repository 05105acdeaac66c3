#include "cmd/record/kernel/source.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/record/host/setting.h"
#include "cmd/record/host/timebase.h"
#include "cmd/record/kernel/sample_stacks.h"
#include "utils/base/units.h"

enum {
    QUIET_RING = 1 << 20,
    ALL_QUIET_RINGS = 16 << 20,
    /* For tens of milliseconds of the fastest system calls. */
    BUSY_RING = 16 << 20,
    ALL_BUSY_RINGS = 256 << 20,
    LEAST_DEFAULT_RING = 32 << 10,
};
/* The inode of the machine's first pid namespace. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

static size_t ring_size(const struct kernel_request *request)
{
    bool is_quiet = kernel_request_is_empty(request);
    size_t size = is_quiet ? QUIET_RING : BUSY_RING, cpus = perf_ring_count();

    if (request->buffer_size) {
        for (size = getpagesize(); size < request->buffer_size;)
            size *= 2;
        return size;
    }
    while (size > LEAST_DEFAULT_RING && size * cpus > (is_quiet ? ALL_QUIET_RINGS : ALL_BUSY_RINGS))
        size /= 2;
    return size;
}

/* Puts the name of what could not be had before the error. */
static bool fail_for(const char *what, struct error *error)
{
    struct error cause = *error;

    return fail(error, "%s: %.900s", what, cause.text);
}

/* Tracepoints and ftrace give the machine's ids, and perf hides the tasks outside. */
static bool check_namespace(const struct kernel_request *request, struct error *error)
{
    const char *what = request->system_wide                    ? "--system-wide"
                       : request->function_depth               ? "kernel functions"
                       : request->categories & CATEGORY_WAKEUP ? "wakeup"
                                                               : NULL;
    struct stat status;

    if (!what || stat("/proc/self/ns/pid", &status) || status.st_ino == FIRST_PID_NAMESPACE)
        return true;
    return fail(error, "%s: ftr must run in the machine's own pid namespace, not in a container's",
                what);
}

static bool open_rings(struct kernel_source *source, const struct kernel_request *request,
                       struct error *error)
{
    struct perf_ring_options options = {
        .cpu_wide = request->system_wide,
        .is_for_running = request->pid && !request->system_wide,
        .reports_mappings = request->sample_hz || request->has_share_timer ||
                            request->categories & (CATEGORY_SYSCALL | CATEGORY_FAULT),
        .size = ring_size(request),
        .may_shrink = !request->buffer_size,
        .needs_backlog = request->sample_hz,
    };

    return perf_rings_open(&source->rings, options, error) ||
           (!kernel_request_is_empty(request) &&
            fail_for(request->system_wide ? "--system-wide" : "kernel events", error));
}

/* Never with exclude_kernel, under which a tracepoint opens for anyone and then sends nothing. */
static bool attach_tracepoints(struct kernel_source *source, bool system_wide, struct error *error)
{
    array_for_each(tracepoint, &source->tracepoints) {
        struct sample_meaning meaning = {FROM_TRACEPOINT, .tracepoint = tracepoint};
        int failure =
            perf_rings_attach(&source->rings, sample_attributes(&meaning),
                              system_wide || tracepoint->categories & CPU_WIDE_CATEGORIES, meaning);

        if (failure == EPERM && !geteuid())
            return fail(error, "%s: the kernel does not let perf record %s", tracepoint->asked_as,
                        tracepoint->name);
        if (failure)
            return perf_explain(failure, -1, error) || fail_for(tracepoint->asked_as, error);
    }
    return true;
}

/* Takes the events in user code alone, if this user may have no others. Returns 0, or errno. */
static int attach_software(struct kernel_source *source, enum sample_source from, uint64_t period,
                           const struct kernel_request *request, bool *lacks_kernel)
{
    struct sample_meaning meaning = {.source = from};
    struct perf_event_attr attributes = sample_attributes(&meaning);

    *lacks_kernel = perf_probe(request->system_wide) != 0;
    attributes.exclude_kernel = *lacks_kernel;
    attributes.exclude_callchain_kernel = *lacks_kernel || request->implies_samples;
    attributes.sample_period = period;
    if (from == FROM_TIMER)
        sample_stack_request(&attributes, source->stack_copy_size);
    return perf_rings_attach(&source->rings, attributes, request->system_wide, meaning);
}

static bool attach_faults(struct kernel_source *source, const struct kernel_request *request,
                          struct error *error)
{
    int failure = 0;

    for (enum sample_source from = FROM_FAULT; from <= FROM_MAJOR_FAULT && !failure; from++)
        failure = attach_software(source, from, 1, request, &source->lacks_kernel_faults);
    return !failure || perf_explain(failure, 2, error) || fail_for("fault", error);
}

static bool attach_timer(struct kernel_source *source, const struct kernel_request *request,
                         struct error *error)
{
    int most_hz, failure;

    if (read_setting("/proc/sys/kernel/perf_event_max_sample_rate", &most_hz) &&
        request->sample_hz > (uint64_t)most_hz)
        return fail(error, "samples: kernel.perf_event_max_sample_rate allows %d a second",
                    most_hz);
    source->stack_copy_size = sample_stack_size(source->rings.all.items, request->sample_hz);
    failure = attach_software(source, FROM_TIMER, NS_PER_S / request->sample_hz, request,
                              &source->lacks_kernel_samples);
    return !failure || perf_explain(failure, 2, error) || fail_for("samples", error);
}

static bool needs_function_names(const struct kernel_source *source,
                                 const struct kernel_request *request)
{
    return request->categories & (CATEGORY_TASKLET | CATEGORY_TIMER | CATEGORY_WORKQUEUE) ||
           request->tracepoints.count || request->function_depth ||
           (request->sample_hz && !request->implies_samples && !source->lacks_kernel_samples);
}

static void drop_event(void *context, const struct kernel_event *event)
{
    (void)context;
    (void)event;
}

/* The recording has not begun, and the rings must not overflow meanwhile. */
static void read_early_events(void *source)
{
    kernel_source_read(source, clock_ns(CLOCK_MONOTONIC), drop_event, NULL);
}

static bool follow_running(struct kernel_source *source, const struct kernel_request *request,
                           struct error *error)
{
    source->running = (struct running_threads){request, .rings = &source->rings};
    if (!running_open(&source->running, read_early_events, source, error))
        return false;
    /* Threads without events may have changed the names and mappings that were read so far. */
    threads_forget_all(&source->decoder.threads);
    return true;
}

bool kernel_source_open(struct kernel_source *source, const struct kernel_request *request,
                        struct error *error)
{
    source->clock_offset_ns = clock_offset_ns();
    source->last_ns = clock_ns(CLOCK_MONOTONIC) - source->clock_offset_ns;
    source->decoder.is_system_wide = request->system_wide;
    source->decoder.wants_sites = request->wants_sites;
    if (!check_namespace(request, error))
        return false;
    if (request->function_depth &&
        !(tracing_folder_open(&source->folder, error) &&
          function_graph_open(&source->graph, &source->folder, request->function_depth,
                              ring_size(request), error)))
        return fail_for("kernel functions", error);
    if (!tracepoints_find(&source->tracepoints, request, &source->folder, error) ||
        !open_rings(source, request, error) ||
        !attach_tracepoints(source, request->system_wide, error) ||
        (request->categories & CATEGORY_FAULT && !attach_faults(source, request, error)) ||
        (request->sample_hz && !attach_timer(source, request, error)))
        return false;
    if (request->has_share_timer)
        cpu_shares_start_timer(&source->decoder.shares, &source->rings);
    else if (request->sample_hz && !request->system_wide && !request->is_for_ring && !request->pid)
        cpu_shares_start(&source->decoder.shares, NS_PER_S / request->sample_hz);
    source->lacks_function_names =
        needs_function_names(source, request) && !names_load_functions(&source->decoder.names);
    if (source->lacks_function_names && request->function_depth)
        return fail(error, "kernel functions: " HIDDEN_ADDRESSES);
    if (request->pid && !follow_running(source, request, error))
        return !kernel_request_is_empty(request) && fail_for("kernel events", error);
    perf_rings_enable(&source->rings);
    return true;
}

bool kernel_source_close(struct kernel_source *source)
{
    bool is_restored = function_graph_close(&source->graph);

    ring_copier_stop(&source->copier);
    perf_rings_close(&source->rings);
    perf_decoder_deinit(&source->decoder);
    running_deinit(&source->running);
    tracepoints_free(&source->tracepoints);
    tracing_folder_close(&source->folder);
    array_free(&source->waiting);
    return is_restored;
}

/* The inputs are the rings, and then ftrace's pipes. */
static uint64_t peek(struct kernel_source *source, size_t input)
{
    struct perf_ring *ring;
    uint64_t next_ns;

    if (input >= source->rings.all.count)
        return graph_pipe_peek(&source->graph,
                               &source->graph.pipes.items[input - source->rings.all.count]);
    ring = &source->rings.all.items[input];
    next_ns = perf_ring_peek(ring);
    /* The kernel tells of a loss only with its next record, and there may be none. */
    return next_ns == UINT64_MAX && perf_ring_has_overflowed(ring) ? ring->last_ns : next_ns;
}

static bool take_record(struct kernel_source *source, struct perf_ring *ring,
                        struct kernel_event *event)
{
    if (!perf_decode(&source->decoder, &source->rings, ring, perf_ring_take(&source->rings, ring),
                     event) ||
        (event->thread && known_thread_of(event)->is_helper))
        return false;
    if (event->kind == KERNEL_FORK)
        running_note_fork(&source->running, event, ring->last_ns);
    return true;
}

static bool take_from_ring(struct kernel_source *source, struct perf_ring *ring,
                           struct kernel_event *event)
{
    if (ring->tail != ring->head)
        return take_record(source, ring, event);
    perf_ring_release(ring);
    ring->full_at = 0;
    ring->was_full = true;
    *event = (struct kernel_event){.kind = KERNEL_LOST,
                                   .cpu = ring->cpu,
                                   .value = 1,
                                   .id = clock_ns(CLOCK_MONOTONIC) - source->clock_offset_ns};
    return true;
}

static bool take_from_pipe(struct kernel_source *source, struct graph_pipe *pipe,
                           struct kernel_event *event)
{
    struct known_thread *known;
    uint32_t tid = 0;

    if (!graph_pipe_take(&source->graph, pipe, &source->decoder.names, event, &tid))
        return false;
    if (event->kind == KERNEL_LOST)
        return true;
    known = map_get(&source->decoder.threads.by_tid, tid);
    if (!known || known->has_exited || known->is_helper)
        return false;
    event->thread = &known->thread;
    return true;
}

static void set_time(struct kernel_source *source, struct kernel_event *event, uint64_t kernel_ns)
{
    source->last_ns = MAX(source->last_ns, kernel_ns);
    event->time_ns = source->last_ns + source->clock_offset_ns;
    if (event->kind == KERNEL_LOST && event->id)
        event->id += source->clock_offset_ns;
}

void kernel_source_read(struct kernel_source *source, uint64_t until_ns,
                        void (*take)(void *context, const struct kernel_event *event),
                        void *context)
{
    size_t rings = source->rings.all.count;

    until_ns -= source->clock_offset_ns;
    for (size_t input = 0; input < rings + source->graph.pipes.count; input++) {
        uint64_t next_ns = peek(source, input);

        if (next_ns <= until_ns)
            heap_push(&source->waiting, (struct heap_entry){next_ns, input, NULL});
    }
    while (source->waiting.count) {
        struct heap_entry next = heap_pop(&source->waiting);
        uint64_t turn_ns = MIN(heap_least_key(&source->waiting), until_ns);
        struct kernel_event event;

        do {
            if (next.rank < rings
                    ? take_from_ring(source, &source->rings.all.items[next.rank], &event)
                    : take_from_pipe(source, &source->graph.pipes.items[next.rank - rings],
                                     &event)) {
                set_time(source, &event, next.key);
                take(context, &event);
            }
            next.key = peek(source, next.rank);
        } while (next.key <= turn_ns);
        if (next.key <= until_ns)
            heap_push(&source->waiting, next);
    }
    array_for_each(ring, &source->rings.all)
        perf_ring_release(ring);
}
