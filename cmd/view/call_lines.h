/* The lines of a replay. They are put together by hand: printf would take most of the time. */
#ifndef FTR_CMD_VIEW_CALL_LINES_H
#define FTR_CMD_VIEW_CALL_LINES_H

#include "cmd/view/output.h"
#include "utils/analysis/catalog.h"
#include "utils/analysis/timeline.h"

enum line_field {
    FIELD_DURATION,
    FIELD_TID,
    FIELD_TIME,
    FIELD_DELTA,
    FIELD_ELAPSED,
    FIELD_ADDRESS,
    FIELD_TASK,
    FIELD_MODULE,
    LINE_FIELDS,
};

struct line_layout {
    enum line_field fields[LINE_FIELDS];
    size_t field_count;
    bool flat;
    bool source;
};

struct line_layout default_line_layout(void);
bool parse_line_fields(const char *list, struct line_layout *layout, struct error *error);

/* `indexes` is what catalog_add gave for the timeline's trace. */
void print_call_lines(const struct output *output, struct timeline *timeline,
                      const struct catalog *catalog, const uint32_t *indexes,
                      const struct line_layout *layout);

#endif
