/* The kinds of page. A function is the number of its pair. */
#ifndef FTR_CMD_VIEW_TUI_PAGES_H
#define FTR_CMD_VIEW_TUI_PAGES_H

#include "cmd/view/metrics/column_choice.h"
#include "cmd/view/tui/page.h"
#include "utils/analysis/explain/call_listing.h"

struct page *call_tree_page(struct subject *subject);
/* Of a lone trace. */
struct page *thread_tree_page(struct subject *subject, uint32_t thread);
enum relatives { CALLERS, CALLEES };
struct page *relatives_page(struct subject *subject, uint32_t function, enum relatives which);

/* Of functions or of threads. Null if the request names a column that there is not. */
struct page *table_page(struct subject *subject, const struct metric_set *set,
                        const struct table_request *request, struct error *error);

/* The label of its selected function, for the caller to free; null at the top of the table. */
char *table_page_selection(const struct page *page);
/* For a table of functions whose subject has been replaced. It selects that label, if it can. */
void table_page_renew(struct page *page, const char *selection);

/* These open a page, or say why there is none. */
struct reaction open_lines(struct subject *subject);
/* At the function's hottest line, or at this one if it is a line. */
struct reaction open_source(struct subject *subject, const struct function *function);
struct reaction open_slowest_calls(struct subject *subject, enum side side, uint32_t function);
/* Of the function's call of this rank, from 0. */
struct reaction open_explanation(struct subject *subject, enum side side, uint32_t function,
                                 size_t rank);
struct reaction open_replay(struct subject *subject, enum side side, const struct call_place *call);

struct page *help_page(struct subject *subject);
struct page *overview_page(struct subject *subject);
struct page *details_page(struct subject *subject, uint32_t function);

/* Takes both texts. */
struct page *text_page(struct subject *subject, char *title, char *text);

#endif
