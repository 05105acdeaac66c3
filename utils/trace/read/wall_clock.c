#include "utils/trace/read/wall_clock.h"

#include "utils/base/text.h"

/* A time of day is ambiguous long before that. */
enum { MOST_DAYS_OF_A_RUN = 4 };

void run_add_clock_step(struct run *run, const struct fact_entry *fact)
{
    struct clock_step step = {.time_ns = fact->number};
    struct error ignored;

    if (same_text(fact->topic, CLOCK_STEP_TOPIC) &&
        parse_count(fact->name, &step.date_ns, &ignored) && step.date_ns <= MAX_TIME_NS &&
        step.time_ns <= MAX_TIME_NS &&
        (!run->clock_steps.count || step.time_ns > array_last(&run->clock_steps)->time_ns))
        array_add(&run->clock_steps, step);
}

/* Stretch 0 is before the first step. */
static struct clock_step stretch_of(const struct run *run, size_t index)
{
    return index ? run->clock_steps.items[index - 1]
                 : (struct clock_step){MIN(run->start.start_ns, MAX_TIME_NS),
                                       MIN(run->start.date_ns, MAX_TIME_NS)};
}

/* As far from `to` as `value` is from `from`, but not below 0. */
static uint64_t shifted(uint64_t value, uint64_t from, uint64_t to)
{
    return value + to - MIN(from, value + to);
}

uint64_t run_date_ns(const struct run *run, uint64_t time_ns)
{
    struct clock_step step =
        stretch_of(run, array_count_up_to(&run->clock_steps, time_ns, time_ns));

    return step.date_ns ? shifted(time_ns, step.time_ns, step.date_ns) : 0;
}

struct window run_window_of_dates(const struct run *run, struct window dates)
{
    struct window whole = {UINT64_MAX, 0};

    for (size_t i = 0; i <= run->clock_steps.count; i++) {
        struct clock_step step = stretch_of(run, i);
        uint64_t from_ns =
            MAX(shifted(dates.from_ns, step.date_ns, step.time_ns), i ? step.time_ns : 0);
        uint64_t to_ns = dates.to_ns == UINT64_MAX
                             ? UINT64_MAX
                             : shifted(dates.to_ns, step.date_ns, step.time_ns);

        if (i < run->clock_steps.count)
            to_ns = MIN(to_ns, shifted(run->clock_steps.items[i].time_ns, 1, 0));
        if (from_ns <= to_ns && to_ns && to_ns >= run->start.start_ns)
            whole = (struct window){MIN(whole.from_ns, from_ns), to_ns};
    }
    /* No call is that late. */
    return whole.to_ns ? whole : (struct window){MAX_TIME_NS + 1, MAX_TIME_NS + 1};
}

bool check_dates(const struct trace *trace, struct error *error)
{
    array_for_each(run, &trace->runs)
        if (!run->start.date_ns)
            return fail(error, "%s does not say when it was recorded, so it has no times of day",
                        trace->path);
    return true;
}

struct range_search {
    const struct timing *timing;
    struct window best;
    uint64_t distance_ns; /* of that from its run */
    bool is_ambiguous;
};

/* The first such date from `least_ns` on, to the end of its last digit; or 0. */
static uint64_t end_after(const struct wall_time *end, uint64_t least_ns)
{
    uint64_t dates_ns[2], today = least_ns / NS_PER_DAY;

    for (uint64_t day = today - MIN(today, 1); day <= today + 2; day++)
        for (size_t i = 0, count = wall_time_dates(end, day, dates_ns); i < count; i++)
            if (dates_ns[i] + end->unit_ns > least_ns)
                return dates_ns[i] + end->unit_ns - 1;
    return 0;
}

/* `date_ns` is that of the range's start or, if it has none, of its end. */
static void offer_range(struct range_search *search, uint64_t date_ns, struct window run)
{
    const struct time_bound *start = &search->timing->start, *end = &search->timing->end;
    struct window range = {date_ns, date_ns};
    uint64_t distance_ns;

    if (end->kind)
        range.to_ns =
            start->kind ? end_after(&end->wall, date_ns) : date_ns + end->wall.unit_ns - 1;
    if (range.to_ns < range.from_ns)
        return;
    distance_ns = shifted(MAX(range.from_ns, run.from_ns), MIN(range.to_ns, run.to_ns), 0);
    search->is_ambiguous |=
        !distance_ns && !search->distance_ns && range.from_ns != search->best.from_ns;
    if (distance_ns < search->distance_ns) {
        search->best = range;
        search->distance_ns = distance_ns;
    }
}

static void search_run(struct range_search *search, const struct run *run)
{
    const struct timing *timing = search->timing;
    const struct wall_time *time = timing->start.kind ? &timing->start.wall : &timing->end.wall;
    uint64_t start_ns = run->start.start_ns, end_ns = start_ns + run_extent_ns(run);
    uint64_t first_ns = run_date_ns(run, start_ns), last_ns = run_date_ns(run, end_ns), dates_ns[2];
    struct window dates = {MIN(first_ns, last_ns), MAX(first_ns, last_ns)};
    uint64_t first_day = dates.from_ns / NS_PER_DAY;
    uint64_t last_day = MIN(dates.to_ns / NS_PER_DAY, first_day + MOST_DAYS_OF_A_RUN);

    for (uint64_t day = first_day - MIN(first_day, 2); day <= last_day + 1; day++)
        for (size_t i = 0, count = wall_time_dates(time, day, dates_ns); i < count; i++)
            offer_range(search, dates_ns[i], dates);
}

bool trace_settle_range(struct trace *trace, struct error *error)
{
    struct timing *timing = &trace->timing;
    struct range_search search = {timing, .distance_ns = UINT64_MAX};

    if (!timing_has_bound(timing, BOUND_WALL))
        return true;
    if (!check_dates(trace, error))
        return false;
    array_for_each(run, &trace->runs)
        search_run(&search, run);
    if (search.is_ambiguous)
        return fail(error,
                    "the range is ambiguous, as %s has that time of day more than once: add the "
                    "day and the zone, as in 2027-01-02 14:05+01:00",
                    trace->path);
    if (search.distance_ns == UINT64_MAX)
        return fail(error, "the range ends before it starts, or the local clock skips that time");
    if (timing->start.kind)
        timing->start = (struct time_bound){BOUND_DATE, .ns = search.best.from_ns};
    if (timing->end.kind)
        timing->end = (struct time_bound){BOUND_DATE, .ns = search.best.to_ns};
    return true;
}
