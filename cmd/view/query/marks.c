/* The table `marks`: the named moments among the calls. */
#include "cmd/view/query/numbered_calls.h"
#include "cmd/view/query/schema.h"
#include "cmd/view/text/event_words.h"

enum { TIME, TID, NAME, FIELDS, CALL, RUN, ROW_ID };

static const struct sql_column columns[] = {
    [TIME] = {"time_ns", DATUM_INTEGER, IS_INSTANT},
    [TID] = {"tid", DATUM_INTEGER, IS_SORTABLE},
    [NAME] = {"name", DATUM_NAME, IS_SORTABLE},
    [FIELDS] = {"fields", DATUM_TEXT, MAY_BE_NULL},
    [CALL] = {"call", DATUM_INTEGER, IS_SERIAL},
    [RUN] = {"run", DATUM_INTEGER, IS_SORTABLE},
    [ROW_ID] = ROW_ID_COLUMN,
};

struct mark_source {
    struct query_subject *subject;
    struct numbered_calls calls;
    uint64_t rows;
    struct event_words words; /* of the last row */
};

static uint64_t guess_marks(const struct trace *trace)
{
    return guess_calls(trace) / 100;
}

static void open_marks(void *state, const struct row_request *request)
{
    struct mark_source *source = state;

    source->subject = request->subject;
    numbered_calls_open(&source->calls, request->subject->trace, 0, NULL);
}

static bool next_mark(void *state, struct datum *row)
{
    struct mark_source *source = state;
    const struct trace *trace = source->subject->trace;
    struct call_event event = {0};

    do
        if (!numbered_calls_next(&source->calls, &event))
            return false;
    while (event.kind != EVENT_NOTE);
    event_words_free(&source->words);
    source->words = note_words(event.note_type, event.values, trace, event.thread);
    row[TIME] = integer_datum(event.time_ns);
    row[TID] = integer_datum(trace->threads.items[event.thread].entry.tid);
    row[NAME] = name_datum(name_set_add(&source->subject->names, source->words.symbol));
    row[FIELDS] = known_text_datum(source->words.fields);
    row[CALL] = integer_datum(enclosing_call_id(&source->calls, &event));
    row[RUN] = integer_datum(event.run + 1);
    row[ROW_ID] = integer_datum(++source->rows);
    return true;
}

static void close_marks(void *state)
{
    struct mark_source *source = state;

    numbered_calls_close(&source->calls);
    event_words_free(&source->words);
}

const struct sql_table marks_table = {
    "marks",    columns,   COUNT_OF(columns), guess_marks, sizeof(struct mark_source),
    open_marks, next_mark, close_marks};
