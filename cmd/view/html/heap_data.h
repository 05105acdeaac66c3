/* The page's views of the heap. Their data is that of a whole page, under the key "heap". */
#ifndef FTR_CMD_VIEW_HTML_HEAP_DATA_H
#define FTR_CMD_VIEW_HTML_HEAP_DATA_H

#include "cmd/view/export/export.h"
#include "cmd/view/html/page.h"

/* It reads the allocations again, for the memory over time. */
struct heap_data *heap_data_create(const struct export_job *job);
void heap_data_destroy(struct heap_data *data);
/* A `fill` for write_page. */
void page_add_heap(struct html_page *page, void *data);

#endif
