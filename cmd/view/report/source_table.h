/* The table of `annotate`. */
#ifndef FTR_CMD_VIEW_REPORT_SOURCE_TABLE_H
#define FTR_CMD_VIEW_REPORT_SOURCE_TABLE_H

#include "cmd/view/report/listing.h"
#include "cmd/view/table/table.h"
#include "utils/base/text.h"

/* Warns of a file that cannot be read, or has changed. */
void print_source(const struct result *result, struct listings *listings,
                  const listing_numbers_t *chosen, texts_t *warnings);

#endif
