#include "cmd/record/control/columns.h"

enum { NO_COLUMN = UINT16_MAX };

/*
 * Code that was built with both -pg and -finstrument-functions has two hooks for one call. No store
 * mutes both at once, and in between the call would be both counted and recorded.
 */
static bool may_be_second_hook(const struct count_columns *columns, uint32_t id)
{
    struct probe probe = *(const volatile struct probe *)&columns->pool->probes[id];

    return probe.distance && probe.binary < columns->has_pg.count &&
           columns->has_pg.items[probe.binary];
}

void columns_note_probe(struct count_columns *columns, uint32_t probe, uint32_t function)
{
    uint16_t binary;

    if (!columns->table)
        return;
    binary = shared_load(&columns->pool->probes[probe].binary);
    array_extend(&columns->has_pg, binary + 1U);
    array_extend(&columns->by_function, function + 1);
    columns->has_pg.items[binary] |= !columns->pool->probes[probe].distance;
    if (!columns->by_function.items[function] && may_be_second_hook(columns, probe))
        columns->by_function.items[function] = NO_COLUMN;
}

bool columns_state(struct count_columns *columns, uint32_t probe, struct probe_meaning meaning)
{
    uint16_t *column;

    if (!columns->table)
        return true;
    column = &columns->by_function.items[meaning.function];
    if (!*column && columns->functions.count + 1 < COUNT_COLUMNS) {
        array_add(&columns->functions, meaning.function);
        *column = columns->functions.count;
    }
    if (!*column || *column == NO_COLUMN)
        return false;
    /* If it was muted from its first call, its -pg hook has the column already. */
    if (meaning.inlined || !may_be_second_hook(columns, probe))
        shared_store(&columns->table->probe_columns[probe], *column);
    return true;
}

void columns_deinit(struct count_columns *columns)
{
    array_free(&columns->functions);
    array_free(&columns->by_function);
    array_free(&columns->has_pg);
}
