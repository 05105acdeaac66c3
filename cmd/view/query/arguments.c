/* The table `arguments`: a row for each recorded argument and result. */
#include <ctype.h>
#include <math.h>

#include "cmd/view/query/numbered_calls.h"
#include "cmd/view/query/schema.h"
#include "utils/base/text.h"
#include "utils/trace/value_name.h"

enum { CALL, NAME, NUMBER, TEXT, FUNCTION, ROW_ID };

static const struct sql_column columns[] = {
    [CALL] = {"call", DATUM_INTEGER, IS_SERIAL},        [NAME] = {"name", DATUM_NAME, IS_SORTABLE},
    [NUMBER] = {"number", DATUM_REAL, MAY_BE_NULL},     [TEXT] = {"text", DATUM_TEXT, 0},
    [FUNCTION] = {"function", DATUM_NAME, IS_SORTABLE}, [ROW_ID] = ROW_ID_COLUMN,
};

struct argument_source {
    struct query_subject *subject;
    struct numbered_calls calls;
    struct call_event event; /* its values are those that are left */
    uint64_t rows;
    bytes_t text; /* of the last row */
};

static void open_arguments(void *state, const struct row_request *request)
{
    struct argument_source *source = state;

    source->subject = request->subject;
    numbered_calls_open(&source->calls, request->subject->trace, WITH_VALUES, NULL);
}

static uint32_t name_of(struct name_set *names, const struct field *field, bool is_result)
{
    if (*field->name || is_result)
        return name_set_add(names, *field->name ? field->name : "retval");
    return name_set_add(names, position_name(field->position).text);
}

/* A floating value is stored only as its text. */
static struct datum number_of(const struct field *field)
{
    char *end;
    double real;

    if (field->is_number)
        return integer_datum(field->number);
    if (!isdigit((unsigned char)field->text[*field->text == '-']))
        return (struct datum){.type = DATUM_NULL};
    real = strtod(field->text, &end);
    return datum_if(!*end && isfinite(real), (struct datum){DATUM_REAL, .real = real});
}

/* A string loses its quotes, so that text = 'GET' finds it. One that was cut keeps its dots. */
static const char *text_of(bytes_t *buffer, const char *shown)
{
    const char *last_quote = strrchr(shown, '"');

    if (*shown != '"' || last_quote == shown || (last_quote[1] && !same_text(last_quote, "\"...")))
        return shown;
    buffer->count = 0;
    bytes_put(buffer, shown + 1, last_quote - shown - 1);
    bytes_put_text(buffer, last_quote + 1);
    return bytes_as_text(buffer);
}

static bool next_field(struct argument_source *source, struct field *field)
{
    struct call_event *event = &source->event;

    while (!event->values.left || event->kind > EVENT_LEAVE || !field_read(&event->values, field))
        if (!numbered_calls_next(&source->calls, event))
            return false;
    source->rows++;
    return true;
}

static bool next_argument(void *state, struct datum *row)
{
    struct argument_source *source = state;
    struct query_subject *subject = source->subject;
    const struct call_event *event = &source->event;
    struct field field;

    if (!next_field(source, &field))
        return false;
    row[CALL] = integer_datum(call_id(&source->calls, event));
    row[NAME] = name_datum(name_of(&subject->names, &field, event->kind == EVENT_LEAVE));
    row[NUMBER] = number_of(&field);
    row[TEXT] = text_datum(text_of(&source->text, field.text));
    row[FUNCTION] = name_datum(subject->labels[event->call->function]);
    row[ROW_ID] = integer_datum(source->rows);
    return true;
}

static void close_arguments(void *state)
{
    struct argument_source *source = state;

    numbered_calls_close(&source->calls);
    array_free(&source->text);
}

const struct sql_table arguments_table = {
    "arguments",    columns,       COUNT_OF(columns), guess_calls, sizeof(struct argument_source),
    open_arguments, next_argument, close_arguments};
