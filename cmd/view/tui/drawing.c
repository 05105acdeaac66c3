#include "cmd/view/tui/drawing.h"

#include "cmd/view/table/writers.h"
#include "cmd/view/tui/fit.h"
#include "cmd/view/tui/screen.h"
#include "utils/base/units.h"

enum {
    MARK_WIDTH = 2,
    GAP = 2,
    INDENT = 2,
    WIDEST_CELL = 32,
    /* Columns are left out until the names have this much room, or half of the screen. */
    LEAST_NAME_WIDTH = 28,
    LEAST_LIVE_NAME_WIDTH = 18, /* so that all of top's columns fit in 80 */
    LEAST_INDENTED_WIDTH = 20,
    /* On a lower screen, only the title, the headings and the last row surround the lines. */
    ROOMY_HEIGHT = 10,
    MESSAGE_ROWS = 3,
};

struct layout {
    struct table table; /* the headings, then the lines on the screen */
    bool *shown;        /* for each of its columns */
    size_t name_column;
    size_t first_row;
    size_t line_count;
};

static void put_shortened(size_t row, size_t column, size_t width, const char *text,
                          struct look look)
{
    AUTO_FREE char *printable = printable_text(text), *fitted = shortened(printable, width);

    screen_put(row, column, fitted, look);
}

static size_t room_from(size_t column)
{
    return screen_width() - MIN(column, screen_width());
}

static const struct page_line *line_on_screen(const struct page *page, size_t index)
{
    return &page->lines.items[page->visible.items[page->top + index]];
}

static void draw_title(const struct page *page)
{
    const struct subject *subject = page->subject;
    const struct look look = {STYLE_PLAIN, true, false};
    AUTO_FREE char *title = printable_text(page->title);
    AUTO_FREE char *files =
        format_text("%s%s%s", subject_is_diff(subject) ? subject->sides[OLD].trace->path : "",
                    subject_is_diff(subject) ? " -> " : "", subject->sides[NEW].trace->path);
    AUTO_FREE char *printable_files = printable_text(files);
    AUTO_FREE char *place = format_text("%s%s/%s ", subject->warnings->count ? "INCOMPLETE  " : "",
                                        count_text(MIN(page->cursor + 1, page->visible.count)).text,
                                        count_text(page->visible.count).text);
    size_t room = room_from(strlen(place) + 1 + GAP), used = MIN(text_width(title) + GAP, room);
    size_t files_width = MIN(text_width(printable_files), room - used);

    screen_fill_row(0, look);
    screen_put(0, room_from(strlen(place)), place, look);
    put_shortened(0, 1, room, title, (struct look){STYLE_BOLD, true, false});
    if (files_width >= MIN(text_width(printable_files), LEAST_NAME_WIDTH / 2))
        put_shortened(0, 1 + room - files_width, files_width, files, look);
}

static void scroll_to_cursor(struct page *page, size_t height)
{
    size_t count = page->visible.count;

    page->top = MIN(page->top, count - MIN(height, count));
    page->top = MIN(page->top, page->cursor);
    if (height && page->cursor >= page->top + height)
        page->top = page->cursor + 1 - height;
}

static void choose_columns(struct page *page, struct layout *layout)
{
    const struct table *table = &layout->table;
    size_t least =
        MIN(page->subject->status ? LEAST_LIVE_NAME_WIDTH : LEAST_NAME_WIDTH, screen_width() / 2);

    array_extend(&page->widths, table->columns.count);
    for (size_t row = 0; row <= layout->line_count; row++) {
        for (size_t i = 0; i < table->columns.count; i++) {
            AUTO_FREE char *text = show_cell(table, row, i).text;

            page->widths.items[i] = MAX(page->widths.items[i], MIN(text_width(text), WIDEST_CELL));
        }
    }
    layout->shown = allocate(table->columns.count, sizeof *layout->shown);
    layout->name_column = MARK_WIDTH;
    /* The key column first, then those to its left, then the rest. */
    for (size_t turn = 0; turn < table->columns.count; turn++) {
        size_t key = page->key_column < table->columns.count ? page->key_column : 0;
        size_t column = turn <= key ? key - turn : turn;

        if (room_from(layout->name_column + page->widths.items[column] + GAP) < least)
            break;
        layout->shown[column] = true;
        layout->name_column += page->widths.items[column] + GAP;
    }
}

/* Row 0 of the table is its headings. */
static void draw_cells(const struct page *page, const struct layout *layout, size_t table_row,
                       bool selected)
{
    const struct table *table = &layout->table;
    size_t left = MARK_WIDTH;

    for (size_t i = 0; i < table->columns.count; i++) {
        struct shown_cell cell = show_cell(table, table_row, i);
        AUTO_FREE char *text = cell.text;
        size_t width = page->widths.items[i];

        if (!layout->shown[i])
            continue;
        put_shortened(layout->first_row + table_row - 1,
                      left + (cell.is_text ? 0 : width - MIN(text_width(text), width)), width, text,
                      (struct look){cell.style, selected, !table_row && i == page->key_column});
        left += width + GAP;
    }
}

/* To leave room for the names, a deep tree is indented less, and then loses its outer levels. */
static void follow_depth(struct page *page, const struct layout *layout)
{
    size_t room = room_from(layout->name_column);
    uint32_t levels = room - MIN(MAX(LEAST_INDENTED_WIDTH, room / 2), room);
    uint32_t depth = page_selected(page)->depth, deepest = depth;

    for (size_t i = 0; i < layout->line_count; i++)
        deepest = MAX(deepest, line_on_screen(page, i)->depth);
    page->indent = deepest <= levels / INDENT ? INDENT : 1;
    if (deepest <= levels)
        page->hidden_depth = 0;
    else if (depth > page->hidden_depth + levels || depth < page->hidden_depth)
        page->hidden_depth = depth - MIN(levels / 2, depth);
}

static bool is_estimate(const struct page *page, const struct page_line *line)
{
    uint32_t function = page->is_of_single_calls ? NO_FUNCTION : page_function(page, line);

    if (page->kind->is_estimate)
        return page->kind->is_estimate(page, line->item);
    return function != NO_FUNCTION && subject_is_estimated(page->subject, function);
}

static void draw_name(const struct page *page, const struct layout *layout, size_t index,
                      bool selected)
{
    const struct page_line *line = line_on_screen(page, index);
    uint32_t function = page->is_of_single_calls ? NO_FUNCTION : page_function(page, line);
    bool is_muted = function != NO_FUNCTION && subject_is_muted(page->subject, function);
    size_t row = layout->first_row + index, room = room_from(layout->name_column);
    size_t indent = page->indent * (size_t)(line->depth - MIN(page->hidden_depth, line->depth));
    size_t widest_indent = room - MIN(LEAST_INDENTED_WIDTH, room);
    AUTO_FREE char *name = page->kind->name(page, line->item);
    /* A line that cannot be at its own indentation says how deep it is. */
    AUTO_FREE char *level = line->depth < page->hidden_depth || indent > widest_indent
                                ? format_text("[%u] ", line->depth)
                                : copy_text("");
    AUTO_FREE char *before = format_text("%*s%s%s", (int)MIN(indent, widest_indent), "", level,
                                         !page->is_outline                ? ""
                                         : !page_has_children(page, line) ? "  "
                                         : line->is_open                  ? "- "
                                                                          : "+ ");
    AUTO_FREE char *marked = format_text("%s%s", name, is_muted ? MUTED_MARK : "");
    size_t column = layout->name_column + strlen(before);
    AUTO_FREE char *printable = printable_text(marked);
    AUTO_FREE char *fitted =
        shortened_name(printable, page->cuts_name_ends ? SIZE_MAX : room_from(column));

    if (function != NO_FUNCTION && subject_is_mostly_tracer(page->subject, function))
        screen_put(row, 0, "*", (struct look){STYLE_DIM, selected, false});
    else if (is_estimate(page, line))
        screen_put(row, 0, "~", (struct look){STYLE_DIM, selected, false});
    screen_put(row, layout->name_column, before, (struct look){STYLE_DIM, selected, false});
    screen_put(row, column, fitted, (struct look){.reversed = selected});
}

static void draw_name_heading(const struct page *page, const struct layout *layout)
{
    size_t row = layout->first_row - 1, left_out = 0;
    AUTO_FREE char *hint = NULL;

    for (size_t i = 0; i < layout->table.columns.count; i++)
        left_out += !layout->shown[i];
    hint = format_text("(%zu more column%s) ", left_out, plural(left_out));
    screen_put(row, layout->name_column, page->name_heading,
               (struct look){STYLE_BOLD, false, page->key_column == layout->table.columns.count});
    if (left_out &&
        strlen(page->name_heading) + GAP + strlen(hint) <= room_from(layout->name_column))
        screen_put(row, room_from(strlen(hint)), hint, (struct look){.style = STYLE_DIM});
}

static void draw_table(struct page *page, struct layout *layout)
{
    page->kind->add_headings(page, &layout->table);
    for (size_t i = 0; i < layout->line_count; i++)
        page->kind->add_cells(page, line_on_screen(page, i)->item, &layout->table);
    choose_columns(page, layout);
    draw_cells(page, layout, 0, false);
    draw_name_heading(page, layout);
    if (layout->line_count)
        follow_depth(page, layout);
    for (size_t i = 0; i < layout->line_count; i++) {
        bool selected = page->top + i == page->cursor;

        screen_fill_row(layout->first_row + i, (struct look){.reversed = selected});
        draw_cells(page, layout, i + 1, selected);
        draw_name(page, layout, i, selected);
    }
    table_deinit(&layout->table);
    free(layout->shown);
}

static void draw_text(const struct page *page, const struct layout *layout)
{
    for (size_t i = 0; i < layout->line_count; i++) {
        AUTO_FREE char *text = page->kind->name(page, line_on_screen(page, i)->item);

        if (page->top + i == page->cursor && page->cursor)
            screen_put(layout->first_row + i, 0, ">", (struct look){.style = STYLE_DIM});
        screen_put(layout->first_row + i, 1, text, (struct look){0});
    }
}

/* Where the selected function is, or what its mark means. */
static void draw_selection(const struct page *page, size_t row)
{
    uint32_t pair = page_function(page, page_selected(page));
    const struct function *function;
    AUTO_FREE char *source = NULL, *text = NULL;
    const char *mark = "* self time is mostly the tracer's";

    if (pair == NO_FUNCTION)
        return;
    function = subject_function(page->subject, pair);
    source = function_source(function);
    if (subject_is_muted(page->subject, pair))
        text = copy_text(MUTED_NOTE);
    else
        text =
            format_text("%s  %s", function->label, *source ? basename(source) : function->module);
    put_shortened(row, 1, room_from(1), text, (struct look){.style = STYLE_BOLD});
    if (!page->is_of_single_calls && subject_is_mostly_tracer(page->subject, pair) &&
        strlen(text) + GAP + strlen(mark) < room_from(1))
        screen_put(row, room_from(strlen(mark) + 1), mark, (struct look){.style = STYLE_DIM});
}

/* As many of the hints as fit whole. */
static void draw_hints(const struct page *page, size_t row)
{
    AUTO_FREE char *hints = format_text("? help  q quit  %s", page->kind->hints);

    for (char *last; strlen(hints) > room_from(1) && (last = strrchr(hints, ' '));) {
        while (last > hints && !(last[0] == ' ' && last[1] == ' '))
            last--;
        *last = '\0';
    }
    screen_put(row, 1, hints, (struct look){0});
}

static void draw_message(const char *message, size_t most_rows)
{
    AUTO_FREE char *printable = printable_text(message);
    texts_t lines = {0};
    size_t count;

    wrap_text(printable, room_from(2), &lines);
    count = MIN(lines.count, most_rows);
    for (size_t i = 0, row = screen_height() - count; i < count; i++, row++) {
        screen_fill_row(row, (struct look){0});
        screen_put(row, 1, lines.items[i], (struct look){.style = STYLE_YELLOW});
    }
    texts_free(&lines);
}

size_t draw_page(struct page *page, const char *message, bool typing)
{
    size_t rows = screen_height(), last_row = rows - 1, height;
    bool is_table = page->kind->add_cells, roomy = rows >= ROOMY_HEIGHT;
    struct layout layout = {.first_row = 1 + is_table};
    texts_t note = {0};

    screen_clear();
    if (page->kind->fit)
        page->kind->fit(page, room_from(2));
    if (page->note && roomy)
        wrap_text(page->note, room_from(2), &note);
    for (size_t i = 0; i < MIN(note.count, rows / 5); i++, layout.first_row++)
        screen_put(1 + i, 1, note.items[i], (struct look){.style = STYLE_YELLOW});
    texts_free(&note);

    height = rows - MIN(layout.first_row + 1 + (is_table && roomy), rows);
    scroll_to_cursor(page, height);
    layout.line_count = MIN(height, page->visible.count - page->top);
    draw_title(page);
    if (is_table)
        draw_table(page, &layout);
    else
        draw_text(page, &layout);
    if (is_table && roomy)
        draw_selection(page, last_row - 1);

    screen_fill_row(last_row, (struct look){0});
    if (typing)
        put_shortened(last_row, 1, room_from(2), message, (struct look){0});
    else if (message)
        draw_message(message, roomy ? MESSAGE_ROWS : 1);
    else
        draw_hints(page, last_row);
    screen_show(typing);
    return height;
}
