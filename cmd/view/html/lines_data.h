/* A profile's lines for the page, with the text of its source if that was asked for. */
#ifndef FTR_CMD_VIEW_HTML_LINES_DATA_H
#define FTR_CMD_VIEW_HTML_LINES_DATA_H

#include "cmd/view/export/export.h"
#include "cmd/view/html/page.h"

/* After the page's functions, whose indexes in the job's catalog are `ranked`. */
void page_add_lines(struct html_page *page, const struct export_job *job, const uint32_t *ranked);

#endif
