#include "cmd/record/nesting/spans.h"

/* A program that puts a number in each name must not fill the recorder's memory. */
enum { MOST_NAMES = 1 << 16 };

struct span_name {
    struct rb_node node;
    uint32_t function;
    char text[];
};

static int compare_names(const void *text, const void *name, void *context)
{
    (void)context;
    return strcmp(text, ((const struct span_name *)name)->text);
}

static uint32_t function_for(struct spans *spans, struct trace_writer *writer, const char *text)
{
    struct span_name *name;
    struct rb_place place;

    if (spans->count >= MOST_NAMES && !rb_find(&spans->by_name, text, compare_names, NULL))
        text = "(further spans)";
    place = rb_search(&spans->by_name, text, compare_names, NULL);
    if (!place.order)
        return ((struct span_name *)place.node)->function;
    if (!spans->count++)
        spans->module = trace_writer_add_module(writer, (struct module_entry){.path = "[spans]"});
    name = allocate(1, sizeof *name + strlen(text) + 1);
    memcpy(name->text, text, strlen(text));
    name->function = trace_writer_add_function(
        writer,
        (struct function_entry){.module = spans->module, .symbol = text, .kind = FUNCTION_SPAN});
    rb_insert_at(&spans->by_name, place, name);
    map_put(&spans->by_function, name->function, name);
    return name->function;
}

static void begin(struct spans *spans, struct tracker *tracker, uint64_t ns, const char *name,
                  const struct record *record)
{
    uint32_t function = function_for(spans, tracker->encoder.writer, *name ? name : "(span)");
    bool is_in_last_call = !(record->tag >> RECORD_DETAIL_SHIFT);
    uint64_t slot =
        tracker_slot_for(tracker, record_value(record) | (is_in_last_call ? SLOT_SHARED : 0));

    tracker_enter(tracker, ns, RECORD_ENTER_PAIRED,
                  (struct probe_meaning){.function = function, .known = true, .inlined = true},
                  slot);
}

bool spans_take_named(struct spans *spans, struct tracker *tracker, uint64_t ns,
                      const struct record *record, struct cursor name)
{
    AUTO_FREE char *text = cursor_text(name);
    bool is_span = (uint8_t)record->tag == RECORD_SPAN;

    if (record->tag == RECORD_MARK)
        tracker_mark(tracker, ns, text, cursor_over(NULL, 0));
    else if (is_span)
        begin(spans, tracker, ns, text, record);
    return record->tag == RECORD_MARK || is_span;
}

/* Only one of the innermost traced call: ending another's would end that call too. */
void spans_end(struct spans *spans, struct tracker *tracker, uint64_t ns)
{
    const struct stack_frame *top =
        tracker->open.frames.count ? array_last(&tracker->open.frames) : NULL;

    if (top && map_get(&spans->by_function, top->function))
        tracker_exit(tracker, ns, RECORD_EXIT_PAIRED, top->function, top->slot);
}

void spans_deinit(struct spans *spans)
{
    map_clear(&spans->by_function, NULL);
    rb_clear(&spans->by_name, free);
}
