/* Keeps each thread's counts of what the program caused, and puts them in payloads. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "libmcount/counters/counters.h"

enum { PROBES_AHEAD = 4096, EMPTY_STRETCHES = 32 };

static uint64_t empty_stretch[MAX_COUNTERS];

static bool read_raw(size_t index, struct raw_count *raw)
{
    const struct counter_spec *spec = &runtime.settings.counters.specs[index];
    counter_page_t *page = this_thread->counting.pages[index];
    struct timespec time;
    struct rusage usage;

    switch (spec->source) {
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
        if (!page)
            return false;
        return *spec->pmus ? read_hybrid_count(page, counter_events(spec), ARCH_PAGE_SIZE, raw)
                           : read_hardware_count(page, raw);
    }
}

static void populate(const void *start, size_t size, int advice)
{
    uintptr_t first = (uintptr_t)start & -ARCH_PAGE_SIZE;

    SYSCALL(madvise, first, (uintptr_t)start + size - first, advice);
}

static void populate_array(struct lazy_array *array, uint32_t items, size_t item_size)
{
    for (unsigned piece = 0; items_before_piece(piece, item_size) < items; piece++) {
        const char *start = lazy_grow(array, piece, item_size);

        if (start)
            populate(start, (first_piece_items(item_size) << piece) * item_size,
                     MADV_POPULATE_READ);
    }
}

/* The hooks read these outside any guard, where a page fault would count as the program's. */
static void populate_arrays(void)
{
    extern const char __GNU_EH_FRAME_HDR[] __attribute__((visibility("hidden")));
    static uint32_t image, probes_covered;
    uint32_t probes = shared_load(&runtime.pool->last_probe) % MAX_PROBES;

    if (image == ftr_process.image && probes < probes_covered)
        return;
    if (image != ftr_process.image) {
        populate(__ehdr_start, __GNU_EH_FRAME_HDR - __ehdr_start, MADV_POPULATE_READ);
        populate(ftr_site_buckets, SITE_BUCKETS * sizeof *ftr_site_buckets, MADV_POPULATE_READ);
    }
    image = ftr_process.image;
    probes = probes_covered = probes + PROBES_AHEAD;
    populate_array(&pool_arrays.plans.any, probes, sizeof *pool_arrays.plans.first);
    populate_array(&pool_arrays.plan_space.any, probes * sizeof(struct plan) / PLAN_BLOCK + 1,
                   PLAN_BLOCK);
}

/* The finer a counter, the nearer to the program it is read, to see less of the others. */
static void read_all(struct counter_sample *samples, bool is_start)
{
    static const uint8_t finest_first[] = {SOURCE_HARDWARE, SOURCE_CPU_TIME, SOURCE_SOFTWARE,
                                           SOURCE_SWITCHES};

    for (size_t i = 0; i < MAX_COUNTERS; i++) {
        samples[i].raw.count = 0;
        samples[i].is_good = false;
    }
    for (size_t turn = 0; turn < sizeof finest_first; turn++) {
        uint8_t source = finest_first[is_start ? sizeof finest_first - 1 - turn : turn];

        for (size_t i = 0; i < counter_count(); i++)
            if (runtime.settings.counters.specs[i].source == source)
                samples[i].is_good = read_raw(i, &samples[i].raw);
    }
}

static bool is_known(const struct counter_sample *start, const struct counter_sample *end)
{
    return start->is_good && end->is_good && start->raw.missed == end->raw.missed &&
           start->raw.count <= end->raw.count;
}

/* Every stretch has the end of one guard and the start of the next. This is the least they cost. */
static void measure_empty_stretch(void)
{
    const uint64_t all = ~UINT64_C(0);
    uint64_t least[MAX_COUNTERS], old;
    struct counter_sample ends[MAX_COUNTERS];
    static bool is_measured;

    if (shared_swap(&is_measured, true))
        return;
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        least[i] = UINT64_MAX;
    for (int trial = 0; trial < EMPTY_STRETCHES; trial++) {
        read_all(this_thread->counting.starts, true);
        SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
        SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
        read_all(ends, false);
        for (size_t i = 0; i < counter_count(); i++) {
            uint64_t count = ends[i].raw.count - this_thread->counting.starts[i].raw.count;

            if (is_known(&this_thread->counting.starts[i], &ends[i]) && count < least[i])
                least[i] = count;
        }
    }
    for (size_t i = 0; i < counter_count(); i++)
        shared_store(&empty_stretch[i], least[i] == UINT64_MAX ? 0 : least[i]);
}

static void start_thread(void)
{
    /* The hooks write to it outside any guard. */
    populate(this_thread, sizeof *this_thread, MADV_POPULATE_WRITE);
    this_thread->counting.image = origin_image();
    counter_events_open(this_thread->counting.pages);
    measure_empty_stretch();
    thread_watch_exit();
}

static void end_stretch(void)
{
    struct counter_sample ends[MAX_COUNTERS];

    read_all(ends, false);
    for (size_t i = 0; i < counter_count(); i++) {
        uint64_t count = ends[i].raw.count - this_thread->counting.starts[i].raw.count;
        uint64_t own = shared_load(&empty_stretch[i]);

        if (!is_known(&this_thread->counting.starts[i], &ends[i]))
            this_thread->counting.readings[i].failures++;
        else if (count > own)
            this_thread->counting.readings[i].amount += count - own;
    }
}

static bool pause_counting(void)
{
    /* A child that shares this thread's TLS has counts of its own, which nothing here measures. */
    if (runtime.phase != PHASE_RECORDING || !this_thread || !this_thread->counting.is_running ||
        thread_is_tls_sharer())
        return false;
    if (this_thread->counting.image != ftr_process.image) {
        /* A forked child has none of the pages, and its parent's failures are not its own. */
        for (size_t i = 0; i < counter_count(); i++)
            this_thread->counting.readings[i].failures = 0;
        start_thread();
    } else if (!this_thread->counting.has_waited) {
        end_stretch();
    }
    this_thread->counting.is_running = false;
    return true;
}

static void resume_counting(void)
{
    if (!this_thread || !this_thread->counting.image)
        return;
    populate_arrays();
    this_thread->counting.is_running = true;
    this_thread->counting.has_waited = false;
    read_all(this_thread->counting.starts, true);
}

void counters_start(void)
{
    if (counter_count())
        guard_observer = (struct guard_observer){pause_counting, resume_counting};
}

void counters_add(struct payload *payload)
{
    static uint64_t failures;
    size_t count = counter_count();
    struct counter_reading *readings =
        count ? payload_add(payload, PART_COUNTERS, count * sizeof *readings) : NULL;
    bool is_measured;

    if (!readings)
        return;
    with_guard() {
        is_measured = !thread_is_tls_sharer() && thread_claim();
        if (is_measured && !this_thread->counting.image) {
            start_thread();
            guard.has_paused = true;
        }
        for (size_t i = 0; i < count; i++)
            readings[i] = is_measured ? this_thread->counting.readings[i]
                                      : (struct counter_reading){0, shared_add(&failures, 1)};
    }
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
    if (counter_count() && !ftr_is_off &&
        (may_start || (this_thread && this_thread->counting.image)))
        record_reading();
}

void counters_end_thread(void)
{
    if (!counter_count() || runtime.phase != PHASE_RECORDING)
        return;
    with_guard() {
        if (this_thread->counting.image == ftr_process.image)
            counter_events_close(this_thread->counting.pages);
        this_thread->counting.image = 0;
        this_thread->counting.is_running = false;
    }
}
