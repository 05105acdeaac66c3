/* Keeps each thread's counts of what the program caused, and puts them in payloads. */
#include "libmcount/counters.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum {
    /* glibc calls malloc to set a key past these. */
    PREALLOCATED_KEYS = 32,
    PROBES_AHEAD = 4096,
    EMPTY_STRETCHES = 32,
};

struct sighting {
    struct raw_count raw;
    bool is_good;
};

struct counting {
    uint32_t image; /* that the pages are mapped in; 0 if the thread is not counting */
    bool is_running;
    bool is_waiting; /* the stretch is the runtime's */
    counter_page_t *pages[MAX_COUNTERS];
    struct sighting starts[MAX_COUNTERS];
    struct counter_reading readings[MAX_COUNTERS];
};

static __thread struct counting counting;
static uint64_t empty_stretch[MAX_COUNTERS];
static pthread_key_t exit_key = PREALLOCATED_KEYS;

static bool read_raw(size_t index, struct raw_count *raw)
{
    counter_page_t *page = counting.pages[index];
    struct timespec time;
    struct rusage usage;

    switch (runtime.settings.counters.specs[index].source) {
    case SOURCE_CPU_TIME:
        time.tv_sec = time.tv_nsec = 0;
        if (SYSCALL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time))
            return false;
        *raw = (struct raw_count){time.tv_sec * UINT64_C(1000000000) + time.tv_nsec, 0};
        return true;
    case SOURCE_SWITCHES:
        usage.ru_nvcsw = usage.ru_nivcsw = 0;
        if (SYSCALL(getrusage, RUSAGE_THREAD, &usage))
            return false;
        *raw = (struct raw_count){usage.ru_nvcsw + usage.ru_nivcsw, 0};
        return true;
    case SOURCE_SOFTWARE:
        return page && read_software_count(page, raw);
    default:
        return page && read_hardware_count(page, raw);
    }
}

static void populate(const void *start, size_t size)
{
    uintptr_t first = (uintptr_t)start & -ARCH_PAGE_SIZE;

    SYSCALL(madvise, first, (uintptr_t)start + size - first, MADV_POPULATE_READ);
}

/* The hooks read these outside any guard, where a page fault would count as the program's. */
static void populate_tables(void)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char __GNU_EH_FRAME_HDR[] __attribute__((visibility("hidden")));
    static uint32_t image, probes_covered;
    uint32_t probes = shared_load(&runtime.pool->last_probe) % MAX_PROBES;

    if (image == ftr_gate.image && probes < probes_covered)
        return;
    if (image != ftr_gate.image) {
        populate(__ehdr_start, __GNU_EH_FRAME_HDR - __ehdr_start);
        populate(ftr_site_buckets, SITE_BUCKETS * sizeof *ftr_site_buckets);
    }
    image = ftr_gate.image;
    probes = probes_covered = probes + PROBES_AHEAD;
    populate(runtime.pool->plans, probes * sizeof *runtime.pool->plans);
    populate(runtime.pool->plan_space, probes * sizeof(struct plan));
}

/* The finer a counter, the nearer to the program it is read, so it sees less of the other readings.
 */
static void read_all(struct sighting *sightings, bool is_start)
{
    static const uint8_t finest_first[] = {SOURCE_HARDWARE, SOURCE_CPU_TIME, SOURCE_SOFTWARE,
                                           SOURCE_SWITCHES};

    for (size_t i = 0; i < MAX_COUNTERS; i++) {
        sightings[i].raw.count = 0;
        sightings[i].is_good = false;
    }
    for (size_t turn = 0; turn < sizeof finest_first; turn++) {
        uint8_t source = finest_first[is_start ? sizeof finest_first - 1 - turn : turn];

        for (size_t i = 0; i < counter_count(); i++)
            if (runtime.settings.counters.specs[i].source == source)
                sightings[i].is_good = read_raw(i, &sightings[i].raw);
    }
}

static bool is_known(const struct sighting *start, const struct sighting *end)
{
    return start->is_good && end->is_good && start->raw.missed == end->raw.missed &&
           start->raw.count <= end->raw.count;
}

/* Every stretch has the end of one guard and the start of the next. This is the least they cost. */
static void measure_empty_stretch(void)
{
    const uint64_t all = ~UINT64_C(0);
    uint64_t least[MAX_COUNTERS], old;
    struct sighting ends[MAX_COUNTERS];
    static bool is_measured;

    if (shared_swap(&is_measured, true))
        return;
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        least[i] = UINT64_MAX;
    for (int trial = 0; trial < EMPTY_STRETCHES; trial++) {
        read_all(counting.starts, true);
        SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
        SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
        read_all(ends, false);
        for (size_t i = 0; i < counter_count(); i++) {
            uint64_t count = ends[i].raw.count - counting.starts[i].raw.count;

            if (is_known(&counting.starts[i], &ends[i]) && count < least[i])
                least[i] = count;
        }
    }
    for (size_t i = 0; i < counter_count(); i++)
        shared_store(&empty_stretch[i], least[i] == UINT64_MAX ? 0 : least[i]);
}

static void start_thread(void)
{
    counting.image = origin_image();
    counter_events_open(counting.pages);
    measure_empty_stretch();
    if (exit_key < PREALLOCATED_KEYS)
        NEXT(pthread_setspecific)(exit_key, &counting);
}

static void end_stretch(void)
{
    struct sighting ends[MAX_COUNTERS];

    read_all(ends, false);
    for (size_t i = 0; i < counter_count(); i++) {
        uint64_t count = ends[i].raw.count - counting.starts[i].raw.count;
        uint64_t own = shared_load(&empty_stretch[i]);

        if (!is_known(&counting.starts[i], &ends[i]))
            counting.readings[i].failures++;
        else if (count > own)
            counting.readings[i].amount += count - own;
    }
}

/* A child that shares this thread's TLS has counts of its own, which nothing here measures. */
static bool is_counting(void)
{
    return runtime.phase == PHASE_RECORDING && counting.is_running && !stream_is_guest();
}

bool counters_pause(void)
{
    if (!is_counting())
        return false;
    if (counting.image != ftr_gate.image) {
        /* A forked child has none of the pages, and its parent's failures are not its own. */
        for (size_t i = 0; i < counter_count(); i++)
            counting.readings[i].failures = 0;
        start_thread();
    } else if (!counting.is_waiting) {
        end_stretch();
    }
    counting.is_running = counting.is_waiting = false;
    return true;
}

void counters_resume(void)
{
    if (!counting.image)
        return;
    populate_tables();
    counting.is_running = true;
    read_all(counting.starts, true);
}

void counters_skip(void)
{
    if (is_counting())
        counting.is_waiting = true;
}

void counters_add(struct payload *payload)
{
    static uint64_t guest_readings;
    size_t count = counter_count();
    struct counter_reading *readings =
        count ? payload_add(payload, PART_COUNTERS, count * sizeof *readings) : NULL;
    struct guard guard;

    if (!readings)
        return;
    if (stream_is_guest()) {
        for (size_t i = 0; i < count; i++)
            readings[i] = (struct counter_reading){0, shared_add(&guest_readings, 1)};
        return;
    }
    signals_block(&guard);
    if (!counting.image) {
        start_thread();
        guard.paused_counters = true;
    }
    for (size_t i = 0; i < count; i++)
        readings[i] = counting.readings[i];
    signals_restore(&guard);
}

/* A frame of its own, so that without counters a mark needs little stack. */
static __attribute__((noinline)) void record_reading(void)
{
    struct record records[2 + MAX_COUNTERS * sizeof(struct counter_reading) / RECORD_SIZE];
    struct payload payload = payload_start(records, sizeof records / sizeof *records);

    counters_add(&payload);
    payload_record(&payload, RECORD_MARK, 0);
}

void counters_mark(bool may_start)
{
    if (counter_count() && !ftr_is_off && (may_start || counting.image))
        record_reading();
}

/* If a later destructor makes a traced call, the counters start again, and so does this. */
static void on_thread_exit(void *unused)
{
    struct guard guard;

    (void)unused;
    signals_block(&guard);
    if (counting.image == ftr_gate.image)
        counter_events_close(counting.pages);
    counting.image = 0;
    counting.is_running = false;
    signals_restore(&guard);
}

void counters_start(void)
{
    if (counter_count())
        NEXT(pthread_key_create)(&exit_key, on_thread_exit);
}
