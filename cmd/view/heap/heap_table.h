/* What `ftr heap` prints, and the words that the other views of the heap share. */
#ifndef FTR_CMD_VIEW_HEAP_HEAP_TABLE_H
#define FTR_CMD_VIEW_HEAP_HEAP_TABLE_H

#include "cmd/view/table/table.h"
#include "utils/analysis/heap/heap_rows.h"

struct heap_column {
    const char *title;
    const char *key;  /* in CSV and JSON */
    const char *noun; /* after a number: "bytes at the peak" */
    bool is_size;
};

/* What is leaked has other words if the program had no chance to free it. */
struct heap_column heap_column(const struct heap_profile *profile, enum heap_measure measure);

/* By its name, or its key in JSON. `what` is for the message. */
bool choose_heap_weight(const char *what, const char *typed, enum heap_measure *weight,
                        struct error *error);

/* The sums of all of it. The profile's functions must be named. */
void print_heap_totals(const struct result *result, const struct heap_profile *profile);
void print_heap_rows(const struct result *result, const struct heap_profile *profile,
                     enum heap_grouping grouping, const heap_rows_t *rows);
/* Why some figures mean less than their names say. */
void add_heap_notes(texts_t *notes, const struct heap_profile *profile);

#endif
