#include "cmd/view/tui/page.h"

void *page_create(size_t size, const struct page_kind *kind, struct subject *subject, char *title)
{
    struct page *page = allocate(1, size);

    *page =
        (struct page){.kind = kind, .subject = subject, .title = title, .name_heading = "Function"};
    return page;
}

void page_destroy(struct page *page)
{
    if (!page)
        return;
    if (page->kind->deinit)
        page->kind->deinit(page);
    free(page->title);
    free(page->note);
    array_free(&page->lines);
    array_free(&page->visible);
    array_free(&page->widths);
    free(page);
}

void page_add_line(struct page *page, uint32_t item, uint32_t depth, double weight)
{
    uint32_t index = page->lines.count, parent = index - 1;

    while (parent != NO_LINE && page->lines.items[parent].depth >= depth)
        parent = page->lines.items[parent].parent;
    array_add(&page->lines, {item, depth, parent, index + 1, weight, false});
    page->is_outline |= depth > 0;
}

static void list_visible(struct page *page)
{
    const struct page_line *lines = page->lines.items;

    page->visible.count = 0;
    for (uint32_t i = 0; i < page->lines.count; i = lines[i].is_open ? i + 1 : lines[i].end)
        array_add(&page->visible, i);
    if (page->cursor >= page->visible.count)
        page->cursor = page->visible.count ? page->visible.count - 1 : 0;
}

void page_refresh(struct page *page)
{
    struct page_line *lines = page->lines.items;

    for (size_t i = page->lines.count; i-- > 0;)
        if (lines[i].parent != NO_LINE)
            lines[lines[i].parent].end = MAX(lines[lines[i].parent].end, lines[i].end);
    list_visible(page);
}

void page_open_from_weight(struct page *page, double least_weight)
{
    array_for_each(line, &page->lines)
        line->is_open = line->weight >= least_weight;
    page_refresh(page);
}

const struct page_line *page_selected(const struct page *page)
{
    return page->visible.count ? &page->lines.items[page->visible.items[page->cursor]] : NULL;
}

uint32_t page_function(const struct page *page, const struct page_line *line)
{
    return line && page->kind->function ? page->kind->function(page, line->item) : NO_FUNCTION;
}

void page_select(struct page *page, uint32_t line)
{
    struct page_line *lines = page->lines.items;

    for (uint32_t above = lines[line].parent; above != NO_LINE; above = lines[above].parent)
        lines[above].is_open = true;
    list_visible(page);
    for (page->cursor = 0; page->visible.items[page->cursor] != line;)
        page->cursor++;
}

static uint32_t heaviest_leaf(const struct page *page, uint32_t line)
{
    const struct page_line *lines = page->lines.items;

    while (page_has_children(page, &lines[line])) {
        uint32_t end = lines[line].end;

        for (uint32_t child = ++line; child < end; child = lines[child].end)
            if (lines[child].weight > lines[line].weight)
                line = child;
    }
    return line;
}

static void open_branch(struct page *page, uint32_t line, bool open)
{
    for (uint32_t below = line; below < page->lines.items[line].end; below++)
        page->lines.items[below].is_open = open;
}

static bool fold(struct page *page, int key)
{
    uint32_t index = page->visible.items[page->cursor];
    struct page_line *line = &page->lines.items[index];
    bool has_children = page_has_children(page, line);

    switch (key) {
    case PRESS_ENTER:
    case ' ':
        line->is_open = !line->is_open;
        break;
    case PRESS_RIGHT:
    case 'l':
        index += has_children && line->is_open;
        line->is_open = true;
        break;
    case PRESS_LEFT:
    case 'h':
        if (has_children && line->is_open)
            line->is_open = false;
        else if (line->parent != NO_LINE)
            index = line->parent;
        break;
    case '+':
    case '-':
        open_branch(page, index, key == '+');
        break;
    case 'H':
        index = heaviest_leaf(page, index);
        break;
    default:
        return false;
    }
    page_select(page, index);
    return true;
}

static size_t moved(size_t place, ssize_t distance, size_t count)
{
    return MIN((size_t)MAX((ssize_t)place + distance, 0), count - 1);
}

static ssize_t distance_of(int key, ssize_t height, ssize_t count)
{
    switch (key) {
    case PRESS_UP:
    case 'k':
        return -1;
    case PRESS_DOWN:
    case 'j':
        return 1;
    case PRESS_PAGE_UP:
    case CONTROL('b'):
        return -height;
    case PRESS_PAGE_DOWN:
    case CONTROL('f'):
        return height;
    case PRESS_HOME:
    case 'g':
        return -count;
    case PRESS_END:
    case 'G':
        return count;
    default:
        return 0;
    }
}

bool page_navigate(struct page *page, int key, size_t height)
{
    size_t count = page->visible.count;
    ssize_t distance = distance_of(key, MAX(height, 1), count);

    if (!count)
        return false;
    if (!distance)
        return page->is_outline && fold(page, key);
    page->cursor = moved(page->cursor, distance, count);
    /* Text is scrolled, since there is nothing in it to select. */
    if (labs(distance) > 1 || !page->kind->add_cells)
        page->top = moved(page->top, distance, count);
    return true;
}

bool page_search(struct page *page, const char *text, bool backwards)
{
    size_t count = page->lines.count, line = count ? page->visible.items[page->cursor] : 0;

    for (size_t tried = 0; tried < count; tried++) {
        AUTO_FREE char *name = NULL;

        line = (line + (backwards ? count - 1 : 1)) % count;
        name = page->kind->name(page, page->lines.items[line].item);
        if (strcasestr(name, text)) {
            page_select(page, line);
            return true;
        }
    }
    return false;
}
