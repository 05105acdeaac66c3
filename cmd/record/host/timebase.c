#include "cmd/record/host/timebase.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cpu.h"
#include "libmcount/abi/clock.h"
#include "utils/base/units.h"

bool counter_is_trusted(void)
{
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
    bool trusted = false;
    char name[64];

    if (!file)
        return false;
    while (fscanf(file, "%63s", name) == 1)
        trusted |= strcmp(name, ARCH_COUNTER_CLOCKSOURCE) == 0;
    fclose(file);
    return trusted;
}

int64_t clock_offset_ns(void)
{
    char line[TIME_OFFSETS_SIZE];
    struct stat status;
    int64_t offset_ns;
    FILE *file;

    if (stat(TIME_NAMESPACE_PATH, &status) || status.st_ino == FIRST_TIME_NAMESPACE ||
        !(file = fopen(TIME_OFFSETS_PATH, "re")))
        return 0;
    offset_ns = fgets(line, sizeof line, file) ? parse_time_offset_ns(line) : 0;
    fclose(file);
    return offset_ns;
}

/* The best of a few tries, since one may be interrupted. */
static struct clock_reading read_clocks(bool use_counter)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), narrowest = UINT64_MAX;
    struct clock_reading best = {now_ns, now_ns};

    for (int attempt = 0; use_counter && attempt < 4; attempt++) {
        uint64_t before = arch_ticks(), ns = clock_ns(CLOCK_MONOTONIC), after = arch_ticks();

        if (after - before < narrowest) {
            narrowest = after - before;
            best = (struct clock_reading){before + narrowest / 2, ns};
        }
    }
    return best;
}

static uint64_t scale_between(struct clock_reading from, struct clock_reading to)
{
    return to.ticks > from.ticks
               ? ((unsigned __int128)(to.ns - from.ns) << 32) / (to.ticks - from.ticks)
               : 0;
}

void timebase_init(struct timebase *timebase, bool use_counter)
{
    struct clock_reading now = read_clocks(use_counter);

    *timebase = (struct timebase){use_counter, now, now, now, 0};
}

void timebase_advance(struct timebase *timebase)
{
    timebase->from = timebase->to;
    timebase->to = read_clocks(timebase->use_counter);
    /* The counter starts again after the machine has slept. */
    if (timebase->to.ticks < timebase->from.ticks)
        timebase->first = timebase->from = timebase->to;
    timebase->scale = scale_between(timebase->from, timebase->to);
}

void timebase_set(struct timebase *timebase, struct clock_reading from, struct clock_reading to)
{
    timebase->from = from;
    timebase->to = to;
    timebase->scale = scale_between(from, to);
}

uint64_t timebase_duration_ns(const struct timebase *timebase, uint64_t ticks)
{
    return (unsigned __int128)ticks * scale_between(timebase->first, timebase->to) >> 32;
}

uint64_t timebase_ticks(const struct timebase *timebase, uint64_t duration_ns)
{
    uint64_t scale = scale_between(timebase->first, timebase->to);

    return scale ? ((unsigned __int128)duration_ns << 32) / scale : 0;
}
