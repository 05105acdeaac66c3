#include "cmd/record/nesting/spans.h"

#include <search.h>

/* A program that puts a number in each name must not fill the recorder's memory. */
enum { MOST_NAMES = 1 << 16 };

struct span_name {
    char *name;
    uint32_t function;
};

static int compare_spans(const void *a, const void *b)
{
    return strcmp(((const struct span_name *)a)->name, ((const struct span_name *)b)->name);
}

static uint32_t function_for(struct spans *spans, struct trace_writer *writer, const char *name)
{
    struct span_name wanted = {(char *)name, 0}, **found, *span;

    if (spans->count >= MOST_NAMES && !tfind(&wanted, &spans->by_name, compare_spans))
        wanted.name = "(further spans)";
    found = allocated(tsearch(&wanted, &spans->by_name, compare_spans));
    if (*found != &wanted)
        return (*found)->function;
    if (!spans->count++)
        spans->module = trace_writer_add_module(writer, (struct module_entry){.path = "[spans]"});
    span = *found = allocate(1, sizeof *span);
    span->name = copy_text(wanted.name);
    span->function = trace_writer_add_function(
        writer, (struct function_entry){
                    .module = spans->module, .symbol = span->name, .kind = FUNCTION_SPAN});
    map_put(&spans->by_function, span->function, span);
    return span->function;
}

static void begin(struct spans *spans, struct tracker *tracker, uint64_t ns, const char *name,
                  uint64_t stack_pointer)
{
    uint32_t function = function_for(spans, tracker->encoder.writer, *name ? name : "(span)");
    uint64_t slot = stack_pointer;

    if (tracker->open.frames.count)
        slot = array_last(&tracker->open.frames)->slot;
    else if (range_has(tracker->own_stack, stack_pointer))
        slot = tracker->own_stack.high - 1;
    tracker_enter(tracker, ns, RECORD_ENTER_PAIRED,
                  (struct probe_meaning){.function = function, .known = true, .inlined = true},
                  slot);
}

static void mark(struct tracker *tracker, uint64_t ns, const char *name)
{
    bytes_t note = {0};

    field_put(&note, (struct field){.text = name});
    tracker_announce(tracker);
    encoder_note(&tracker->encoder, ns, NOTE_MARK, note.items, note.count);
    array_free(&note);
}

bool spans_take_named(struct spans *spans, struct tracker *tracker, uint64_t ns,
                      const struct record *record, struct cursor name)
{
    AUTO_FREE char *text = cursor_text(name);

    if (record->tag == RECORD_MARK)
        mark(tracker, ns, text);
    else if (record->tag == RECORD_SPAN)
        begin(spans, tracker, ns, text, record_value(record));
    return record->tag == RECORD_MARK || record->tag == RECORD_SPAN;
}

/* Only one of the innermost traced call: ending another's would end that call too. */
void spans_end(struct spans *spans, struct tracker *tracker, uint64_t ns)
{
    const struct stack_frame *top =
        tracker->open.frames.count ? array_last(&tracker->open.frames) : NULL;

    if (top && map_get(&spans->by_function, top->function))
        tracker_exit(tracker, ns, RECORD_EXIT_PAIRED, top->function, top->slot);
}

static void span_destroy(void *span)
{
    free(((struct span_name *)span)->name);
    free(span);
}

void spans_deinit(struct spans *spans)
{
    map_clear(&spans->by_function, NULL);
    tdestroy(spans->by_name, span_destroy);
}
