#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/view/query/database.h"
#include "cmd/view/query/result_rows.h"
#include "utils/trace/read/scanner.h"

struct query_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
    const char *sql;
};

static void take_argument(void *input, char *argument)
{
    struct query_command *command = input;

    if (command->sql)
        array_add(&command->traces.paths, argument);
    else
        command->sql = argument;
}

static void check_sql(const struct parser *parser, void *input)
{
    const struct query_command *command = input;

    if (!command->sql)
        usage_error(parser, "give a query, as in: ftr query 'SELECT * FROM calls LIMIT 10'");
    if (is_trace_file(command->sql))
        usage_error(parser, "the query comes first: ftr query 'SELECT ...' %s", command->sql);
    if (!strcasecmp(command->sql, "select") || !strcasecmp(command->sql, "with"))
        usage_error(parser, "put quotes around the query, so that it is one argument");
}

/* A count or a sum would look like all there is. */
static void note_missing_calls(const struct catalog *catalog)
{
    size_t muted = 0;

    array_for_each(function, &catalog->functions)
        muted += (*function)->muted;
    if (muted)
        say("the trace lacks calls of %zu muted function%s; see the columns muted and "
            "counted_calls of the table functions",
            muted, muted == 1 ? "" : "s");
}

static int print_rows(const struct query_command *command, struct database *database,
                      sqlite3_stmt *statement)
{
    const struct trace *trace = database->subject->trace;
    /* Most of the work and most errors come before the first row, and so before the pager. */
    int step = sqlite3_step(statement), status = EXIT_UNUSABLE;
    struct health health = {0};
    struct output output;
    struct result result;
    struct error error;

    if (step == SQLITE_ROW || step == SQLITE_DONE) {
        output_open(&output, &command->view.output);
        result = result_start(&output, command->format, health_summary(&health));
        step = print_result_rows(&result, statement, step);
        /* Malformed calls are found only as they are read. */
        health_add(&health, trace);
        health_add_changes(&health, trace);
        health.incomplete |= step != SQLITE_DONE;
        result_set_completeness(&result, health_summary(&health));
        result_finish(&result);
        status = output_close(&output);
    }
    warn_all(&health.warnings);
    if (step != SQLITE_ROW && step != SQLITE_DONE && !database_fail(database, &error))
        return say_error(&error);
    warn_if_empty(trace, &command->traces);
    if (!command->view.quiet)
        note_missing_calls(&database->subject->catalog);
    return status;
}

static int show(void *input, const struct trace *trace)
{
    const struct query_command *command = input;
    struct query_subject subject;
    struct database database;
    sqlite3_stmt *statement = NULL;
    struct error error;
    int status;

    query_subject_init(&subject, trace, command->view.names,
                       !filters_change_calls(&command->traces.filters));
    if (database_open(&database, &subject, &error))
        statement = database_prepare(&database, command->sql, &error);
    status = statement ? print_rows(command, &database, statement) : say_error(&error);
    sqlite3_finalize(statement);
    database_close(&database);
    query_subject_deinit(&subject);
    return status;
}

static int run(struct parser *parser)
{
    struct query_command command = {.traces.most = 1};

    parse_options(parser, &command);
    return input_show(&command.traces, show, &command);
}

static char *describe_table(size_t index, const char **name)
{
    if (!sql_tables[index])
        return NULL;
    *name = sql_tables[index]->name;
    return list_columns(sql_tables[index]);
}

static const struct option_group own_options = {
    .take_argument = take_argument,
    .finish = check_sql,
    .parts = PARTS({FORMAT_OPTION(format_names, "text (default), csv or json"),
                    .offset = offsetof(struct query_command, format)},
                   {&compensate_option, .offset = offsetof(struct query_command, traces)},
                   {&on_cpu_option, .offset = offsetof(struct query_command, traces)},
                   {&trace_options, .offset = offsetof(struct query_command, traces)},
                   {&call_options, .offset = offsetof(struct query_command, traces)},
                   {&view_options, .offset = offsetof(struct query_command, view)}),
};

const struct command query_command = {
    .name = "query",
    .run = run,
    .options = &own_options,
    .arguments = ARGUMENTS_FUNCTION_AND_FILES,
    .usage = "SQL [TRACE]",
    .summary = "the answer to a question in SQL",
    .description = "Runs one SELECT statement on a trace. The SQL is SQLite's, with median(X) and "
                   "percentile(X, P) added. Times are in nanoseconds.",
    .describe_table = describe_table,
    .details = "The table calls has the rows of 'ftr export --format=csv', and events those of "
               "'ftr dump --format=csv'. The columns parent and call refer to a call's id. A "
               "result is the argument that is named retval.",
    .examples =
        TERMS({"ftr query 'SELECT name, count(*), median(total_ns) FROM calls GROUP BY name'",
               "The calls of each function, and how long a typical one takes"},
              {"ftr query \"SELECT * FROM calls WHERE name = 'malloc' AND total_ns > 1e6\"",
               "Each call of malloc that took over a millisecond"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("report", "export", "dump"),
    .pages = NAMES("query.md", "filters.md"),
};
