/* The tables of `ftr system`. A column is there only if the recorded events support it. */
#ifndef FTR_CMD_VIEW_SYSTEM_SYSTEM_TABLES_H
#define FTR_CMD_VIEW_SYSTEM_SYSTEM_TABLES_H

#include "cmd/view/table/table.h"
#include "utils/analysis/system/summary.h"
#include "utils/catalog/catalog.h"

struct system_view {
    struct result result;
    size_t most_rows; /* 0 for the default */
    bool weighs_by_size;
    enum name_style names;
};

void show_cpus(const struct system_view *view, const struct system_summary *summary);
void show_threads(const struct system_view *view, const struct system_summary *summary);
void show_system_calls(const struct system_view *view, const struct system_summary *summary);
void show_handlers(const struct system_view *view, const struct system_summary *summary);
void show_devices(const struct system_view *view, const struct system_summary *summary);
void show_samples(const struct system_view *view, const struct system_summary *summary);

/* Adds two cells, which are blank if there was none. */
static inline void add_average_and_most(struct table *table, const struct spread *spread)
{
    table_add_ratio(table, spread->total_ns, spread->count);
    table_add_known(table, spread->count, spread->max_ns, CELL_BLANK);
}

#endif
