/* The waits for locks on a page's timeline, with the holds and wakes that caused them. */
#ifndef FTR_CMD_VIEW_HTML_LOCK_DATA_H
#define FTR_CMD_VIEW_HTML_LOCK_DATA_H

#include "cmd/view/html/timeline_data.h"

/* For a layout that has locks. */
void page_add_locks(struct html_page *page, json_t *timeline, const struct lane_layout *layout);

#endif
