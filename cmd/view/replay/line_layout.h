/* What the user has asked to see on each line of a replay. */
#ifndef FTR_CMD_VIEW_REPLAY_LINE_LAYOUT_H
#define FTR_CMD_VIEW_REPLAY_LINE_LAYOUT_H

#include <stddef.h>

#include "utils/base/error.h"

enum line_field {
    FIELD_DURATION,
    FIELD_TID,
    FIELD_TIME,
    FIELD_DELTA,
    FIELD_ELAPSED,
    FIELD_ADDRESS,
    FIELD_TASK,
    FIELD_MODULE,
    FIELD_WALL,
    FIELD_DATE,
    LINE_FIELDS,
};

/* In the order of the fields, and then "none" and a null. */
extern const char *const line_field_names[];

struct line_layout {
    enum line_field fields[LINE_FIELDS];
    size_t field_count;
    size_t task_width; /* if it is more than the usual */
    bool flat;
    bool source;
    bool hides_idle_time; /* off the CPU, directly in an inherited call */
};

struct line_layout default_line_layout(void);
bool layout_has_field(const struct line_layout *layout, enum line_field field);
bool parse_line_fields(const char *list, struct line_layout *layout, struct error *error);

#endif
