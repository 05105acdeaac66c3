#include "cmd/view/query/plan.h"

#include "utils/base/text.h"

/* Guesses, which need only put the plans in the right order. */
enum { ROWS_PER_LIST = 8, ROWS_PER_VALUE = 16, ROWS_PER_INTERVAL = 64, SORTABLE_VALUES = 64 };

static bool is_lower_bound(int operation)
{
    return operation == SQLITE_INDEX_CONSTRAINT_GT || operation == SQLITE_INDEX_CONSTRAINT_GE;
}

static bool is_upper_bound(int operation)
{
    return operation == SQLITE_INDEX_CONSTRAINT_LT || operation == SQLITE_INDEX_CONSTRAINT_LE;
}

static bool is_pattern(int operation)
{
    return operation == SQLITE_INDEX_CONSTRAINT_LIKE || operation == SQLITE_INDEX_CONSTRAINT_GLOB;
}

static bool is_numeric(const struct sql_column *column)
{
    return column->type == DATUM_INTEGER || column->type == DATUM_REAL;
}

/* False for one that cannot be a condition. */
static bool read_constraint(const struct sql_table *table, sqlite3_index_info *info, int index,
                            struct constraint *constraint)
{
    const struct sqlite3_index_constraint *given = &info->aConstraint[index];
    const struct sql_column *column;
    sqlite3_value *value;

    if (!given->usable || given->iColumn < 0)
        return false;
    column = &table->columns[given->iColumn];
    *constraint = (struct constraint){given->iColumn, given->op, sqlite3_vtab_in(info, index, -1),
                                      sqlite3_vtab_rhs_value(info, index, &value) == SQLITE_OK};
    if (is_pattern(given->op))
        return column->type == DATUM_NAME && constraint->is_literal;
    if (given->op == SQLITE_INDEX_CONSTRAINT_EQ)
        return is_numeric(column) || !strcasecmp(sqlite3_vtab_collation(info, index), "BINARY");
    return is_numeric(column) && (is_lower_bound(given->op) || is_upper_bound(given->op));
}

static bool has_both_bounds(const sqlite3_index_info *info, int column)
{
    bool has_lower = false, has_upper = false;

    for (int i = 0; i < info->nConstraint; i++) {
        if (info->aConstraint[i].usable && info->aConstraint[i].iColumn == column) {
            has_lower |= is_lower_bound(info->aConstraint[i].op);
            has_upper |= is_upper_bound(info->aConstraint[i].op);
        }
    }
    return has_lower && has_upper;
}

/* How many of `all` rows may meet it. */
static double guess_matches(const struct sql_table *table, const sqlite3_index_info *info,
                            const struct constraint *constraint, double all)
{
    unsigned traits = table->columns[constraint->column].traits;
    double rows;

    if (constraint->operation != SQLITE_INDEX_CONSTRAINT_EQ)
        rows = has_both_bounds(info, constraint->column) ? ROWS_PER_INTERVAL : all;
    else
        rows = traits & IS_SORTABLE ? all / SORTABLE_VALUES
               : traits & IS_SERIAL ? 1
                                    : ROWS_PER_VALUE;
    return 1 + MIN(constraint->is_list ? rows * ROWS_PER_LIST : rows, all / 2);
}

/* Of those whose values may change, the one that leaves the fewest rows; or -1. */
static int choose_lookup(const struct sql_table *table, sqlite3_index_info *info, double all,
                         bool takes_lists)
{
    struct constraint constraint;
    double fewest = 0;
    int best = -1;

    for (int i = 0; i < info->nConstraint; i++) {
        double rows;

        if (!read_constraint(table, info, i, &constraint) || constraint.is_literal ||
            (constraint.is_list && !takes_lists))
            continue;
        rows = guess_matches(table, info, &constraint, all);
        if (best < 0 || rows < fewest) {
            best = i;
            fewest = rows;
        }
    }
    return best;
}

static void take_constraints(struct plan *plan, sqlite3_index_info *info, double all)
{
    int lookup = choose_lookup(plan->table, info, all, true);
    bool may_be_joined = choose_lookup(plan->table, info, all, false) >= 0;
    struct constraint constraint;
    double rows = all;

    plan->index_column = lookup < 0 ? NO_COLUMN : info->aConstraint[lookup].iColumn;
    /* A row that is only read costs far less than one that SQLite gets. */
    info->estimatedCost = all / 4;
    for (int i = 0; i < info->nConstraint; i++) {
        double matches;

        /* A join would go through a list again for each of its rows. */
        if (!read_constraint(plan->table, info, i, &constraint) ||
            (constraint.is_list && may_be_joined && i != lookup))
            continue;
        matches = guess_matches(plan->table, info, &constraint, all);
        rows = MIN(rows, matches);
        if (i == lookup)
            info->estimatedCost = matches / 4;
        sqlite3_vtab_in(info, i, true);
        array_add(&plan->constraints, constraint);
        info->aConstraintUsage[i].argvIndex = plan->constraints.count;
    }
    info->estimatedRows = 1 + rows;
    info->estimatedCost += 1 + rows;
}

/*
 * The rows are truly sorted even where sqlite3_vtab_distinct says that grouping is enough, since
 * SQLite then drops an ORDER BY that repeats the GROUP BY. Returns the columns of the order.
 */
static column_set_t take_order(struct plan *plan, sqlite3_index_info *info)
{
    struct sort_order order = {0};
    column_set_t keys = 0;

    for (int i = 0; i < info->nOrderBy; i++) {
        int column = info->aOrderBy[i].iColumn;

        if (column < 0 || !(plan->table->columns[column].traits & IS_SORTABLE))
            return 0;
        if (keys & COLUMN_BIT(column))
            continue;
        keys |= COLUMN_BIT(column);
        order.layout.keys[order.layout.key_count++] = column;
        order.descending |= info->aOrderBy[i].desc ? COLUMN_BIT(column) : 0;
    }
    plan->order = order;
    info->orderByConsumed = keys != 0;
    return keys;
}

struct plan *plan_create(const struct sql_table *table, const struct trace *trace,
                         enum primary_key_use key_use, sqlite3_index_info *info)
{
    struct plan *plan = allocate(1, sizeof *plan);
    column_set_t sort_keys;

    plan->table = table;
    take_constraints(plan, info, table->guess_rows(trace));
    sort_keys = take_order(plan, info);
    plan->columns = (info->colUsed & (COLUMN_BIT(table->column_count) - 1)) | sort_keys;
    array_for_each(constraint, &plan->constraints)
        plan->columns |= COLUMN_BIT(constraint->column);
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].traits & IS_PRIMARY &&
            key_use >= (sort_keys ? KEYS_ALWAYS : KEYS_UNLESS_SORTED))
            plan->columns |= COLUMN_BIT(i);
    row_layout_pack(&plan->order.layout, table, plan->columns & ~sort_keys);
    return plan;
}

void plan_destroy(struct plan *plan)
{
    if (plan->index)
        row_index_destroy(plan->index);
    array_free(&plan->constraints);
    free(plan);
}

/* A comparison with a numeric column takes a text for the number that it spells, if it does. */
static struct datum number_of_value(sqlite3_value *value)
{
    sqlite3_value *copy =
        sqlite3_value_type(value) == SQLITE_TEXT ? allocated(sqlite3_value_dup(value)) : NULL;
    int type = sqlite3_value_numeric_type(value = copy ? copy : value);
    struct datum datum = {.type = DATUM_NULL};

    if (type == SQLITE_INTEGER)
        datum = integer_datum(sqlite3_value_int64(value));
    else if (type == SQLITE_FLOAT)
        datum = (struct datum){DATUM_REAL, .real = sqlite3_value_double(value)};
    sqlite3_value_free(copy);
    return datum;
}

/* The keys that a value in the column must have to equal this one. */
static struct key_range keys_equal_to(const struct sql_column *column, sqlite3_value *value,
                                      struct name_set *names)
{
    int type = sqlite3_value_type(value);
    struct datum datum;

    if (type == SQLITE_NULL || type == SQLITE_BLOB)
        return NO_KEY;
    if (is_numeric(column)) {
        datum = number_of_value(value);
    } else if (type == SQLITE_TEXT) {
        datum = text_datum((const char *)sqlite3_value_text(value));
        if (column->type == DATUM_NAME)
            datum = name_datum(name_set_add(names, datum.text));
    } else {
        /* Either side may be converted, depending on where the number comes from. */
        return EVERY_KEY;
    }
    return datum.type ? (struct key_range){datum_key(&datum), datum_key(&datum)} : NO_KEY;
}

static struct key_range keys_within(int operation, sqlite3_value *bound)
{
    struct datum datum = number_of_value(bound);

    if (!datum.type)
        return sqlite3_value_type(bound) == SQLITE_NULL ? NO_KEY : EVERY_KEY;
    return is_lower_bound(operation) ? (struct key_range){datum_key(&datum), INT64_MAX}
                                     : (struct key_range){INT64_MIN, datum_key(&datum)};
}

static int compare_listed(const void *a, const void *b)
{
    return COMPARE(((const struct listed_key *)a)->key, ((const struct listed_key *)b)->key);
}

static void take_list(struct key_condition *condition, const struct sql_column *column,
                      sqlite3_value *list, struct name_set *names)
{
    sqlite3_value *value;
    int status;

    for (status = sqlite3_vtab_in_first(list, &value); status == SQLITE_OK;
         status = sqlite3_vtab_in_next(list, &value)) {
        struct key_range keys = keys_equal_to(column, value, names);

        if (keys.low < keys.high)
            break;
        if (keys.low == keys.high)
            array_add(&condition->list, {keys.low});
    }
    if (status != SQLITE_DONE) {
        array_free(&condition->list);
        return;
    }
    array_sort(&condition->list, compare_listed);
    condition->range = condition->list.count ? (struct key_range){condition->list.items[0].key,
                                                                  array_last(&condition->list)->key}
                                             : NO_KEY;
}

static struct name_pattern *make_pattern(int operation, sqlite3_value *value,
                                         const struct name_set *names)
{
    struct name_pattern *pattern;

    if (sqlite3_value_type(value) != SQLITE_TEXT)
        return NULL;
    pattern = allocate(1, sizeof *pattern);
    *pattern = (struct name_pattern){copy_text((const char *)sqlite3_value_text(value)),
                                     operation == SQLITE_INDEX_CONSTRAINT_GLOB, .names = names};
    return pattern;
}

void plan_conditions(const struct plan *plan, sqlite3_value **values, bool only_literals,
                     struct name_set *names, conditions_t *conditions)
{
    array_for_each(constraint, &plan->constraints) {
        const struct sql_column *column = &plan->table->columns[constraint->column];
        struct key_condition condition = {constraint->column, .range = EVERY_KEY};
        sqlite3_value *value = *values++;

        /* What is in an index has met the literal ones. */
        if (only_literals ? !constraint->is_literal : plan->index && constraint->is_literal)
            continue;
        if (constraint->is_list)
            take_list(&condition, column, value, names);
        else if (is_pattern(constraint->operation))
            condition.pattern = make_pattern(constraint->operation, value, names);
        else if (constraint->operation == SQLITE_INDEX_CONSTRAINT_EQ)
            condition.range = keys_equal_to(column, value, names);
        else
            condition.range = keys_within(constraint->operation, value);
        array_add(conditions, condition);
    }
}
