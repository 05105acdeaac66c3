/* The table `functions`: each that the trace names, once. */
#include "cmd/view/export/export.h"
#include "cmd/view/query/schema.h"

enum { NAME, SYMBOL, MODULE, FILE_NAME, LINE, SIZE, MUTED, COUNTED, ROW_ID };

static const struct sql_column columns[] = {
    [NAME] = {"name", DATUM_TEXT, 0},
    [SYMBOL] = {"symbol", DATUM_TEXT, MAY_BE_NULL},
    [MODULE] = {"module", DATUM_TEXT, MAY_BE_NULL},
    [FILE_NAME] = {"file", DATUM_TEXT, MAY_BE_NULL},
    [LINE] = {"line", DATUM_INTEGER, MAY_BE_NULL},
    [SIZE] = {"size", DATUM_INTEGER, MAY_BE_NULL},
    [MUTED] = {"muted", DATUM_INTEGER, 0},
    [COUNTED] = {"counted_calls", DATUM_INTEGER, 0},
    [ROW_ID] = ROW_ID_COLUMN,
};

struct function_source {
    const struct catalog *catalog;
    uint64_t *counted;
    size_t next;
};

static uint64_t count_functions(const struct trace *trace)
{
    return trace->functions.count;
}

static void open_functions(void *state, const struct row_request *request)
{
    const struct query_subject *subject = request->subject;
    struct function_source *source = state;

    source->catalog = &subject->catalog;
    source->counted = counted_calls(&(struct export_job){
        .trace = subject->trace, .catalog = &subject->catalog, .indexes = subject->indexes});
}

static bool next_function(void *state, struct datum *row)
{
    struct function_source *source = state;
    const struct function *function;

    if (source->next == source->catalog->functions.count)
        return false;
    function = source->catalog->functions.items[source->next];
    row[NAME] = text_datum(function->label);
    row[SYMBOL] = known_text_datum(function->symbol);
    row[MODULE] = known_text_datum(function->module);
    row[FILE_NAME] = known_text_datum(function->file);
    row[LINE] = datum_if(function->line, integer_datum(function->line));
    row[SIZE] = datum_if(function->size, integer_datum(function->size));
    row[MUTED] = integer_datum(function->muted);
    row[COUNTED] = integer_datum(source->counted[source->next]);
    row[ROW_ID] = integer_datum(++source->next);
    return true;
}

static void close_functions(void *state)
{
    free(((struct function_source *)state)->counted);
}

const struct sql_table functions_table = {"functions",
                                          columns,
                                          COUNT_OF(columns),
                                          count_functions,
                                          sizeof(struct function_source),
                                          open_functions,
                                          next_function,
                                          close_functions};
