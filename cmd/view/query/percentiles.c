/* The aggregates percentile(X, P) and median(X), which interpolate between the nearest two values.
 */
#include "cmd/view/query/database.h"

/* SQLite holds the memory, so that it counts against its limit. */
struct samples {
    double *values;
    size_t count;
    size_t capacity;
    double percent;
};

static bool is_number(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

static bool make_room(struct samples *samples)
{
    size_t capacity = samples->capacity + samples->capacity / 2 + 16;
    double *values = sqlite3_realloc64(samples->values, capacity * sizeof *values);

    if (values) {
        samples->values = values;
        samples->capacity = capacity;
    }
    return values;
}

static void add_value(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct samples *samples = sqlite3_aggregate_context(context, sizeof *samples);
    double percent = count == 1                ? 50
                     : is_number(arguments[1]) ? sqlite3_value_double(arguments[1])
                                               : -1;

    if (!samples || (samples->count == samples->capacity && !make_room(samples))) {
        sqlite3_result_error_nomem(context);
    } else if (percent < 0 || percent > 100 || (samples->count && percent != samples->percent)) {
        sqlite3_result_error(context, "percentile(X, P) needs one P from 0 to 100", -1);
    } else if (is_number(arguments[0])) {
        samples->percent = percent;
        samples->values[samples->count++] = sqlite3_value_double(arguments[0]);
    } else if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) {
        sqlite3_result_error(context, "a median or a percentile is of numbers, not of texts", -1);
    }
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double percentile_of(const struct samples *samples)
{
    double place = samples->percent * (samples->count - 1) / 100;
    const double *below = &samples->values[(size_t)place];
    double fraction = place - (size_t)place;

    qsort(samples->values, samples->count, sizeof *samples->values, compare_values);
    return fraction > 0 ? *below + fraction * (below[1] - *below) : *below;
}

static void finish(sqlite3_context *context)
{
    struct samples *samples = sqlite3_aggregate_context(context, 0);

    if (samples && samples->count)
        sqlite3_result_double(context, percentile_of(samples));
    if (samples)
        sqlite3_free(samples->values);
}

static int add_aggregate(sqlite3 *connection, const char *name, int arguments)
{
    return sqlite3_create_function(connection, name, arguments, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                   NULL, NULL, add_value, finish);
}

int add_percentiles(sqlite3 *connection)
{
    return add_aggregate(connection, "percentile", 2) ?: add_aggregate(connection, "median", 1);
}
