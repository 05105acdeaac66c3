/* The counters' names, and whether this machine and this user can have them. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/record/counters/core_kinds.h"
#include "cmd/record/counters/counters.h"
#include "libmcount/abi/counters.h"
#include "utils/base/text.h"

enum { EVERYWHERE = COUNT_USER | COUNT_KERNEL, LONGEST_RAW_CODE = 16 };

#define SOFTWARE(event) PERF_COUNT_SW_##event, SOURCE_SOFTWARE, PERF_TYPE_SOFTWARE
#define HARDWARE(event) PERF_COUNT_HW_##event, SOURCE_HARDWARE, PERF_TYPE_HARDWARE

/* The names are perf's. */
static const struct known_counter {
    const char *name;
    const char *alias;
    uint64_t config;
    enum counter_source source;
    uint16_t type;
    bool is_the_kernels; /* it never happens in user code */
} known[] = {
    {"task-clock", "cpu-clock", .source = SOURCE_CPU_TIME},
    {"context-switches", "cs", .source = SOURCE_SWITCHES, .is_the_kernels = true},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), true},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), false},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), false},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), false},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), false},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), false},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), false},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), false},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), false},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), false},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), false},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), false},
    {"stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND), false},
    {"stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND), false},
};

static void list_names(const char **names)
{
    for (size_t i = 0; i < COUNT_OF(known); i++)
        names[i] = known[i].name;
    names[COUNT_OF(known)] = NULL;
}

char *counter_names(void)
{
    const char *names[COUNT_OF(known) + 1];

    list_names(names);
    return join_list(names);
}

/* "r01c2", or "r0x01c2". */
static bool parse_raw_code(const char *name, uint64_t *code)
{
    const char *digits = name + 1;
    size_t length;

    if (tolower((unsigned char)*name) != 'r')
        return false;
    digits += strncasecmp(digits, "0x", 2) ? 0 : 2;
    length = strspn(digits, "0123456789abcdefABCDEF");
    *code = strtoull(digits, NULL, 16);
    return length && length <= LONGEST_RAW_CODE && !digits[length];
}

static bool find_counter(const char *name, struct known_counter *found, struct error *error)
{
    const char *names[COUNT_OF(known) + 1];
    int index;

    *found = (struct known_counter){.source = SOURCE_HARDWARE, .type = PERF_TYPE_RAW};
    if (parse_raw_code(name, &found->config))
        return true;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].alias && is_choice(name, known[i].alias))
            name = known[i].name;
    list_names(names);
    if (!choose("--counter", name, names, &index, error))
        return false;
    *found = known[index];
    return true;
}

static bool parse_place(const char *typed, const char *modifier,
                        const struct known_counter *counter, uint8_t *where, struct error *error)
{
    *where = !modifier || is_choice(modifier, "uk") || is_choice(modifier, "ku") ? EVERYWHERE
             : is_choice(modifier, "u")                                          ? COUNT_USER
             : is_choice(modifier, "k")                                          ? COUNT_KERNEL
                                                                                 : 0;
    if (!*where)
        return fail(error, "--counter: '%s' may end in :u, for user code, or :k, for the kernel",
                    typed);
    if (counter->source == SOURCE_CPU_TIME && *where != EVERYWHERE)
        return fail(error, "--counter: %s cannot tell user time from the kernel's; drop the ':%s'",
                    counter->name, modifier);
    if (counter->is_the_kernels && *where == COUNT_USER)
        return fail(error, "--counter: %s happen in the kernel, so with :u none would be counted",
                    counter->name);
    return true;
}

static bool add_counter(struct counter_choice *choice, const char *typed, struct error *error)
{
    static const char *const suffixes[] = {"", ":u", ":k", ""};
    const char *colon = strchr(typed, ':');
    AUTO_FREE char *untrimmed = copy_prefix(typed, strcspn(typed, ":"));
    AUTO_FREE char *base = trimmed_text(untrimmed);
    struct counter_settings *settings = &choice->settings;
    struct known_counter counter;
    char name[COUNTER_NAME_SIZE] = "";
    uint8_t where;

    if (!find_counter(base, &counter, error) ||
        !parse_place(typed, colon ? colon + 1 : NULL, &counter, &where, error))
        return false;
    if (counter.name)
        snprintf(name, sizeof name, "%s%s", counter.name, suffixes[where]);
    else
        snprintf(name, sizeof name, "r%04" PRIx64 "%s", counter.config, suffixes[where]);
    for (size_t i = 0; i < settings->count; i++)
        if (same_text(choice->names[i], name))
            return true;
    if (settings->count == MAX_COUNTERS)
        return fail(error, "--counter: at most %d can be read at once", MAX_COUNTERS);
    memcpy(choice->names[settings->count], name, sizeof name);
    settings->specs[settings->count++] =
        (struct counter_spec){counter.config, counter.type, counter.source, .where = where};
    return true;
}

bool counters_choose(struct counter_choice *choice, const char *list, struct error *error)
{
    texts_t items = {0};
    bool added;

    split_list(list, &items);
    added = items.count || fail(error, "--counter needs a name, as in --counter page-faults");
    array_for_each(item, &items)
        added = added && add_counter(choice, *item, error);
    texts_free(&items);
    return added;
}

static int open_event(struct counter_spec spec)
{
    struct perf_event_attr attributes = {0};

    counter_describe(&spec, 0, &attributes);
    return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool explain_refusal(struct counter_spec spec, const char *name, struct error *error)
{
    int failure = errno;

    /* Without the right to count in the kernel, it is not yet known whether there is a PMU. */
    if (failure == EACCES && spec.where & COUNT_KERNEL) {
        int descriptor;

        spec.where = COUNT_USER;
        descriptor = open_event(spec);
        failure = descriptor < 0 ? errno : 0;
        if (descriptor >= 0)
            close(descriptor);
    }
    if (!failure)
        return fail(error,
                    "cannot count %s: counting in the kernel needs root, CAP_PERFMON or "
                    "kernel.perf_event_paranoid of 1 or less%s",
                    name,
                    spec.type == PERF_TYPE_SOFTWARE && spec.config == PERF_COUNT_SW_CPU_MIGRATIONS
                        ? ""
                        : "; with :u it counts in user code only");
    if (failure == EACCES || failure == EPERM)
        return fail(error,
                    "cannot count %s: %s; kernel.perf_event_paranoid must be 2 or less, and "
                    "perf_event_open allowed",
                    name, strerror(failure));
    if (failure == ENOSYS)
        return fail(error, "cannot count %s: the kernel lacks CONFIG_PERF_EVENTS", name);
    if (spec.source == SOURCE_HARDWARE &&
        (failure == ENOENT || failure == EOPNOTSUPP || failure == ENODEV || failure == EINVAL))
        return fail(error,
                    "cannot count %s: this machine has no PMU, as is usual for a virtual one, or "
                    "its PMU lacks that event",
                    name);
    return fail(error, "cannot count %s: %s", name, strerror(failure));
}

/* The ones before it are still open, so it fails if they do not all fit. */
static bool check_hardware(int descriptor, const struct perf_event_mmap_page *page,
                           struct counter_spec spec, const char *name, struct error *error)
{
    bool always_advances =
        spec.type == PERF_TYPE_HARDWARE &&
        (spec.config == PERF_COUNT_HW_CPU_CYCLES || spec.config == PERF_COUNT_HW_INSTRUCTIONS);
    uint64_t count;

    if (read(descriptor, &count, sizeof count) != sizeof count)
        return fail(error, "cannot count %s: the PMU has no register left for it; ask for fewer",
                    name);
    if (!page->cap_user_rdpmc)
        return fail(error,
                    "cannot count %s: programs may not read the PMU; " PMU_FOLDER
                    "/cpu*/rdpmc must be 1",
                    name);
    if (always_advances && !count)
        return fail(error, "cannot count %s: this machine's PMU accepts it but counts nothing",
                    name);
    return true;
}

/* The event stays open: the kernel takes milliseconds over the first and the last of a kind. */
static bool try_event(struct counter_spec spec, const char *name, struct error *error)
{
    size_t size = counter_pages(&spec) * (size_t)getpagesize();
    int descriptor = open_event(spec);
    void *page;
    bool works;

    if (descriptor < 0)
        return explain_refusal(spec, name, error);
    if (close_range(~0U, ~0U, 0))
        return fail(error, "cannot count %s: that needs close_range, of Linux 5.9: %m", name);
    page = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (page == MAP_FAILED)
        return fail(error, "cannot count %s: %m; raise ulimit -l", name);
    works = spec.source != SOURCE_HARDWARE || check_hardware(descriptor, page, spec, name, error);
    munmap(page, size);
    return works;
}

static bool is_unknown_to_pmu(struct counter_spec spec)
{
    int descriptor = open_event(spec);

    if (descriptor < 0)
        return errno == ENOENT || errno == EINVAL;
    close(descriptor);
    return false;
}

/*
 * An event counts only while its thread is on its kind of core, so the trial goes to each. A raw
 * code means something else on each kind, and the kernel takes it for the performance cores.
 */
static bool try_on_each_kind(struct counter_spec *spec, const struct core_kinds *kinds,
                             const char *name, struct error *error)
{
    struct cpu_list allowed = {0};
    struct counter_spec one = *spec;
    size_t count = 0;
    bool works = true;

    error_set(error, "cannot count %s: ftr may not run on the kind of core that counts it", name);
    sched_getaffinity(0, sizeof allowed, allowed.sets);
    for (const struct core_kind *kind = kinds->all; works && kind < kinds->all + kinds->count;
         kind++) {
        /* It fails for cores outside the cpuset, where the program cannot run either. */
        if ((spec->type == PERF_TYPE_RAW && kind->pmu != PERF_TYPE_RAW) ||
            sched_setaffinity(0, sizeof kind->cpus, kind->cpus.sets))
            continue;
        *one.pmus = kind->pmu;
        if (try_event(one, name, error))
            spec->pmus[count++] = kind->pmu;
        else
            works = is_unknown_to_pmu(one);
    }
    sched_setaffinity(0, sizeof allowed, allowed.sets);
    return works && count;
}

bool counters_try(struct counter_choice *choice, struct error *error)
{
    struct counter_settings *settings = &choice->settings;
    struct core_kinds kinds = {0};
    bool works = true;

    settings->seccomp_mode = prctl(PR_GET_SECCOMP);
    if (settings->count)
        core_kinds_find(&kinds, PMU_FOLDER);
    for (size_t i = 0; works && i < settings->count; i++) {
        struct counter_spec *spec = &settings->specs[i];

        if (spec->source == SOURCE_HARDWARE && kinds.count)
            works = try_on_each_kind(spec, &kinds, choice->names[i], error);
        else if (spec->source >= SOURCE_SOFTWARE)
            works = try_event(*spec, choice->names[i], error);
    }
    return works;
}
