/* The table `events`: the rows of `dump --format=csv`. */
#include "cmd/view/dump/event_list.h"
#include "cmd/view/query/schema.h"
#include "utils/base/units.h"

enum { TIME, CPU, TID, KIND, ADDRESS, NAME, FIELDS, RUN, ROW_ID };

static const struct sql_column columns[] = {
    [TIME] = {"time_ns", DATUM_INTEGER, IS_INSTANT},
    [CPU] = {"cpu", DATUM_INTEGER, IS_SORTABLE | MAY_BE_NULL},
    [TID] = {"tid", DATUM_INTEGER, IS_SORTABLE | MAY_BE_NULL},
    [KIND] = {"kind", DATUM_NAME, IS_SORTABLE},
    [ADDRESS] = {"address", DATUM_INTEGER, MAY_BE_NULL},
    [NAME] = {"name", DATUM_NAME, IS_SORTABLE | MAY_BE_NULL},
    [FIELDS] = {"fields", DATUM_TEXT, MAY_BE_NULL},
    [RUN] = {"run", DATUM_INTEGER, IS_SORTABLE},
    [ROW_ID] = ROW_ID_COLUMN,
};

struct event_source {
    struct query_subject *subject;
    struct named_trace named;
    struct event_list list;
    uint64_t rows;
    char depth[sizeof "depth=" + sizeof(struct number_text)];
};

static uint64_t guess_events(const struct trace *trace)
{
    return 2 * guess_calls(trace);
}

static void open_events(void *state, const struct row_request *request)
{
    struct query_subject *subject = request->subject;
    struct event_source *source = state;

    source->subject = subject;
    source->named = name_trace(subject->trace, subject->style);
    event_list_init(&source->list, &source->named, subject->style, subject->reads_kernel_blocks);
}

static bool next_event(void *state, struct datum *row)
{
    struct event_source *source = state;
    const struct listed_event *event = event_list_next(&source->list);
    struct name_set *names = &source->subject->names;
    const struct call_event *call;
    const char *name;

    if (!event)
        return false;
    call = event->plain_call;
    if (call)
        *put_number(stpcpy(source->depth, "depth="), call->depth, 0, ' ') = '\0';
    name = call ? named_function(&source->named, call->call->function)->label : event->words.symbol;
    row[TIME] = integer_datum(event->time_ns);
    row[CPU] = datum_if(event->cpu != NO_NUMBER, integer_datum(event->cpu));
    row[TID] = datum_if(event->tid != NO_NUMBER, integer_datum(event->tid));
    row[KIND] = name_datum(name_set_add(names, call ? kind_of_call(call) : event->words.kind));
    row[ADDRESS] = datum_if(event->address, integer_datum(event->address));
    row[NAME] = datum_if(*name, name_datum(name_set_add(names, name)));
    row[FIELDS] = known_text_datum(call ? source->depth : event->words.fields);
    row[RUN] = integer_datum(event->run + 1);
    row[ROW_ID] = integer_datum(++source->rows);
    return true;
}

static void close_events(void *state)
{
    struct event_source *source = state;

    event_list_deinit(&source->list);
    named_trace_deinit(&source->named);
}

const struct sql_table events_table = {
    "events",    columns,    COUNT_OF(columns), guess_events, sizeof(struct event_source),
    open_events, next_event, close_events};
