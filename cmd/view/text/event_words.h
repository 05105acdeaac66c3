/* An event of a trace, as both forms of `dump` give it. */
#ifndef FTR_CMD_VIEW_TEXT_EVENT_WORDS_H
#define FTR_CMD_VIEW_TEXT_EVENT_WORDS_H

#include "utils/catalog/catalog.h"
#include "utils/trace/kernel/event.h"
#include "utils/trace/read/decoder.h"

struct event_words {
    char *kind;
    char *symbol;
    char *fields; /* "a=1 b=2" */
};

/* None of the words is printable yet. */
struct event_words note_words(enum note_type type, struct cursor note, const struct trace *trace,
                              uint32_t thread);
/* Of a stall, a gap or an abandoned call. */
struct event_words break_words(enum event_kind kind, uint64_t id, uint64_t amount);
struct event_words kernel_event_words(const struct kernel_event *event, enum name_style names);
void event_words_free(struct event_words *words);
/* The fields of a note, as words have them. Frees the note. */
char *take_fields_text(bytes_t *note);

/* Whether a kernel event is one to show, given how the trace is looked at. */
bool is_dumped(const struct trace *trace, const struct kernel_event *event);
/* The caller frees it. */
char *styled_symbol_text(const struct kernel_symbol *symbol, enum name_style names);

#endif
