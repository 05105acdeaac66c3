/* A recorded value for a script: a number as one, and a string without its quotes and escapes. */
#ifndef FTR_CMD_VIEW_TABLE_SHOWN_VALUE_H
#define FTR_CMD_VIEW_TABLE_SHOWN_VALUE_H

#include "cmd/view/table/table.h"

/* Each takes the text that replay shows. This sets `value` and `text`, to null if it is empty. */
void shown_value_to_json(json_t *object, const char *text);
/* A cell for CSV. */
void table_add_shown_value(struct table *table, const char *text);

#endif
