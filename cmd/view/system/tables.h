/* The tables of `ftr system`. A column is there only if the recorded events support it. */
#ifndef FTR_CMD_VIEW_SYSTEM_TABLES_H
#define FTR_CMD_VIEW_SYSTEM_TABLES_H

#include "cmd/view/system/sheet.h"
#include "utils/analysis/system/summary.h"
#include "utils/catalog/catalog.h"

struct system_view {
    const struct output *output;
    enum format format;
    json_t *document; /* for JSON, which the caller prints */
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

/* Frees the sheet. `key` is for JSON. */
static inline void show_sheet(const struct system_view *view, struct sheet *sheet, const char *key)
{
    if (view->document)
        sheet_add_to_json(sheet, view->document, key);
    else
        sheet_print(sheet, view->output, view->format);
}

/* Fills two cells, which stay blank if there was none. */
static inline void set_average_and_most(struct sheet_cell *cells, const struct spread *spread)
{
    cells[0] = ratio_cell(spread->total_ns, spread->count);
    cells[1] = spread->count ? number_cell(spread->max_ns) : cells[0];
}

#endif
