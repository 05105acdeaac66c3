#include "cmd/record/switches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_RING = 1 << 20, SMALLEST_RING = 32 << 10, ALL_RINGS = 16 << 20 };

/* The two records that the rings hold, given the sample_type below. */
union ring_record {
    struct {
        struct perf_event_header header;
        uint32_t pid;
        uint32_t tid;
        uint64_t time_ns;
    } switched;
    struct {
        struct perf_event_header header;
        uint64_t id;
        uint64_t count;
    } lost;
};

static bool open_ring(struct switch_ring *ring, int cpu, size_t size)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .context_switch = 1,
        /* Off in the recorder, and on in each child from its exec. */
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = size / 8,
    };

    ring->size = size;
    ring->descriptor = syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    ring->header = ring->descriptor < 0 ? MAP_FAILED
                                        : mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE,
                                               MAP_SHARED, ring->descriptor, 0);
    if (ring->header == MAP_FAILED)
        return false;
    fcntl(ring->descriptor, F_SETOWN, getpid());
    fcntl(ring->descriptor, F_SETFL, O_ASYNC);
    return true;
}

void switches_deinit(struct switch_source *source)
{
    array_for_each(ring, &source->rings) {
        munmap(ring->header, getpagesize() + ring->size);
        close(ring->descriptor);
    }
    array_free(&source->rings);
    array_free(&source->taken);
}

/* Returns 0, or errno. `mapping` says which step failed. */
static int open_rings(struct switch_source *source, int cpus, size_t size, bool *mapping)
{
    for (int cpu = 0; cpu < cpus; cpu++) {
        struct switch_ring ring = {0};
        int failure;

        if (open_ring(&ring, cpu, size)) {
            array_add(&source->rings, ring);
            continue;
        }
        failure = errno;
        *mapping = ring.descriptor >= 0;
        if (*mapping)
            close(ring.descriptor);
        else if (failure == ENODEV) /* This CPU is offline. */
            continue;
        switches_deinit(source);
        return failure;
    }
    return 0;
}

bool switches_init(struct switch_source *source, struct error *error)
{
    int cpus = sysconf(_SC_NPROCESSORS_CONF), failure;
    size_t size = LARGEST_RING;
    bool mapping = false;

    *source = (struct switch_source){0};
    while (size > SMALLEST_RING && size * cpus > ALL_RINGS)
        size /= 2;
    /* The rings are locked memory, of which a user may have little. */
    while ((failure = open_rings(source, cpus, size, &mapping)) && mapping && size > SMALLEST_RING)
        size /= 2;
    if (!failure)
        return true;
    return fail(error, "%s: %s", strerror(failure),
                mapping                                 ? "raise ulimit -l"
                : failure == EACCES || failure == EPERM ? "kernel.perf_event_paranoid must be 2 or "
                                                          "less, and perf_event_open allowed"
                                                        : "the kernel needs CONFIG_PERF_EVENTS");
}

static void take_record(struct switch_source *source, struct switch_ring *ring,
                        const union ring_record *record)
{
    const struct perf_event_header *header = &record->switched.header;

    if (header->type == PERF_RECORD_LOST) {
        source->lost += record->lost.count - ring->was_full;
        ring->was_full = false;
    }
    if (header->type == PERF_RECORD_SWITCH)
        array_add(&source->taken,
                  {record->switched.time_ns, record->switched.tid,
                   !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? SWITCH_IN
                   : header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED
                                                                        : SWITCH_ASLEEP});
}

static void read_ring(struct switch_source *source, struct switch_ring *ring)
{
    const char *data = (const char *)ring->header + getpagesize();
    uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);

    for (uint64_t tail = ring->header->data_tail; tail < head;) {
        size_t at = tail % ring->size,
               before_wrap = MIN(ring->size - at, sizeof(union ring_record));
        union ring_record record;

        memcpy(mempcpy(&record, data + at, before_wrap), data, sizeof record - before_wrap);
        take_record(source, ring, &record);
        tail += MAX(record.switched.header.size, sizeof record.switched.header);
    }
    /* The kernel tells of a loss only with its next record, and there may be none. */
    if (head - ring->header->data_tail + sizeof(union ring_record) >= ring->size &&
        !ring->was_full) {
        ring->was_full = true;
        source->lost++;
    }
    __atomic_store_n(&ring->header->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(((const struct context_switch *)a)->time_ns,
                   ((const struct context_switch *)b)->time_ns);
}

size_t switches_read(struct switch_source *source, uint64_t until_ns)
{
    context_switches_t *taken = &source->taken;

    taken->count -= source->given;
    if (source->given)
        memmove(taken->items, taken->items + source->given, taken->count * sizeof *taken->items);
    array_for_each(ring, &source->rings)
        read_ring(source, ring);
    array_sort(taken, compare_times);
    return source->given = array_count_up_to(taken, time_ns, until_ns);
}
