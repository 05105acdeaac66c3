/* Lays a page out on the screen, at whatever size that has now. */
#ifndef FTR_CMD_VIEW_TUI_DRAWING_H
#define FTR_CMD_VIEW_TUI_DRAWING_H

#include "cmd/view/tui/page.h"

/*
 * The last row shows `message`, or if that is null the page's keys. Returns how many of the page's
 * lines there is room for.
 */
size_t draw_page(struct page *page, const char *message, bool typing);

#endif
