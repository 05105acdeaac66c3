#include "utils/trace/read/timing.h"

#include "utils/base/array.h"
#include "utils/base/units.h"
#include "utils/trace/format.h"

static uint64_t bound_ns(struct time_bound bound, uint64_t run_start_ns)
{
    return bound.ns + (bound.kind == BOUND_ELAPSED ? MIN(run_start_ns, MAX_TIME_NS) : 0);
}

struct window timing_window(const struct timing *timing, uint64_t run_start_ns)
{
    if (timing_has_bound(timing, BOUND_WALL))
        return (struct window){0, UINT64_MAX};
    return (struct window){bound_ns(timing->start, run_start_ns),
                           timing->end.kind ? bound_ns(timing->end, run_start_ns) : UINT64_MAX};
}

static bool parse_bound(const char *text, struct time_bound *bound, struct error *error)
{
    bool has_unit;

    *bound = (struct time_bound){0};
    if (!text[strspn(text, " \t")])
        return true;
    if (strchr(text, ':')) {
        bound->kind = BOUND_WALL;
        return parse_wall_time(text, &bound->wall, error);
    }
    if (!parse_time(text, &bound->ns, &has_unit, error))
        return false;
    bound->kind = has_unit || bound->ns == 0 ? BOUND_ELAPSED : BOUND_ABSOLUTE;
    return true;
}

/* Without days, a range may run over midnight, but one of most of a day is more likely a slip. */
static bool check_wall_range(struct timing *timing, const char *text, struct error *error)
{
    struct wall_time *start = &timing->start.wall, *end = &timing->end.wall;
    uint64_t start_ns = start->ns % NS_PER_DAY, end_ns = end->ns % NS_PER_DAY + end->unit_ns;

    if (!timing->start.kind || !timing->end.kind)
        return true;
    if (timing->start.kind != timing->end.kind)
        return fail(error, "'%s' is ambiguous: give two times of day, as in 14:05:09~14:05:10",
                    text);
    if (end->has_day && !start->has_day)
        return fail(error, "'%s' is ambiguous: give its start a day too", text);
    if (start->has_zone != end->has_zone) {
        start->zone_s = end->zone_s = start->has_zone ? start->zone_s : end->zone_s;
        start->has_zone = end->has_zone = true;
    }
    if (!end->has_day && start->zone_s == end->zone_s && end_ns <= start_ns &&
        start_ns - end_ns < NS_PER_DAY / 2)
        return fail(error, "'%s' ends before it starts", text);
    return true;
}

bool timing_parse_range(struct timing *timing, const char *text, struct error *error)
{
    const char *tilde = strchr(text, '~');
    AUTO_FREE char *start = tilde ? copy_prefix(text, tilde - text) : NULL;

    if (!tilde)
        return fail(error, "'%s' is not a range: write START~END, as in 1.5s~2s", text);
    if (!parse_bound(start, &timing->start, error) || !parse_bound(tilde + 1, &timing->end, error))
        return false;
    if (timing_has_bound(timing, BOUND_WALL))
        return check_wall_range(timing, text, error);
    if (timing->start.ns && timing->end.kind && timing->start.kind != timing->end.kind)
        return fail(error, "'%s' is ambiguous: give both times a unit, as in 1.5s~2s", text);
    if (timing->end.kind == timing->start.kind && timing->end.ns < timing->start.ns)
        return fail(error, "'%s' ends before it starts", text);
    return true;
}
