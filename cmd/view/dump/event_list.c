#include "cmd/view/dump/event_list.h"

#include "cmd/view/text/call_words.h"
#include "utils/base/text.h"
#include "utils/trace/kernel/description.h"

static void find_kernel_blocks(const struct trace *trace, bool *found)
{
    struct block block;

    for (struct scanner scanner = trace_scan(trace); scanner_next(&scanner, &block);)
        if (block.header.type == BLOCK_KERNEL && block.run < trace->runs.count)
            found[block.run] = true;
}

void event_list_init(struct event_list *list, const struct named_trace *named,
                     enum name_style names, bool reads_kernel_blocks)
{
    const struct trace *trace = named->trace;

    *list = (struct event_list){named, names,
                                .has_kernel_blocks = allocate(trace->runs.count, sizeof(bool)),
                                .kernel_has_ended = !reads_kernel_blocks};
    if (reads_kernel_blocks) {
        find_kernel_blocks(trace, list->has_kernel_blocks);
        resource_events_init(&list->resources, trace);
    }
    calls_in_step_init(&list->calls, trace);
    kernel_reader_init(&list->kernel, trace);
}

void event_list_deinit(struct event_list *list)
{
    event_words_free(&list->event.words);
    kernel_reader_deinit(&list->kernel);
    resource_events_deinit(&list->resources);
    calls_in_step_deinit(&list->calls);
    free(list->has_kernel_blocks);
}

const char *kind_of_call(const struct call_event *event)
{
    return (event->kind == EVENT_ENTER ? origin_words[event->call->origin] : end_words[event->end])
        .event;
}

static struct event_words words_of_call(const struct call_event *event,
                                        const struct function *function)
{
    bool is_entry = event->kind == EVENT_ENTER;
    AUTO_FREE char *values = fields_text(event->values, " ");

    return (struct event_words){copy_text(kind_of_call(event)), copy_text(function->label),
                                format_text("depth=%zu%s%s", event->depth,
                                            !*values   ? ""
                                            : is_entry ? " "
                                                       : " result=",
                                            values)};
}

static bool is_kernel_mark(const struct trace *trace, uint32_t run, const char *name)
{
    return starts_with(name, KERNEL_MARK_PREFIX) ||
           trace_fact(trace, &trace->runs.items[run], TRACEPOINTS_TOPIC, name);
}

/* False for what the kernel's blocks have too. That is left to them, as they know the CPU. */
static bool take_call_event(struct event_list *list, const struct call_event *event)
{
    const struct trace *trace = list->named->trace;
    const struct trace_thread *thread = &trace->threads.items[event->thread];
    bool has_copy = list->has_kernel_blocks[thread->run];
    struct listed_event *listed = &list->event;

    *listed =
        (struct listed_event){thread->run, event->time_ns, NO_NUMBER, .tid = thread->entry.tid};
    if (event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE) {
        const struct function_entry *entry = &trace->functions.items[event->call->function];

        if (has_copy && is_kernel_side(entry->kind))
            return false;
        listed->address = entry->address;
        if (likely(!event->values.left))
            listed->plain_call = event;
        else
            listed->words =
                words_of_call(event, named_function(list->named, event->call->function));
    } else if (event->kind == EVENT_NOTE) {
        struct event_words words =
            note_words(event->note_type, event->values, trace, event->thread);

        listed->words = words;
        return !has_copy || !is_kernel_mark(trace, thread->run, words.symbol);
    } else {
        listed->words = break_words(event->kind, event->id, event->amount);
    }
    return true;
}

static void take_kernel_event(struct event_list *list)
{
    const struct kernel_event *event = &list->next_kernel;

    list->event = (struct listed_event){list->kernel.run,
                                        event->time_ns,
                                        event->cpu,
                                        event->thread ? event->thread->tid : NO_NUMBER,
                                        event->address || !event->symbol ? event->address
                                                                         : event->symbol->address,
                                        .words = kernel_event_words(event, list->names)};
    list->has_next_kernel = false;
}

static void take_resource_event(struct event_list *list, struct resource_source *source)
{
    const struct resource_event *event = &source->event;

    list->event = (struct listed_event){
        source->run,    event->time_ns,
        NO_NUMBER,      list->named->trace->threads.items[event->thread].entry.tid,
        event->address, .words = resource_event_words(list->named, source)};
    resource_events_advance(&list->resources, source);
}

const struct listed_event *event_list_next(struct event_list *list)
{
    struct resource_source *resource = resource_events_peek(&list->resources);
    const struct call_event *event;
    uint64_t until_ns;
    uint32_t run;

    while (!list->has_next_kernel && !list->kernel_has_ended) {
        list->kernel_has_ended = !kernel_reader_next(&list->kernel, &list->next_kernel);
        list->has_next_kernel =
            !list->kernel_has_ended && is_dumped(list->named->trace, &list->next_kernel);
    }
    run = list->has_next_kernel ? list->kernel.run : UINT32_MAX;
    until_ns = list->next_kernel.time_ns;
    if (resource &&
        (COMPARE(resource->run, run) ?: COMPARE(resource->event.time_ns, until_ns)) < 0) {
        run = resource->run;
        until_ns = resource->event.time_ns;
    } else {
        resource = NULL;
    }
    do {
        if (!list->event.plain_call) {
            event_words_free(&list->event.words);
            list->event.words = (struct event_words){0};
        }
        event = calls_in_step_next(&list->calls, run, until_ns);
    } while (event && !take_call_event(list, event));
    if (event)
        return &list->event;
    if (resource)
        take_resource_event(list, resource);
    else if (list->has_next_kernel)
        take_kernel_event(list);
    else
        return NULL;
    return &list->event;
}
