/*
 * The data of a web page, which page/data.js describes and reads: a JSON document, a NUL, and long
 * lists of numbers as varints, for which the document has {"count", "from", "to"}. All of it is
 * deflated and written as base64, so no text of a trace is ever seen by the HTML parser.
 */
#ifndef FTR_CMD_VIEW_HTML_PAGE_H
#define FTR_CMD_VIEW_HTML_PAGE_H

#include "cmd/view/metrics/metrics.h"
#include "utils/analysis/profile/call_tree.h"

struct export_job;

struct html_page {
    json_t *document;
    bytes_t columns;
    unsigned halvings; /* of every limit */
};

/* `fill` is called again, with halved limits, for as long as the page is too large. */
void write_page(FILE *file, void (*fill)(struct html_page *page, void *context), void *context);
/* Its last step: writes page.html, with the files that it names and the data in their places. */
void write_assets(FILE *file, const char *base64);

/* How many items of some kind there is room for, given the number that there usually is. */
static inline size_t page_room(const struct html_page *page, size_t usual)
{
    return MAX(usual >> page->halvings, 1);
}

enum { PAGE_FUNCTIONS = 10000 };

/* Names the numbers that have been added from the byte `from` on. */
void page_end_column(struct html_page *page, json_t *table, const char *key, size_t from,
                     size_t count);

/* Adds a column of `length` numbers; `value` is an expression in `i`. */
#define page_add_column(page, table, key, length, value)                                           \
    do {                                                                                           \
        size_t from_ = (page)->columns.count;                                                      \
        for (size_t i = 0; i < (length); i++)                                                      \
            bytes_put_varint(&(page)->columns, value);                                             \
        page_end_column(page, table, key, from_, length);                                          \
    } while (0)

/* The text is made printable, and cut if it is very long. */
__attribute__((format(printf, 3, 4))) void page_set_text(json_t *object, const char *key,
                                                         const char *format, ...);
void page_add_pair(json_t *list, const char *name, const char *text);
void page_add_messages(struct html_page *page, const char *key, const texts_t *messages);
/* Facts about the first run, and how many there are. */
void page_describe_runs(json_t *facts, const struct trace *trace);
/* Of the page of one trace, with its warnings and its facts. Returns the list of those. */
json_t *page_add_title(struct html_page *page, const struct export_job *job);
/* For each of `all` functions its place among the `count` ranked ones, or else PAGE_FUNCTIONS. */
uint32_t *page_places(const uint32_t *ranked, size_t count, size_t all);
/* Its label, kind, module and source, and whether it is muted. */
void page_name_function(json_t *object, const struct function *function);
/* The numbers of its row in a report. */
void page_set_numbers(json_t *object, const char *key, const struct profile_row *row);

/*
 * Adds the longest paths of a tree. `places` gives each function's place on the page. In a diff,
 * `old` has the old side's sums for each node. It and `off_cpu_ns` may be null. Returns the object
 * that holds them.
 */
json_t *page_add_tree(struct html_page *page, const char *key, const struct call_tree *tree,
                      const struct tree_sums *old, const uint64_t *off_cpu_ns,
                      const uint32_t *places);
void page_note_shortening(struct html_page *page, bool is_shortened);

#endif
