/*
 * Opens perf events without touching the program's descriptors. A short-lived thread with an empty
 * table of its own opens and maps them, and the mappings keep them alive. So the program can close,
 * reuse or run out of descriptors at any moment, and sees none of ours.
 */
#include <linux/close_range.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "libmcount/counters/counters.h"

/* A quarter of the kernel's usual limit on mappings, which the program needs too. */
enum { MOST_MAPPINGS = 16384, MOST_NAPS = 20000 };

struct open_request {
    int tid;
    counter_page_t **pages;
};

static uint32_t mappings;
static uint32_t mappings_image;

static void report_failure(long result)
{
    shared_store(&runtime.pool->counter_failure, -result);
}

static bool is_perf_event(size_t index)
{
    return runtime.settings.counters.specs[index].source >= SOURCE_SOFTWARE;
}

static size_t mapping_size(size_t index)
{
    const struct counter_spec *spec = &runtime.settings.counters.specs[index];

    return (size_t)ARCH_PAGE_SIZE * counter_pages(spec) * counter_events(spec);
}

static int event_count(size_t index)
{
    return counter_events(&runtime.settings.counters.specs[index]);
}

/* At `place`, unless that is 0. */
static long map_event(const struct counter_spec *spec, unsigned event, int tid, long place)
{
    struct perf_event_attr attributes;
    long descriptor, address;

    for (size_t i = 0; i < sizeof attributes; i++)
        ((volatile char *)&attributes)[i] = 0;
    counter_describe(spec, event, &attributes);
    descriptor = SYSCALL(perf_event_open, &attributes, tid, -1, -1, 0);
    if (descriptor < 0)
        return descriptor;
    address = SYSCALL(mmap, place, (size_t)ARCH_PAGE_SIZE * counter_pages(spec), PROT_READ,
                      MAP_SHARED | (place ? MAP_FIXED : 0), descriptor, 0);
    SYSCALL(close, descriptor);
    /* The kernel's word for too much locked memory. */
    return address == -EPERM ? -ENOMEM : address;
}

/* The pages of a counter's events lie side by side. */
static long map_counter(size_t index, int tid)
{
    const struct counter_spec *spec = &runtime.settings.counters.specs[index];
    long start = event_count(index) == 1 ? map_event(spec, 0, tid, 0)
                                         : SYSCALL(mmap, NULL, mapping_size(index), PROT_NONE,
                                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (int i = 0; start >= 0 && event_count(index) > 1 && i < event_count(index); i++) {
        long result = map_event(spec, i, tid, start + i * (long)ARCH_PAGE_SIZE);

        if (result < 0) {
            SYSCALL(munmap, start, mapping_size(index));
            return result;
        }
    }
    if (start >= 0)
        own_mapping_add(start, mapping_size(index), false);
    return start;
}

static void open_in_own_table(void *argument)
{
    const struct open_request *request = argument;
    long result = SYSCALL(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);

    if (result < 0) {
        report_failure(result);
        return;
    }
    for (size_t i = 0; i < counter_count(); i++) {
        if (!is_perf_event(i))
            continue;
        result = shared_add(&mappings, event_count(i)) > MOST_MAPPINGS
                     ? -ENOSPC
                     : map_counter(i, request->tid);
        if (result < 0) {
            shared_add(&mappings, -event_count(i));
            report_failure(result);
        } else {
            request->pages[i] = (counter_page_t *)result;
            /* Now, while the faults are this thread's. */
            for (size_t offset = 0; offset < mapping_size(i); offset += ARCH_PAGE_SIZE)
                (void)*(const volatile char *)(result + offset);
        }
    }
}

/* Some calls, such as unshare, fail in a process that has another thread, even a dying one. */
static void await_end(long tid)
{
    struct timespec nap = {0, 10000};
    long pid = SYSCALL(getpid);

    for (int naps = 0; naps < MOST_NAPS && SYSCALL(tgkill, pid, tid, 0) == 0; naps++)
        SYSCALL(nanosleep, &nap, NULL);
}

void counter_events_open(counter_page_t **pages)
{
    const unsigned long flags = CLONE_VM | CLONE_VFORK | CLONE_THREAD | CLONE_SIGHAND |
                                CLONE_FILES | CLONE_FS | CLONE_SYSVSEM | CLONE_UNTRACED;
    struct open_request request = {SYSCALL(gettid), pages};
    bool has_events = false;
    long helper;

    for (size_t i = 0; i < counter_count(); i++) {
        pages[i] = NULL;
        has_events |= is_perf_event(i);
    }
    if (!has_events)
        return;
    /* A fork copies none of the mappings. */
    if (shared_swap(&mappings_image, ftr_process.image) != ftr_process.image)
        shared_store(&mappings, 0);
    /* A filter of the program's own might kill it for these calls. */
    helper = (uint32_t)SYSCALL(prctl, PR_GET_SECCOMP) == runtime.settings.counters.seccomp_mode
                 ? arch_call_in_clone(flags, open_in_own_table, &request)
                 : -ENOSYS;
    if (helper < 0)
        report_failure(helper);
    else
        await_end(helper);
}

void counter_events_close(counter_page_t **pages)
{
    for (size_t i = 0; i < counter_count(); i++) {
        if (pages[i]) {
            pages_unmap((uintptr_t)pages[i], mapping_size(i));
            shared_add(&mappings, -event_count(i));
        }
        pages[i] = NULL;
    }
}
