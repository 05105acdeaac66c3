#include "cmd/record/host/clock_steps.h"

#include <inttypes.h>
#include <sys/param.h>

#include "utils/base/text.h"
#include "utils/base/units.h"

#define LEAST_STEP_NS NS_PER_MS
/* A reading that takes longer has been interrupted, and could pass for a step. */
#define LONGEST_READING_NS (LEAST_STEP_NS / 10)

enum { MOST_READINGS = 16 };

struct clock_step read_wall_clock(void)
{
    struct clock_step now;
    int readings = 0;

    do {
        now.time_ns = clock_ns(CLOCK_MONOTONIC);
        now.date_ns = clock_ns(CLOCK_REALTIME);
    } while (clock_ns(CLOCK_MONOTONIC) - now.time_ns > LONGEST_READING_NS &&
             ++readings < MOST_READINGS);
    return now;
}

void note_clock_step(struct clock_step *last, struct trace_writer *writer)
{
    struct clock_step now = read_wall_clock();
    uint64_t expected_ns = last->date_ns + (now.time_ns - last->time_ns);
    uint64_t step_ns = MAX(now.date_ns, expected_ns) - MIN(now.date_ns, expected_ns);
    AUTO_FREE char *date = NULL, *text = NULL;

    if (step_ns < LEAST_STEP_NS)
        return;
    date = format_text("%" PRIu64, now.date_ns);
    text =
        format_text("the wall clock went %s by %s", now.date_ns < expected_ns ? "back" : "forward",
                    brief_duration_text(step_ns).text);
    trace_writer_add(writer, ENTRY_FACT,
                     &(struct fact_entry){CLOCK_STEP_TOPIC, date, text, now.time_ns});
    *last = now;
}
