#include "cmd/record/kernel/recorder.h"

#include "cmd/base/message.h"
#include "utils/base/units.h"

/* Only the events of a ring's own send a signal when it fills, and ftrace's buffers send none. */
#define POLL_NS (5 * NS_PER_MS)

/* Without its copy of the stack. */
enum { LARGEST_SAMPLE = 4096 };

#define NO_EVENTS "the kernel accepted the request for its events, but sent none"

bool kernel_recorder_open(struct kernel_recorder *recorder, struct error *error)
{
    recorder->source.decoder.threads.pool = recorder->losses->pool;
    recorder->source.decoder.helpers_lock = recorder->helpers_lock;
    recorder->is_open = kernel_source_open(&recorder->source, recorder->request, error);
    if (!recorder->is_open) {
        kernel_recorder_close(recorder);
        return false;
    }
    /* --profile shows no kernel frames in any case. */
    if ((recorder->source.lacks_kernel_samples && !recorder->request->implies_samples) ||
        recorder->source.lacks_kernel_faults)
        warn("%s only in user code: the kernel's side needs root, CAP_PERFMON, or "
             "kernel.perf_event_paranoid at 1 or less",
             !recorder->source.lacks_kernel_faults    ? "samples are taken"
             : !recorder->source.lacks_kernel_samples ? "faults are seen"
                                                      : "samples and faults are seen");
    if (recorder->source.lacks_function_names)
        warn("the kernel's functions will have no names, as " HIDDEN_ADDRESSES);
    return true;
}

void kernel_recorder_close(struct kernel_recorder *recorder)
{
    kernel_writer_deinit(&recorder->out);
    routing_deinit(&recorder->routing);
    if (!kernel_source_close(&recorder->source))
        warn("ftrace could not be put back as it was; see current_tracer in tracefs");
    *recorder = (struct kernel_recorder){0};
}

pid_t kernel_recorder_helper(const struct kernel_recorder *recorder)
{
    return recorder->source.graph.guard.guardian;
}

static void add_fact(struct trace_writer *writer, const char *name, const char *words,
                     uint64_t number, bool lacks_kernel)
{
    AUTO_FREE char *text =
        format_text("%s%s%s%s", number ? count_text(number).text : "", number ? " " : "", words,
                    lacks_kernel ? ", " USER_CODE_ONLY : "");

    trace_writer_add(writer, ENTRY_FACT, &(struct fact_entry){EVENTS_TOPIC, name, text, number});
}

static void write_facts(const struct kernel_recorder *recorder, struct trace_writer *writer)
{
    const struct kernel_request *request = recorder->request;
    const struct kernel_source *source = &recorder->source;

    for (const struct category_row *row = category_rows; !is_group(row); row++)
        if (request->categories & row->categories)
            add_fact(writer, row->name, row->summary, 0,
                     row->categories == CATEGORY_FAULT && source->lacks_kernel_faults);
    if (request->system_wide)
        add_fact(writer, "system-wide", "CPUs", source->rings.all.count, false);
    if (request->sample_hz)
        add_fact(writer, "sample", "a second", request->sample_hz, source->lacks_kernel_samples);
    if (request->function_depth)
        add_fact(writer, "function", "deep", request->function_depth, false);
    array_for_each(tracepoint, &source->tracepoints)
        if (tracepoint->kind == KERNEL_TRACEPOINT)
            trace_writer_add(writer, ENTRY_FACT,
                             &(struct fact_entry){TRACEPOINTS_TOPIC, tracepoint->name, "", 0});
}

static void take(void *context, const struct kernel_event *event)
{
    struct kernel_recorder *recorder = context;
    struct kernel_event at_start;

    if (event->time_ns < recorder->start_ns) {
        /* The CPU-wide events start one by one, so until then there were only some. */
        if (event->kind != KERNEL_LOST)
            return;
        at_start = *event;
        at_start.time_ns = recorder->start_ns;
        event = &at_start;
    }
    recorder->has_events = true;
    if (event->kind == KERNEL_SLEEP && recorder->request->has_share_timer)
        cpu_shares_note_sleep(&recorder->source.decoder.shares, &recorder->source.rings);
    if (event->kind == KERNEL_LOST)
        recorder->lost += MAX(event->value, 1);
    if (!recorder->request->is_for_ring || !kernel_request_is_empty(recorder->request))
        kernel_writer_add(&recorder->out, event);
    routing_add(&recorder->routing, event);
}

/* No switch will say what a running process's thread is doing at the start, so /proc does. */
static void take_first_state(void *context, pid_t pid, pid_t tid)
{
    struct kernel_recorder *recorder = context;
    struct known_threads *threads = &recorder->source.decoder.threads;
    struct thread_status status;
    struct known_thread *known;

    if (!process_read_status(pid, tid, &status) || status.state == THREAD_ZOMBIE)
        return;
    known = threads_get(threads, pid, tid, status.name);
    known->is_followed = true;
    threads_memory(threads, known);
    if (status.state != THREAD_RUNNABLE)
        take(recorder,
             &(struct kernel_event){recorder->start_ns, KERNEL_SLEEP, .flags = FLAG_EARLIER,
                                    .cpu = status.cpu, .thread = &known->thread});
}

static void list_thread(void *threads, pid_t pid, pid_t tid)
{
    (void)pid;
    array_add((pids_t *)threads, tid);
}

/* A thread that starts between the listing and ftrace's taking it is in the next listing. */
static void start_kernel_functions(struct kernel_recorder *recorder, pid_t program)
{
    const int most_listings = 8;
    pids_t threads = {0};
    struct error error;
    pid_t newest = 0;

    for (int count = 0; count < most_listings; count++) {
        threads.count = 0;
        if (recorder->request->pid)
            running_visit(&recorder->source.running, list_thread, &threads);
        else
            array_add(&threads, program);
        if (!threads.count || *array_last(&threads) == newest)
            break;
        newest = *array_last(&threads);
        if (!function_graph_start(&recorder->source.graph, &threads, &error)) {
            warn("%s", error.text);
            losses_add(recorder->losses, 0, "ftrace could not be started");
            break;
        }
    }
    array_free(&threads);
}

void kernel_recorder_start(struct kernel_recorder *recorder, pid_t program, uint64_t start_ns)
{
    if (!recorder->is_open)
        return;
    recorder->start_ns = start_ns;
    ring_copier_start(&recorder->source.copier, &recorder->source.rings);
    kernel_writer_init(&recorder->out, recorder->writer, start_ns);
    recorder->out.holds_blocks = recorder->request->is_for_ring;
    routing_init(&recorder->routing, recorder->request, recorder->shows_sched, recorder->streams,
                 start_ns);
    write_facts(recorder, recorder->writer);
    running_visit(&recorder->source.running, take_first_state, recorder);
    if (recorder->request->function_depth)
        start_kernel_functions(recorder, program);
}

void kernel_recorder_add_runtime(struct kernel_recorder *recorder, pid_t pid, uint64_t start,
                                 const char *path)
{
    const struct kernel_request *request = recorder->request;

    if (recorder->is_open && !kernel_request_is_empty(request))
        threads_add_runtime(&recorder->source.decoder.threads, pid, start, path);
}

void kernel_recorder_add_helper(struct kernel_recorder *recorder, pid_t tid)
{
    struct perf_decoder *decoder = &recorder->source.decoder;

    if (tid)
        decoder->helpers[decoder->helper_count++ % MOST_HELPERS] = tid;
}

void kernel_recorder_round(struct kernel_recorder *recorder, uint64_t until_ns)
{
    if (!recorder->is_open)
        return;
    recorder->until_ns = until_ns;
    recorder->has_threads |= recorder->streams->all.count;
    routing_begin_round(&recorder->routing);
    kernel_source_read(&recorder->source, until_ns, take, recorder);
    routing_end_round(&recorder->routing, until_ns);
}

void kernel_recorder_flush(struct kernel_recorder *recorder, bool is_last)
{
    if (!recorder->is_open)
        return;
    if (is_last)
        cpu_shares_finish(&recorder->source.decoder.shares, &recorder->source.rings);
    /* A buffer that is full to the end never gets to say how much it has lost. */
    if (is_last && recorder->lost) {
        uint64_t lost =
            perf_rings_lost(&recorder->source.rings) + function_graph_lost(&recorder->source.graph);

        recorder->lost = MAX(recorder->lost, lost);
    }
    if (recorder->lost > recorder->lost_written)
        losses_add(recorder->losses, recorder->lost - recorder->lost_written,
                   kernel_request_is_empty(recorder->request)
                       ? "context switches came faster than the recorder took them"
                       : "kernel events came faster than the recorder took them; raise "
                         "--kernel-buffer, or ask for fewer");
    recorder->lost_written = recorder->lost;
    if (recorder->source.decoder.was_throttled)
        losses_add(recorder->losses, 0,
                   "the kernel throttled sampling; lower the rate of --sample");
    recorder->source.decoder.was_throttled = false;
    if (perf_rings_find_new_cpus(&recorder->source.rings))
        losses_report(recorder->losses,
                      copy_text("a CPU was added to the machine, and has no kernel events; time on "
                                "it may show as time off the CPU"));
    if (recorder->routing.given_up)
        losses_add(recorder->losses, 0,
                   "a thread in another pid namespace was not found in the kernel's events");
    recorder->routing.given_up = 0;
    if (is_last && recorder->source.running.missed)
        losses_report(recorder->losses,
                      format_text("the kernel's events of %s thread%s are missing (%s)",
                                  count_text(recorder->source.running.missed).text,
                                  plural(recorder->source.running.missed),
                                  recorder->source.running.first.text));
    /* There is always the program's exec, or the pause in which it was entered. */
    if (is_last && recorder->has_threads && !recorder->has_events) {
        warn(NO_EVENTS "; time off the CPU is in the functions' own time");
        losses_add(recorder->losses, 0, NO_EVENTS);
    }
    if (is_last)
        sites_write(&recorder->source.decoder.sites, recorder->writer);
    if (is_last)
        kernel_writer_finish(&recorder->out, recorder->until_ns);
    else
        kernel_writer_flush(&recorder->out);
}

void kernel_recorder_end_window(struct kernel_recorder *recorder)
{
    struct kernel_source *source = &recorder->source;

    if (!recorder->is_open)
        return;
    kernel_writer_finish(&recorder->out, recorder->until_ns);
    /* An event that the kernel was still writing must not come before the end of that block. */
    source->last_ns = MAX(source->last_ns, recorder->until_ns - source->clock_offset_ns);
}

void kernel_recorder_trim(struct kernel_recorder *recorder, uint64_t since_ns, uint64_t ring_size,
                          size_t threads)
{
    size_t busy_cpus = MIN(threads, recorder->source.rings.all.count);

    kernel_writer_trim(&recorder->out, since_ns, ring_size * MAX(busy_cpus, 1));
}

bool kernel_recorder_release(struct kernel_recorder *recorder)
{
    return kernel_writer_release(&recorder->out);
}

uint64_t kernel_recorder_longest_sleep_ns(const struct kernel_recorder *recorder, uint64_t usual_ns)
{
    const struct kernel_request *request = recorder->request;
    const struct perf_rings *rings = &recorder->source.rings;
    size_t sample_size = LARGEST_SAMPLE + recorder->source.stack_copy_size;

    if (!rings->attached.count || kernel_request_is_empty(request))
        return usual_ns;
    /* Samples alone come at a known rate, and a ring is meant to be left on. */
    if (request->is_for_ring && !request->categories && !request->tracepoints.count &&
        !request->function_depth && request->sample_hz)
        return MIN(
            MAX(perf_ring_room(rings->all.items) / 2 / sample_size * NS_PER_S / request->sample_hz,
                POLL_NS),
            usual_ns);
    return MIN(POLL_NS, usual_ns);
}
