/* A function's source with the time of each line, as `annotate` lists it. */
#include "cmd/view/tui/pages.h"
#include "cmd/view/tui/screen.h"

enum { LINES_ABOVE_CURSOR = 8 };

struct source_row {
    const struct listing *listing;
    struct source_line source; /* line 0 is the listing's heading */
};

struct source_page {
    struct page page;
    ARRAY(struct source_row) rows;
};

static const struct source_row *row_of(const struct page *page, uint32_t item)
{
    return &((const struct source_page *)page)->rows.items[item];
}

static void add_headings(struct page *page, struct table *table)
{
    (void)page;
    table_add_column(table, "Total", NULL, VALUE_TIME, 0);
    table_add_column(table, "Self", NULL, VALUE_TIME, 0);
    table_add_column(table, "Line", NULL, VALUE_ID, 0);
}

static void add_cells(const struct page *page, uint32_t item, struct table *table)
{
    const struct source_line *source = &row_of(page, item)->source;
    const uint64_t numbers[] = {source->total_ns, source->self_ns, source->line};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i])
            table_add_number(table, numbers[i]);
        else
            table_add_blank(table, "");
    array_last(&table->cells)->style = STYLE_DIM;
}

static char *text_of(const struct page *page, uint32_t item)
{
    return copy_text(row_of(page, item)->source.text);
}

/* The row that has the next largest total, and after the last the largest. */
static uint32_t next_hottest(const struct page *page, uint32_t after)
{
    const struct page_line *lines = page->lines.items;
    uint32_t best = NO_LINE;

    for (uint32_t i = 0; i < page->lines.count; i++)
        if (lines[i].weight > 0 &&
            (after == NO_LINE ||
             (COMPARE(lines[after].weight, lines[i].weight) ?: COMPARE(i, after)) > 0) &&
            (best == NO_LINE || lines[i].weight > lines[best].weight))
            best = i;
    return best == NO_LINE && after != NO_LINE ? next_hottest(page, NO_LINE) : best;
}

static void go_to(struct page *page, uint32_t row)
{
    page_select(page, row);
    page->top = row - MIN(row, LINES_ABOVE_CURSOR);
}

static struct reaction react(struct page *page, int key)
{
    const struct source_row *row = row_of(page, page_selected(page)->item);
    struct function place = *row->listing->place;
    struct error error;

    place.line = row->source.line ?: place.line;
    if (key == 'e' && !edit_function(&place, &error))
        return (struct reaction){.message = copy_text(error.text)};
    if (key == 'H')
        go_to(page, next_hottest(page, page_selected(page)->item));
    return (struct reaction){.is_handled = key == 'e' || key == 'H'};
}

static void deinit(struct page *page)
{
    struct source_page *source = (struct source_page *)page;

    array_for_each(row, &source->rows)
        free(row->source.text);
    array_free(&source->rows);
}

static void add_listing(struct source_page *page, struct listings *listings, uint32_t number)
{
    const struct listing *listing = &listings->all.items[number];
    struct source_text source = read_listing(listings, listing);

    array_add(&page->rows, {listing, {.text = copy_text(listing->place->file)}});
    array_for_each(line, &source.lines)
        array_add(&page->rows,
                  {listing, {line->line, line->total_ns, line->self_ns, without_tabs(line->text)}});
    if (source.warning && !page->page.note)
        page->page.note = format_text("Warning: %s", source.warning);
    source_text_deinit(&source);
}

struct reaction open_source(struct subject *subject, const struct function *function)
{
    static const struct page_kind kind = {
        "H next hottest  e edit  Esc back  L all lines  / search",
        add_headings,
        add_cells,
        text_of,
        .react = react,
        .deinit = deinit,
    };
    struct error error;
    struct line_times *lines = subject_lines(subject, &error);
    listing_numbers_t numbers = {0};
    struct source_page *page;
    uint32_t start = NO_LINE;

    if (!lines)
        return (struct reaction){.message = copy_text(error.text)};
    add_listings_of(&lines->listings, function, &numbers);
    if (!numbers.count)
        return (struct reaction){.message = format_text("No sample has a line of %s: %s",
                                                        function->label, why_no_listing(function))};
    page = page_create(sizeof *page, &kind, subject,
                       format_text("Source of %s (times from samples)", function->name));
    page->page.name_heading = "Source";
    page->page.key_column = 2;
    page->page.cuts_name_ends = true;
    array_for_each(number, &numbers)
        add_listing(page, &lines->listings, *number);
    array_free(&numbers);
    array_for_each(row, &page->rows) {
        if (function->frame == FRAME_LINE && row->source.line == function->line &&
            same_text(row->listing->place->file, function->file))
            start = page->page.lines.count;
        page_add_line(&page->page, row - page->rows.items, 0, row->source.total_ns);
    }
    go_to(&page->page, start == NO_LINE ? next_hottest(&page->page, NO_LINE) : start);
    return (struct reaction){.opens = &page->page};
}
