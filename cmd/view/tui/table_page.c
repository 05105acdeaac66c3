/* The table of functions, threads, lines or a diff, and the page that picks its columns. */
#include "cmd/view/diff/diff_summary.h"
#include "cmd/view/diff/diff_table.h"
#include "cmd/view/report/report_table.h"
#include "cmd/view/tui/pages.h"
#include "cmd/view/tui/screen.h"

struct table_page {
    struct page page;
    struct column_choice choice;
    const struct line_times *lines; /* null unless it is their table */
    bool is_diff;
    struct diff_policy policy;
    bool by_verdict;
    bool reversed;
    /* One of the two is in use. */
    profile_rows_t rows;
    diff_rows_t changes;
};

struct picker_page {
    struct page page;
    struct table_page *table;
};

static const struct table_page *table_of(const struct page *page)
{
    return (const struct table_page *)page;
}

static const struct metric *name_column(const struct table_page *table)
{
    return column_choice_name(&table->choice);
}

static const struct profile_row *row_of(const struct table_page *table, uint32_t item,
                                        enum side *side)
{
    *side = table->is_diff && !table->changes.items[item].sides[NEW].function ? OLD : NEW;
    return table->is_diff ? &table->changes.items[item].sides[*side] : &table->rows.items[item];
}

static bool shows_verdicts(const struct table_page *table)
{
    return table->is_diff && table->page.subject->judgement.has_enough_runs;
}

static void add_headings(struct page *page, struct table *cells)
{
    const struct table_page *table = table_of(page);

    page->key_column = SIZE_MAX;
    if (shows_verdicts(table))
        table_add_column(cells, "Verdict", NULL, VALUE_TEXT, 0);
    array_for_each(column, &table->choice.shown) {
        if (*column == name_column(table))
            continue;
        if (table->is_diff)
            diff_add_columns(cells, *column, &table->policy);
        else
            metric_add_column(cells, *column, 0);
        if (*column == table->choice.sort_keys.items[0])
            page->key_column = cells->columns.count - 1;
    }
    page->key_column = MIN(page->key_column, cells->columns.count);
}

static void add_cells(const struct page *page, uint32_t item, struct table *cells)
{
    const struct table_page *table = table_of(page);

    if (shows_verdicts(table))
        table_add_words(cells, verdict_name(table->changes.items[item].verdict->self.verdict));
    array_for_each(column, &table->choice.shown) {
        if (*column == name_column(table))
            continue;
        if (table->is_diff)
            diff_add_cells(cells, *column, &table->changes.items[item], &table->policy);
        else
            metric_add_cell(cells, *column, &table->rows.items[item]);
    }
}

static uint32_t function_of(const struct page *page, uint32_t item)
{
    enum side side;
    const struct profile_row *row = row_of(table_of(page), item, &side);

    return page->subject->sides[side].pair_of[row->function->index];
}

static char *name_of(const struct page *page, uint32_t item)
{
    const struct table_page *table = table_of(page);
    const struct profile_row *sides = table->is_diff ? table->changes.items[item].sides : NULL;

    return format_text("%s%s", subject_function(page->subject, function_of(page, item))->label,
                       !sides                 ? ""
                       : !sides[NEW].function ? " (only in old)"
                       : !sides[OLD].function ? " (only in new)"
                                              : "");
}

static void list_rows(struct table_page *table)
{
    struct page *page = &table->page;
    const struct run_set *set = &page->subject->sets[NEW];
    size_t count;

    array_free(&table->rows);
    array_free(&table->changes);
    if (table->is_diff)
        table->changes = diff_rows(&page->subject->judgement, &table->choice.sort_keys,
                                   &table->policy, table->by_verdict, SIZE_MAX);
    else
        table->rows =
            report_rows(&table->choice, table->lines ? &table->lines->catalog : &set->catalog,
                        table->lines ? &table->lines->profile : &set->sum, SIZE_MAX);
    count = table->rows.count + table->changes.count;
    page->lines.count = 0;
    for (size_t i = 0; i < count; i++)
        page_add_line(page, table->reversed ? count - 1 - i : i, 0, 0);
    page_refresh(page);
    free(page->title);
    page->title =
        format_text("%s by %s%s%s",
                    table->choice.set->of_threads ? "Threads"
                    : table->lines                ? "Lines"
                    : table->is_diff              ? "Changes"
                                                  : "Functions",
                    table->by_verdict ? "verdict and " : "", table->choice.sort_keys.items[0]->key,
                    table->reversed ? ", reversed" : "");
}

static void sort_rows(struct table_page *table)
{
    table->page.widths.count = table->page.cursor = 0;
    list_rows(table);
}

char *table_page_selection(const struct page *page)
{
    return page->cursor ? name_of(page, page_selected(page)->item) : NULL;
}

void table_page_renew(struct page *page, const char *selection)
{
    struct table_page *table = (struct table_page *)page;

    list_rows(table);
    for (uint32_t line = 0; selection && line < page->lines.count; line++)
        if (same_text(table->rows.items[page->lines.items[line].item].function->label, selection))
            page_select(page, line);
}

static size_t place_of(const metrics_t *columns, const struct metric *column)
{
    size_t place = 0;

    while (place < columns->count && columns->items[place] != column)
        place++;
    return place;
}

static bool is_shown(const struct table_page *table, const struct metric *column)
{
    return place_of(&table->choice.shown, column) < table->choice.shown.count;
}

static void sort_by(struct table_page *table, const struct metric *column)
{
    column_choice_sort_by(&table->choice, column);
    table->by_verdict = table->reversed = false;
    sort_rows(table);
}

static const struct metric *picked_column(const struct page *page, uint32_t item)
{
    return &((const struct picker_page *)page)->table->choice.set->metrics[item];
}

static void add_picker_headings(struct page *page, struct table *cells)
{
    (void)page;
    table_add_column(cells, "Shown", NULL, VALUE_TEXT, 0);
}

static void add_picker_cells(const struct page *page, uint32_t item, struct table *cells)
{
    const struct table_page *table = ((const struct picker_page *)page)->table;

    table_add_words(cells, is_shown(table, picked_column(page, item)) ? "[x]" : "[ ]");
}

static char *picker_name(const struct page *page, uint32_t item)
{
    return copy_text(picked_column(page, item)->key);
}

static struct reaction react_in_picker(struct page *page, int key)
{
    struct table_page *table = ((struct picker_page *)page)->table;
    const struct metric *column = picked_column(page, page_selected(page)->item);

    if (key == PRESS_ENTER) {
        sort_by(table, column);
    } else if (key == ' ') {
        column_choice_show(&table->choice, column, !is_shown(table, column));
        table->page.widths.count = 0;
    }
    return (struct reaction){.is_handled = key == ' ', .closes = key == PRESS_ENTER || key == 'o'};
}

static struct page *picker_page(struct table_page *table)
{
    static const struct page_kind kind = {"Enter sort by it  Space show or hide  Esc back",
                                          add_picker_headings, add_picker_cells, picker_name,
                                          .react = react_in_picker};
    const struct metric *columns = table->choice.set->metrics;
    struct picker_page *picker =
        page_create(sizeof *picker, &kind, table->page.subject, copy_text("Columns"));

    picker->table = table;
    picker->page.name_heading = "Column";
    picker->page.key_column = SIZE_MAX;
    for (uint32_t i = 0; columns[i].key; i++)
        page_add_line(&picker->page, i, 0, 0);
    page_select(&picker->page, table->choice.sort_keys.items[0] - columns);
    return &picker->page;
}

static struct page *selected_tree(const struct table_page *table)
{
    const struct page *page = &table->page;
    enum side side;
    const struct profile_row *row = row_of(table, page_selected(page)->item, &side);

    if (row->thread)
        return thread_tree_page(page->subject, row->thread - row->profile->threads.items);
    return relatives_page(page->subject, page_function(page, page_selected(page)), CALLEES);
}

static const struct function *line_of(const struct page *page, uint32_t item)
{
    return table_of(page)->rows.items[item].function;
}

static char *line_name(const struct page *page, uint32_t item)
{
    return copy_text(line_of(page, item)->label);
}

static bool is_estimated_line(const struct page *page, uint32_t item)
{
    return line_of(page, item)->sample_ns;
}

static struct reaction act_on_line(const struct table_page *table, int key)
{
    const struct function *line = line_of(&table->page, page_selected(&table->page)->item);
    struct error error;

    if (key != 'e')
        return open_source(table->page.subject, line);
    if (!edit_function(line, &error))
        return (struct reaction){.message = copy_text(error.text)};
    return (struct reaction){.is_handled = true};
}

static struct reaction react(struct page *page, int key)
{
    struct table_page *table = (struct table_page *)page;
    const metrics_t *shown = &table->choice.shown;
    size_t place = place_of(shown, table->choice.sort_keys.items[0]);

    if (key == 'o')
        return (struct reaction){.opens = picker_page(table)};
    if (table->lines && page_selected(page) && (key == PRESS_ENTER || key == 'a' || key == 'e'))
        return act_on_line(table, key);
    if (key == PRESS_ENTER && page_selected(page))
        return (struct reaction){.opens = selected_tree(table)};
    if (key == PRESS_RIGHT || key == 'l' || key == '>') {
        sort_by(table, shown->items[(place + 1) % shown->count]);
    } else if (key == PRESS_LEFT || key == 'h' || key == '<') {
        sort_by(table, shown->items[(place + shown->count - 1) % shown->count]);
    } else if (key == 'r' || (table->is_diff && (key == '%' || key == 'b'))) {
        table->reversed ^= key == 'r';
        table->policy.percent ^= key == '%';
        table->policy.full ^= key == 'b';
        sort_rows(table);
    } else {
        return (struct reaction){0};
    }
    return (struct reaction){.is_handled = true};
}

static void deinit(struct page *page)
{
    struct table_page *table = (struct table_page *)page;

    column_choice_deinit(&table->choice);
    array_free(&table->rows);
    array_free(&table->changes);
}

/* Null if the request names a column that there is not. */
static struct page *fill_table(struct table_page *table, const struct metric_set *set,
                               struct table_request request, struct error *error)
{
    struct subject *subject = table->page.subject;
    char *self = "self";

    request.is_diff = table->is_diff = subject_is_diff(subject) && !set->of_threads;
    request.profile = table->lines ? &table->lines->profile : &subject->sets[NEW].sum;
    table->by_verdict = shows_verdicts(table) && !request.sort_keys.count;
    /* The call tree has the totals already. */
    if (!request.sort_keys.count && !set->rates)
        request.sort_keys = (texts_t){&self, 1, 1};
    if (!column_choice_init(&table->choice, set, &request, error)) {
        page_destroy(&table->page);
        return NULL;
    }
    table->page.name_heading = name_column(table)->title;
    if (table->is_diff) {
        table->page.note = verdict_text(&subject->judgement, false);
        *strchrnul(table->page.note, '\n') = '\0';
    }
    sort_rows(table);
    return &table->page;
}

struct page *table_page(struct subject *subject, const struct metric_set *set,
                        const struct table_request *request, struct error *error)
{
    static const struct page_kind kind = {
        "Enter open  < > sort  o columns  t tree  c callers  d callees  s slowest  / search  e "
        "edit",
        add_headings,
        add_cells,
        name_of,
        .function = function_of,
        .react = react,
        .deinit = deinit,
    };
    static struct page_kind live_kind;

    live_kind = kind;
    live_kind.hints = "< > sort  / search  c callers  w save  Space pause  s slowest  o columns";
    return fill_table(
        page_create(sizeof(struct table_page), set->rates ? &live_kind : &kind, subject, NULL), set,
        *request, error);
}

struct reaction open_lines(struct subject *subject)
{
    static const struct page_kind kind = {
        "Enter source  Esc back  < > sort  o columns  / search  e edit",
        add_headings,
        add_cells,
        line_name,
        .is_estimate = is_estimated_line,
        .react = react,
        .deinit = deinit,
    };
    struct error error;
    const struct line_times *lines = subject_lines(subject, &error);
    struct table_page *table;
    char *fields[] = {"total", "self", "self-percent", "self-error"};

    if (!lines)
        return (struct reaction){.message = copy_text(error.text)};
    table = page_create(sizeof *table, &kind, subject, NULL);
    table->lines = lines;
    return (struct reaction){
        .opens = fill_table(
            table, &function_metrics,
            (struct table_request){.fields = {fields, COUNT_OF(fields), COUNT_OF(fields)}},
            &error)};
}
