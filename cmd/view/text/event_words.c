#include "cmd/view/text/event_words.h"

#include <inttypes.h>

#include "utils/base/text.h"
#include "utils/symbol/name.h"
#include "utils/trace/kernel/description.h"

char *take_fields_text(bytes_t *note)
{
    char *text = fields_text(cursor_over(note->items, note->count), " ");

    array_free(note);
    return text;
}

static char *counters_text(struct cursor note, const struct trace *trace, const struct run *run)
{
    bytes_t fields = {0};

    for (uint32_t i = 0; i < run->facts.count && note.left; i++) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];

        if (same_text(fact->topic, "counter"))
            put_number_field(&fields, fact->name, cursor_varint(&note));
    }
    return take_fields_text(&fields);
}

struct event_words note_words(enum note_type type, struct cursor note, const struct trace *trace,
                              uint32_t thread)
{
    struct field name = {.text = ""};

    switch (type) {
    case NOTE_MARK:
        if (!field_read(&note, &name))
            name.text = "";
        return (struct event_words){copy_text("mark"), copy_text(name.text),
                                    fields_text(note, " ")};
    case NOTE_ARGUMENTS:
    case NOTE_RESULT:
        return (struct event_words){copy_text(type == NOTE_RESULT ? "result" : "arguments"),
                                    copy_text(""), fields_text(note, " ")};
    case NOTE_COUNTERS:
        return (struct event_words){
            copy_text("counters"), copy_text(""),
            counters_text(note, trace, &trace->runs.items[trace->threads.items[thread].run])};
    default:
        return (struct event_words){copy_text("note"), copy_text(""),
                                    format_text("type=%u size=%zu", type, note.left)};
    }
}

struct event_words break_words(enum event_kind kind, uint64_t id, uint64_t amount)
{
    if (kind == EVENT_ABANDON)
        return (struct event_words){copy_text("abandon"), copy_text(""),
                                    format_text("call=%" PRIu64 " pieces=%" PRIu64, id, amount)};
    return (struct event_words){
        copy_text(kind == EVENT_STALL ? "stall" : "gap"), copy_text(""),
        format_text("%s=%" PRIu64, kind == EVENT_STALL ? "ns" : "records", amount)};
}

char *styled_symbol_text(const struct kernel_symbol *symbol, enum name_style names)
{
    if (!*symbol->name || names == NAME_SHORT)
        return kernel_symbol_text(symbol);
    return (names == NAME_FULL ? full_name : copy_text)(symbol->name);
}

struct event_words kernel_event_words(const struct kernel_event *event, enum name_style names)
{
    bytes_t fields = {0};

    kernel_event_describe(event, &fields);
    return (struct event_words){kernel_event_kind_text(event),
                                event->symbol ? styled_symbol_text(event->symbol, names)
                                              : copy_text(""),
                                take_fields_text(&fields)};
}

void event_words_free(struct event_words *words)
{
    free(words->kind);
    free(words->symbol);
    free(words->fields);
}

bool is_dumped(const struct trace *trace, const struct kernel_event *event)
{
    return event->kind < KERNEL_EVENT_KINDS &&
           (event->kind > KERNEL_PREEMPT || !trace->timing.hide_off_cpu);
}
