#include "cmd/view/dump/resource_events.h"

#include "cmd/view/locks/lock_words.h"
#include "utils/analysis/stacks/stacks.h"
#include "utils/trace/kernel/description.h"

static const struct event_names {
    const char *kind;
    const char *value;
} names[RESOURCE_EVENT_KINDS] = {
    [RESOURCE_GAP] = {"gap", NULL},         [RESOURCE_THREAD_END] = {"thread-end", "how"},
    [HEAP_ALLOCATE] = {"allocate", "size"}, [HEAP_FREE] = {"free", NULL},
    [HEAP_RESIZE] = {"resize", NULL},       [HEAP_RESTORE] = {"restore", NULL},
    [LOCK_ACQUIRE] = {"acquire", NULL},     [LOCK_ACQUIRE_SHARED] = {"acquire-shared", NULL},
    [LOCK_RELEASE] = {"release", NULL},     [LOCK_WAIT] = {"wait", "for"},
    [LOCK_GIVE_UP] = {"give-up", NULL},     [LOCK_WOKEN] = {"woken", NULL},
    [LOCK_WAKE] = {"wake", "most"},         [LOCK_DESTROY] = {"destroy", NULL},
    [LOCK_STALL] = {"stall", "ns"},
};

static bool next_in_run(const struct trace *trace, struct resource_source *source)
{
    struct window window = trace_window(trace, &trace->runs.items[source->run]);

    while (resource_reader_next(&source->reader, &source->event))
        if (source->event.kind < RESOURCE_EVENT_KINDS && window_has(window, source->event.time_ns))
            return true;
    return false;
}

static void open_run(const struct trace *trace, struct resource_source *source)
{
    if (source->run < trace->runs.count)
        resource_reader_init(&source->reader, trace, &trace->runs.items[source->run], source->type);
}

void resource_events_advance(const struct resource_events *events, struct resource_source *source)
{
    while (source->run < events->trace->runs.count && !next_in_run(events->trace, source)) {
        resource_reader_deinit(&source->reader);
        source->run++;
        open_run(events->trace, source);
    }
}

void resource_events_init(struct resource_events *events, const struct trace *trace)
{
    *events = (struct resource_events){trace, {{.type = BLOCK_HEAP}, {.type = BLOCK_LOCKS}}};
    for (size_t i = 0; i < COUNT_OF(events->sources); i++) {
        open_run(trace, &events->sources[i]);
        resource_events_advance(events, &events->sources[i]);
    }
}

void resource_events_deinit(struct resource_events *events)
{
    for (size_t i = 0; events->trace && i < COUNT_OF(events->sources); i++)
        if (events->sources[i].run < events->trace->runs.count)
            resource_reader_deinit(&events->sources[i].reader);
}

struct resource_source *resource_events_peek(struct resource_events *events)
{
    struct resource_source *both = events->sources;
    int order =
        COMPARE(both[0].run, both[1].run) ?: COMPARE(both[0].event.time_ns, both[1].event.time_ns);
    struct resource_source *first = &both[order > 0];

    return events->trace && first->run < events->trace->runs.count ? first : NULL;
}

struct event_words resource_event_words(const struct named_trace *named,
                                        const struct resource_source *source)
{
    const struct run *run = &named->trace->runs.items[source->run];
    const struct resource_event *event = &source->event;
    const struct stack_entry *entry = stack_entry_of(run, event->stack);
    const char *lock = source->type == BLOCK_LOCKS ? word_of_lock_kind(event->detail) : NULL;
    bytes_t fields = {0};

    if (names[event->kind].value)
        put_number_field(&fields, names[event->kind].value, event->value);
    if (source->type == BLOCK_HEAP && event->detail)
        put_number_field(&fields, "allocator", event->detail);
    if (lock)
        put_text_field(&fields, "lock", lock);
    if (event->stack)
        put_number_field(&fields, "stack", event->stack);
    return (struct event_words){
        format_text("%s-%s", source->type == BLOCK_HEAP ? "heap" : "lock", names[event->kind].kind),
        copy_text(entry ? named_function(named, run->functions.first + entry->function)->label
                        : ""),
        take_fields_text(&fields)};
}
