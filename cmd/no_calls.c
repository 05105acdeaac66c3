/* Tells the user what a trace without calls has instead, and which command shows that. */
#include "cmd/input.h"

#include "cmd/base/message.h"
#include "utils/trace/kernel/reader.h"
#include "utils/trace/resources/reader.h"

bool warn_if_only_resources(const struct trace *trace)
{
    bool has_heap = trace_has_resources(trace, BLOCK_HEAP);
    bool has_locks = trace_has_resources(trace, BLOCK_LOCKS);

    if (trace_has_calls(trace) || !(has_heap || has_locks))
        return false;
    warn("%s has no calls; %s%s%s", trace->path, has_heap ? "'ftr heap' shows its allocations" : "",
         has_heap && has_locks ? ", and " : "", has_locks ? "'ftr locks' shows its locks" : "");
    return true;
}

static bool has_samples(const struct trace *trace)
{
    struct kernel_reader reader;
    bool found = false;

    kernel_reader_init(&reader, trace);
    for (struct kernel_event event; !found && kernel_reader_next(&reader, &event);)
        found = event.kind == KERNEL_SAMPLE;
    kernel_reader_deinit(&reader);
    return found;
}

/* What there is to see in a trace without calls, or null. */
static const char *other_contents(const struct trace *trace)
{
    bool is_of_samples = false, has_events = false;

    array_for_each(run, &trace->runs) {
        is_of_samples |= run_has_only_samples(trace, run);
        has_events |= trace_fact(trace, run, "events", NULL) != NULL;
    }
    if (has_samples(trace))
        return is_of_samples
                   ? ", only samples; 'ftr report' and 'ftr graph' show where the time went"
                   : ", but it has samples; 'ftr system --by=sample' shows them";
    if (is_of_samples)
        return " and no samples: only samples were asked for, and the process hardly ran meanwhile";
    return has_events ? ", but it has kernel events; 'ftr system' shows them" : NULL;
}

void warn_if_empty(const struct trace *trace, const struct trace_choice *choice)
{
    const char *others;

    if (trace_has_calls(trace) || warn_if_only_resources(trace))
        return;
    if ((others = other_contents(trace)))
        warn("%s has no calls%s", trace->path, others);
    else if (choice->paths.count == 1 && trace_is_complete(trace) &&
             !filters_change_calls(&choice->filters))
        warn("%s has no calls; record it again, and 'ftr record' says why", trace->path);
}
