/* The times of a profile's lines, for a view that shows them beside those of its functions. */
#ifndef FTR_CMD_VIEW_REPORT_LINE_TIMES_H
#define FTR_CMD_VIEW_REPORT_LINE_TIMES_H

#include "cmd/view/report/listing.h"
#include "utils/filter/rules.h"

struct line_times {
    struct catalog catalog; /* these two have the rows of `report --lines` */
    struct profile profile;
    struct listings listings;
};

/* Reads the open profile again, under its own timing and the filters that it was given. */
bool line_times_read(struct line_times *lines, const struct trace *trace, struct filters *filters,
                     enum name_style names, struct error *error);
void line_times_deinit(struct line_times *lines);

/*
 * Leaves a function a row only for the self time that is on none of its lines. Returns whether the
 * program itself has any lines.
 */
bool keep_lines(const struct catalog *catalog, struct profile *profile);
/* For when there are none. */
const char *why_no_lines(const struct catalog *catalog);

#endif
