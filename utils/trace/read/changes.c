#include "utils/trace/read/changes.h"

#include "utils/base/text.h"

static bool is_change(const struct fact_entry *fact, const char *name)
{
    return same_text(fact->topic, CONTROL_TOPIC) && (!name || same_text(fact->name, name));
}

/* A later file of a series repeats the facts of the earlier ones. */
static struct window read_part(const struct trace *trace, const struct run *run)
{
    struct window window = trace_window(trace, run);

    window.from_ns = MAX(window.from_ns, run->start.start_ns);
    return window;
}

changes_t run_changes(const struct trace *trace, const struct run *run)
{
    changes_t changes = {0};

    for (uint32_t i = 0; i < run->facts.count; i++) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];

        if (is_change(fact, NULL) && window_has(read_part(trace, run), fact->number) &&
            fact->number <= MAX_TIME_NS &&
            (!changes.count || fact->number >= (*array_last(&changes))->number))
            array_add(&changes, fact);
    }
    return changes;
}

bool run_changes_at(const struct trace *trace, const struct run *run, uint64_t time_ns)
{
    for (uint32_t i = 0; i < run->facts.count; i++) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];

        if (fact->number == time_ns && is_change(fact, NULL))
            return true;
    }
    return false;
}

uint64_t run_off_ns(const struct trace *trace, const struct run *run, struct window window)
{
    uint64_t off_ns = 0, last_ns = 0;
    bool is_off = false;

    if (window.from_ns >= window.to_ns)
        return 0;
    for (uint32_t i = 0; i < run->facts.count; i++) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];

        if (fact->number < last_ns || !is_change(fact, is_off ? CONTROL_ON : CONTROL_OFF))
            continue;
        off_ns += is_off ? window_part(window, last_ns, fact->number) : 0;
        last_ns = fact->number;
        is_off = !is_off;
    }
    return off_ns + (is_off ? window.to_ns - window_clamp(window, last_ns) : 0);
}

/* From the start of the first time that tracing is on in that part to the end of the last. */
static struct window traced_span(const struct trace *trace, const struct run *run)
{
    struct window part = read_part(trace, run), span = {UINT64_MAX, 0};
    uint64_t on_since_ns = 0;
    bool is_off = false;

    for (uint32_t i = 0; i <= run->facts.count; i++) {
        const struct fact_entry *fact =
            i < run->facts.count ? &trace->facts.items[run->facts.first + i] : NULL;
        uint64_t ns = fact ? fact->number : UINT64_MAX;

        if (fact && !is_change(fact, is_off ? CONTROL_ON : CONTROL_OFF))
            continue;
        if (!is_off && MAX(on_since_ns, part.from_ns) < MIN(ns, part.to_ns))
            span = (struct window){MIN(span.from_ns, MAX(on_since_ns, part.from_ns)),
                                   MIN(ns, part.to_ns)};
        on_since_ns = ns;
        is_off = !is_off;
    }
    return span;
}

const struct fact_entry *run_mixing_change(const struct trace *trace, const struct run *run)
{
    struct window span = traced_span(trace, run);

    for (uint32_t i = run->facts.count; i-- > 0;) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];

        if (is_change(fact, CONTROL_FILTER) && fact->number > span.from_ns &&
            fact->number < span.to_ns)
            return fact;
    }
    return NULL;
}

const struct fact_entry *trace_mixing_change(const struct trace *trace, const struct run **run)
{
    array_for_each(each, &trace->runs) {
        const struct fact_entry *change = run_mixing_change(trace, each);

        *run = each;
        if (change)
            return change;
    }
    return NULL;
}

char *change_words(const struct fact_entry *change)
{
    if (same_text(change->name, CONTROL_FILTER))
        return *change->text ? format_text("the filters are %s", change->text)
                             : copy_text("there are no filters");
    return format_text("tracing is %s", change->name);
}
