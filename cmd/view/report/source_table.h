/* A function's source, with the time of each line. */
#ifndef FTR_CMD_VIEW_REPORT_SOURCE_TABLE_H
#define FTR_CMD_VIEW_REPORT_SOURCE_TABLE_H

#include "cmd/view/table/table.h"
#include "utils/base/text.h"
#include "utils/catalog/catalog.h"

struct timed_line {
    const struct function *place; /* a FRAME_LINE */
    uint64_t function_line;       /* where its function starts in that file, or 0 */
    uint64_t total_ns;
    uint64_t self_ns;
};
typedef ARRAY(struct timed_line) timed_lines_t;

/* Sorts the lines. Warns of a file that cannot be read, or is newer than `date_ns`. */
void print_source(const struct result *result, timed_lines_t *lines, uint64_t date_ns,
                  texts_t *warnings);

#endif
