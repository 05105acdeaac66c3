#include "cmd/record/kernel/perf_rings.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "cmd/record/host/setting.h"
#include "utils/trace/kernel/event.h"

enum { SMALLEST_RING = 32 << 10, LOST_RECORD_SIZE = 48 };
/* PERF_FORMAT_LOST, which the headers of Linux have from 6.0 on. */
enum { FORMAT_LOST = 1 << 4 };

/* Whose an event is, if not a running thread's. */
enum { WHOLE_CPU = -1, LAUNCHED = 0 };

static int open_event(struct perf_event_attr attributes, pid_t owner, int cpu)
{
    int descriptor;

    attributes.size = sizeof attributes;
    attributes.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attributes.sample_id_all = 1;
    attributes.exclude_hv = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    /* Off in the recorder, and on in each child from its exec. */
    attributes.disabled = owner <= LAUNCHED;
    attributes.enable_on_exec = owner == LAUNCHED;
    attributes.inherit = owner != WHOLE_CPU;
    /* Kernels before 6.0 do not count an event's losses. */
    for (attributes.read_format = FORMAT_LOST;; attributes.read_format = 0) {
        descriptor =
            syscall(SYS_perf_event_open, &attributes, owner, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (descriptor >= 0 || errno != EINVAL || !attributes.read_format)
            return descriptor;
    }
}

static struct perf_event_attr switch_attributes(const struct perf_ring_options *options)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = options->is_for_running ? PERF_SAMPLE_IDENTIFIER : 0,
        .context_switch = 1,
        .task = 1,
        .comm = 1,
        .comm_exec = 1,
        .mmap = options->reports_mappings,
        .mmap2 = options->reports_mappings,
        .exclude_kernel = 1,
        .watermark = 1,
        .wakeup_watermark = options->size / 8,
    };
}

static void ask_for_signal(int descriptor)
{
    fcntl(descriptor, F_SETOWN, getpid());
    fcntl(descriptor, F_SETFL, O_ASYNC);
}

static bool open_ring(struct perf_ring *ring, const struct perf_ring_options *options)
{
    ring->size = options->size;
    ring->has_ids = options->is_for_running;
    ring->descriptor =
        open_event(switch_attributes(options), options->cpu_wide ? WHOLE_CPU : LAUNCHED, ring->cpu);
    ring->header = ring->descriptor < 0
                       ? MAP_FAILED
                       : mmap(NULL, getpagesize() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                              ring->descriptor, 0);
    if (ring->header == MAP_FAILED)
        return false;
    ask_for_signal(ring->descriptor);
    return true;
}

void perf_rings_close(struct perf_rings *rings)
{
    /* Closing a tracepoint is slow, and the others would go on firing meanwhile. */
    array_for_each(descriptor, &rings->cpu_wide)
        ioctl(*descriptor, PERF_EVENT_IOC_DISABLE, 0);
    array_for_each(descriptor, &rings->attached)
        close(*descriptor);
    array_for_each(ring, &rings->all) {
        munmap(ring->header, getpagesize() + ring->size);
        close(ring->descriptor);
        free(ring->backlog);
    }
    map_clear(&rings->meanings, free);
    array_free(&rings->all);
    array_free(&rings->attached);
    array_free(&rings->cpu_wide);
    array_free(&rings->wrapped);
    array_free(&rings->wanted);
}

/*
 * A new thread gets a copy of each CPU's events, and a virtual machine may leave room for hundreds
 * of CPUs that it does not have. Those that are only offline count, as they may be switched on.
 */
static bool read_present_cpus(struct cpu_list *present)
{
    struct cpu_list usable = {0};

    if (!cpu_list_read(present, "/sys/devices/system/cpu/present"))
        return false;
    /* A container can have a list of its own making. */
    sched_getaffinity(0, sizeof usable, usable.sets);
    CPU_OR_S(sizeof usable, present->sets, present->sets, usable.sets);
    return true;
}

size_t perf_ring_count(void)
{
    struct cpu_list present;

    return read_present_cpus(&present) ? cpu_list_count(&present)
                                       : (size_t)sysconf(_SC_NPROCESSORS_CONF);
}

bool perf_rings_find_new_cpus(struct perf_rings *rings)
{
    size_t known = cpu_list_count(&rings->cpus);
    struct cpu_list present;

    if (!read_present_cpus(&present))
        return false;
    CPU_OR_S(sizeof present, rings->cpus.sets, rings->cpus.sets, present.sets);
    return cpu_list_count(&rings->cpus) > known;
}

/* Returns 0, or errno. `mapping` says which step failed. */
static int open_all(struct perf_rings *rings, const struct perf_ring_options *options,
                    bool *mapping)
{
    /* Without a list, go on until the kernel knows of no more. */
    if (!read_present_cpus(&rings->cpus))
        memset(&rings->cpus, UINT8_MAX, sizeof rings->cpus);
    for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
        struct perf_ring ring = {.cpu = cpu};
        int failure;

        if (!cpu_list_has(&rings->cpus, cpu))
            continue;
        if (open_ring(&ring, options)) {
            array_add(&rings->all, ring);
            if (options->cpu_wide)
                array_add(&rings->cpu_wide, ring.descriptor);
            continue;
        }
        failure = errno;
        *mapping = ring.descriptor >= 0;
        if (*mapping)
            close(ring.descriptor);
        else if (failure == ENODEV) /* This CPU is offline. */
            continue;
        else if (failure == EINVAL && rings->all.count)
            break;
        perf_rings_close(rings);
        return failure;
    }
    return 0;
}

/* Debian's and Ubuntu's kernels have levels above 2, which ask for CAP_SYS_ADMIN. */
static bool is_closed_to_perfmon(void)
{
    int level;

    return read_setting("/proc/sys/kernel/perf_event_paranoid", &level) && level > 2;
}

bool perf_explain(int failure, int level, struct error *error)
{
    if (failure == EMFILE)
        return fail(error, "%s: raise ulimit -n", strerror(failure));
    if (failure == ENOSYS || failure == ENOENT)
        return fail(error, "%s: the kernel needs CONFIG_PERF_EVENTS", strerror(failure));
    if (failure != EACCES && failure != EPERM)
        return fail(error, "perf_event_open: %s", strerror(failure));
    if (level == 2)
        return fail(error,
                    "%s: kernel.perf_event_paranoid must be 2 or less, and perf_event_open allowed",
                    strerror(failure));
    if (is_closed_to_perfmon())
        return fail(error,
                    "%s: it needs root, or kernel.perf_event_paranoid at %d or less, or at 2 with "
                    "CAP_PERFMON",
                    strerror(failure), level);
    return fail(error,
                "%s: it needs root, CAP_PERFMON, or kernel.perf_event_paranoid at %d or less",
                strerror(failure), level);
}

bool perf_rings_open(struct perf_rings *rings, struct perf_ring_options options,
                     struct error *error)
{
    size_t wanted = options.size;
    bool mapping = false;
    int failure;

    /* The rings are locked memory, of which a user may have little. */
    while ((failure = open_all(rings, &options, &mapping)) && mapping && options.may_shrink &&
           options.size > SMALLEST_RING)
        options.size /= 2;
    if (failure && mapping)
        return fail(error, "%s: raise ulimit -l%s", strerror(failure),
                    options.may_shrink ? "" : ", or lower --kernel-buffer");
    array_for_each(ring, &rings->all)
        if (options.needs_backlog && ring->size < wanted)
            perf_ring_add_backlog(ring, wanted);
    if (!failure && options.is_for_running)
        array_add(&rings->wanted, {switch_attributes(&options), {.source = FROM_SWITCHES}});
    return !failure || perf_explain(failure, options.cpu_wide ? 0 : 2, error);
}

static int attach_to_each(struct perf_rings *rings, struct wanted_event event, pid_t owner)
{
    array_for_each(ring, &rings->all) {
        int descriptor = open_event(event.attributes, owner, ring->cpu);
        uint64_t id;

        if (descriptor < 0)
            return errno;
        array_add(&rings->attached, descriptor);
        if (owner == WHOLE_CPU)
            array_add(&rings->cpu_wide, descriptor);
        if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) ||
            ioctl(descriptor, PERF_EVENT_IOC_ID, &id))
            return errno;
        if (event.meaning.source == FROM_SWITCHES)
            ask_for_signal(descriptor);
        *(struct sample_meaning *)map_intern(&rings->meanings, id, sizeof event.meaning) =
            event.meaning;
        event.meaning.place += event.meaning.place > 0;
    }
    return 0;
}

/* For running threads it is opened on the recorder all the same, to see if it is allowed. */
int perf_rings_attach(struct perf_rings *rings, struct perf_event_attr attributes, bool cpu_wide,
                      struct sample_meaning meaning)
{
    struct wanted_event event = {attributes, meaning};

    event.attributes.sample_type |= PERF_SAMPLE_IDENTIFIER;
    if (rings->wanted.count && !cpu_wide)
        array_add(&rings->wanted, event);
    return attach_to_each(rings, event, cpu_wide ? WHOLE_CPU : LAUNCHED);
}

int perf_rings_follow(struct perf_rings *rings, pid_t tid)
{
    int failure = 0;

    for (size_t i = 0; i < rings->wanted.count && !failure; i++) {
        struct wanted_event event = rings->wanted.items[i];

        event.meaning.place = 1 + i * rings->all.count;
        failure = attach_to_each(rings, event, tid);
    }
    return failure;
}

void perf_rings_enable(const struct perf_rings *rings)
{
    array_for_each(descriptor, &rings->cpu_wide)
        ioctl(*descriptor, PERF_EVENT_IOC_ENABLE, 0);
}

static uint64_t lost_by(int descriptor)
{
    struct {
        uint64_t count;
        uint64_t lost;
    } values = {0};

    return read(descriptor, &values, sizeof values) == sizeof values ? values.lost : 0;
}

uint64_t perf_rings_lost(const struct perf_rings *rings)
{
    uint64_t lost = 0;

    array_for_each(ring, &rings->all)
        lost += lost_by(ring->descriptor);
    array_for_each(descriptor, &rings->attached)
        lost += lost_by(*descriptor);
    return lost;
}

int perf_probe(bool cpu_wide)
{
    int descriptor = open_event(
        (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
        cpu_wide ? WHOLE_CPU : LAUNCHED, sched_getcpu());

    return descriptor < 0 ? errno : close(descriptor);
}

/* Records are made of 64-bit words, and no word is split by the end of the ring. */
static const void *mapped_at(const struct perf_ring *ring, uint64_t position)
{
    return (const char *)ring->header + ring->header->data_offset + (position & (ring->size - 1));
}

static const void *ring_at(const struct perf_ring *ring, uint64_t position)
{
    return ring->backlog ? ring->backlog->bytes + (position & (ring->backlog->size - 1))
                         : mapped_at(ring, position);
}

static bool is_full(const struct perf_ring *ring, uint64_t used, size_t largest_record)
{
    return used + largest_record + LOST_RECORD_SIZE >= ring->size;
}

/* With some room made, a full ring no longer looks full, so `full_at` then gets its head. */
static void make_room(const struct perf_ring *ring, uint64_t tail, size_t largest_record,
                      uint64_t *full_at)
{
    uint64_t old_tail = ring->header->data_tail, head;

    __atomic_store_n(&ring->header->data_tail, tail, __ATOMIC_SEQ_CST);
    head = __atomic_load_n(&ring->header->data_head, __ATOMIC_SEQ_CST);
    if (is_full(ring, head - old_tail, largest_record))
        *full_at = head;
}

void perf_ring_add_backlog(struct perf_ring *ring, size_t size)
{
    ring->backlog = allocate(1, sizeof *ring->backlog + size);
    ring->backlog->size = size;
    pthread_mutex_init(&ring->backlog->lock, NULL);
}

static void move_records(const struct perf_ring *ring, struct perf_backlog *backlog)
{
    uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);

    while (backlog->head != head) {
        const struct perf_event_header *record = mapped_at(ring, backlog->head);
        uint64_t end = backlog->head + record->size;

        if (end - backlog->tail > backlog->size)
            break;
        backlog->largest_record = MAX(backlog->largest_record, record->size);
        /* The backlog's end is always at an end of the ring too. */
        for (size_t size; backlog->head != end; backlog->head += size) {
            size = MIN(end - backlog->head, ring->size - (backlog->head & (ring->size - 1)));
            memcpy(backlog->bytes + (backlog->head & (backlog->size - 1)),
                   mapped_at(ring, backlog->head), size);
        }
    }
    make_room(ring, backlog->head, backlog->largest_record, &backlog->full_at);
}

void perf_ring_fill_backlog(struct perf_ring *ring)
{
    pthread_mutex_lock(&ring->backlog->lock);
    move_records(ring, ring->backlog);
    pthread_mutex_unlock(&ring->backlog->lock);
}

/* Call it when all up to the head has been taken. */
static void find_head(struct perf_ring *ring)
{
    struct perf_backlog *backlog = ring->backlog;

    if (!backlog) {
        ring->head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
        return;
    }
    pthread_mutex_lock(&backlog->lock);
    backlog->tail = ring->tail;
    move_records(ring, backlog);
    ring->head = backlog->head;
    ring->full_at = backlog->full_at ?: ring->full_at;
    backlog->full_at = 0;
    pthread_mutex_unlock(&backlog->lock);
}

uint64_t perf_ring_peek(struct perf_ring *ring)
{
    const struct perf_event_header *header = ring_at(ring, ring->tail);
    size_t time_at;

    if (ring->tail == ring->head)
        find_head(ring);
    if (ring->tail == ring->head)
        return UINT64_MAX;
    /* A loss starts with the record before it. */
    if (header->type == PERF_RECORD_LOST)
        return ring->last_ns;
    time_at = header->type == PERF_RECORD_SAMPLE ? 3 * sizeof(uint64_t)
              : header->type == PERF_RECORD_THROTTLE || header->type == PERF_RECORD_UNTHROTTLE
                  ? sizeof *header
                  : header->size - (1 + ring->has_ids) * sizeof(uint64_t);
    /* An interrupt can put its records before one that had its time already. */
    return MAX(ring->last_ns, *(const uint64_t *)ring_at(ring, ring->tail + time_at));
}

const struct perf_event_header *perf_ring_take(struct perf_rings *rings, struct perf_ring *ring)
{
    const struct perf_event_header *header = ring_at(ring, ring->tail);
    size_t before_end = perf_ring_room(ring) - (ring->tail & (perf_ring_room(ring) - 1));

    ring->last_ns = perf_ring_peek(ring);
    ring->tail += header->size;
    ring->largest_record = MAX(ring->largest_record, header->size);
    if (header->size <= before_end)
        return header;
    rings->wrapped.count = 0;
    bytes_put(&rings->wrapped, header, before_end);
    bytes_put(&rings->wrapped, ring_at(ring, 0), header->size - before_end);
    return (const void *)rings->wrapped.items;
}

bool perf_ring_has_overflowed(const struct perf_ring *ring)
{
    if (ring->tail != ring->head)
        return false;
    return (ring->full_at && ring->full_at == ring->head) ||
           (!ring->backlog &&
            is_full(ring, ring->head - ring->header->data_tail, ring->largest_record));
}

void perf_ring_release(struct perf_ring *ring)
{
    if (!ring->backlog) {
        make_room(ring, ring->tail, ring->largest_record, &ring->full_at);
        return;
    }
    pthread_mutex_lock(&ring->backlog->lock);
    ring->backlog->tail = ring->tail;
    pthread_mutex_unlock(&ring->backlog->lock);
}
