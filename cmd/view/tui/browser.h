/* The terminal browser: a stack of pages, and the keys that lead from one to another. */
#ifndef FTR_CMD_VIEW_TUI_BROWSER_H
#define FTR_CMD_VIEW_TUI_BROWSER_H

#include "cmd/view/metrics/column_choice.h"
#include "cmd/view/tui/subject.h"

/* Returns when the user quits. `request` is for the table of functions. */
bool browse(struct subject *subject, const struct table_request *request, bool color,
            struct error *error);

#endif
