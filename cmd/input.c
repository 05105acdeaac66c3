#include "cmd/input.h"

#include <inttypes.h>

#include "cmd/message.h"
#include "utils/base/units.h"

void health_add(struct health *health, const struct trace *trace)
{
    const struct damage *damage = &trace->damage;

    health->incomplete |= !trace_is_complete(trace);
    health->lost = MIN(health->lost + trace_lost_records(trace), MAX_TIME_NS);
    if (damage->places)
        array_add(&health->warnings,
                  format_text("%s is incomplete: it is damaged in %" PRIu64 " place%s, first at "
                              "byte %" PRIu64 "; this is what is intact",
                              trace->path, damage->places, plural(damage->places),
                              damage->first_offset));
    if (trace_is_cut_short(trace))
        array_add(
            &health->warnings,
            format_text("%s is incomplete: it is cut short (the recorder was killed, is still "
                        "running, or could not write); this is what it has so far",
                        trace->path));
    array_for_each(loss, &trace->losses)
        array_add(&health->warnings,
                  format_text("%s is incomplete: %s record%s lost because %s", trace->path,
                              loss->records ? count_text(loss->records).text : "some",
                              loss->records == 1 ? " was" : "s were", loss->cause));
}

void health_report(struct health *health)
{
    array_for_each(warning, &health->warnings)
        warn("%s", *warning);
    texts_free(&health->warnings);
}

bool input_open(struct trace *trace, const char *path)
{
    struct error error;

    if (trace_open(trace, path, &error))
        return true;
    say("%s", error.text);
    return false;
}

bool input_sum(struct summed_traces *sum, const char *const *paths, size_t count,
               struct health *health)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE uint32_t *indexes = NULL;
        struct trace trace;

        if (!input_open(&trace, paths[i]))
            return false;
        indexes = catalog_add(&sum->catalog, &trace);
        profile_add(&sum->profile, &trace, EVERY_RUN, &sum->catalog, indexes);
        health_add(health, &trace);
        trace_close(&trace);
    }
    return true;
}

void summed_traces_deinit(struct summed_traces *sum)
{
    profile_deinit(&sum->profile);
    catalog_deinit(&sum->catalog);
}
