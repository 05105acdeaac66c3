/* Opens a function's source in the user's editor. */
#ifndef FTR_CMD_VIEW_TUI_EDITOR_H
#define FTR_CMD_VIEW_TUI_EDITOR_H

#include "utils/catalog/catalog.h"

/* Lends the terminal to the editor, and waits for it. */
bool edit_function(const struct function *function, struct error *error);

#endif
