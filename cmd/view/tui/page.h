/*
 * A page is an outline: lines in the order in which they are shown, each at a depth. A list is an
 * outline of depth 0. Moving, folding and searching are the same on every page; its kind supplies
 * the cells, and only for the lines on the screen. Nothing here knows of the terminal.
 */
#ifndef FTR_CMD_VIEW_TUI_PAGE_H
#define FTR_CMD_VIEW_TUI_PAGE_H

#include "cmd/view/tui/keys.h"
#include "cmd/view/tui/subject.h"

#define NO_LINE UINT32_MAX

struct page;

struct page_line {
    uint32_t item; /* the kind's own number for it */
    uint32_t depth;
    uint32_t parent; /* NO_LINE at depth 0 */
    uint32_t end;    /* the first line that is not below it */
    double weight;
    bool is_open;
};

/* What a key did. All zero means that the page has no use for it. */
struct reaction {
    bool is_handled;
    bool closes;
    struct page *opens;
    char *message; /* the browser frees it */
};

struct page_kind {
    const char *hints;
    /* Both are null on a page of text. The line's name comes after these columns. */
    void (*add_headings)(struct page *page, struct table *table);
    void (*add_cells)(const struct page *page, uint32_t item, struct table *table);
    /* The caller frees it. */
    char *(*name)(const struct page *page, uint32_t item);
    /* The rest may be null. */
    bool (*is_estimate)(const struct page *page, uint32_t item); /* if not as its function is */
    uint32_t (*function)(const struct page *page, uint32_t item);
    struct reaction (*react)(struct page *page, int key);
    void (*fit)(struct page *page, size_t width);
    void (*deinit)(struct page *page);
};

/* It is the first member of its kind's own struct. */
struct page {
    const struct page_kind *kind;
    struct subject *subject;
    char *title;
    char *note; /* under the title; may be null */
    const char *name_heading;
    size_t key_column; /* what the lines are sorted by; the last column to be left out */
    bool is_outline;
    bool is_of_single_calls; /* so the marks, which are of a function's sums, do not apply */
    bool cuts_name_ends;     /* rather than their middles */
    ARRAY(struct page_line) lines;
    ARRAY(uint32_t) visible; /* the lines that are not folded away */
    size_t cursor;           /* in `visible`, as is `top` */
    size_t top;
    /* Kept from one drawing to the next, so that the columns stand still. */
    ARRAY(size_t) widths;
    uint32_t hidden_depth;
    uint32_t indent;
};

/* `size` is of the kind's struct. Takes the title. */
NEVER_NULL void *page_create(size_t size, const struct page_kind *kind, struct subject *subject,
                             char *title);
void page_destroy(struct page *page);

/* A line is at most one deeper than the one before. Call page_refresh after the last. */
void page_add_line(struct page *page, uint32_t item, uint32_t depth, double weight);
void page_refresh(struct page *page);
void page_open_from_weight(struct page *page, double least_weight);

/* Null on an empty page. */
const struct page_line *page_selected(const struct page *page);
uint32_t page_function(const struct page *page, const struct page_line *line);
/* Opens whatever hides the line. */
void page_select(struct page *page, uint32_t line);

/* Moves or folds, if that is what the key is for. `height` is how many lines are on the screen. */
bool page_navigate(struct page *page, int key, size_t height);
/* Selects the next line, folded or not, whose name has the text in any case. */
bool page_search(struct page *page, const char *text, bool backwards);

static inline bool page_has_children(const struct page *page, const struct page_line *line)
{
    return line->end > line - page->lines.items + 1;
}

#endif
