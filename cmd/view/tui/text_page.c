/* Pages of text, wrapped to the screen: help, an overview of the trace, a function's details. */
#include "cmd/view/diff/diff_summary.h"
#include "cmd/view/info/trace_info.h"
#include "cmd/view/tui/fit.h"
#include "cmd/view/tui/pages.h"

struct text_page {
    struct page page;
    char *text;
    size_t width;
    texts_t wrapped;
};

static void fit(struct page *page, size_t width)
{
    struct text_page *text = (struct text_page *)page;

    if (width == text->width)
        return;
    text->width = width;
    texts_free(&text->wrapped);
    for (const char *next = text->text; *next; next += *next == '\n') {
        AUTO_FREE char *line = copy_prefix(next, strcspn(next, "\n"));
        AUTO_FREE char *printable = printable_text(line);

        wrap_text(printable, width, &text->wrapped);
        next += strlen(line);
    }
    page->lines.count = 0;
    for (size_t i = 0; i < text->wrapped.count; i++)
        page_add_line(page, i, 0, 0);
    page_refresh(page);
}

static char *line_text(const struct page *page, uint32_t item)
{
    return copy_text(((const struct text_page *)page)->wrapped.items[item]);
}

static void deinit(struct page *page)
{
    struct text_page *text = (struct text_page *)page;

    free(text->text);
    texts_free(&text->wrapped);
}

struct page *text_page(struct subject *subject, char *title, char *content)
{
    static const struct page_kind kind = {"Esc back  Up Down scroll  / search", .name = line_text,
                                          .fit = fit, .deinit = deinit};
    struct text_page *text = page_create(sizeof *text, &kind, subject, title);

    text->text = content;
    text->width = SIZE_MAX;
    return &text->page;
}

struct page *help_page(struct subject *subject)
{
    static const char live_help[] =
        "In top\n"
        "  w            save the last seconds as a trace\n"
        "  Space        pause the table, or go on; it also stands still under another page\n"
        "  O            what the program and the recorder have written\n"
        "  q            quit: leave an attached process, or send SIGTERM to a launched one\n"
        "\n";
    static const char help[] =
        "Pages\n"
        "  t            the call tree\n"
        "  f            the table of functions\n"
        "  T            the table of threads\n"
        "  L            the table of source lines, in a profile\n"
        "  v            an overview: what was recorded, and any warnings\n"
        "  Esc          back to the page before; Backspace too\n"
        "  q            quit\n"
        "\n"
        "The selected function\n"
        "  c            its callers\n"
        "  d            its callees\n"
        "  s            its slowest calls; Enter replays one\n"
        "  x            why its slowest call, or the selected one, was slow\n"
        "  a            its source with the time of each line, in a profile\n"
        "  i            its whole name, and all its numbers\n"
        "  e            open $EDITOR at its source line\n"
        "\n"
        "Moving\n"
        "  Up Down      a line; j and k too\n"
        "  PgUp PgDn    a screen\n"
        "  Home End     the first line, the last; g and G too\n"
        "  /            search the names, in folded branches too\n"
        "  n N          the next match, the one before\n"
        "\n"
        "In a tree or a replay\n"
        "  Enter        open or fold a branch; Space too\n"
        "  Right Left   open it, fold it; go in, go out; l and h too\n"
        "  + -          open or fold all that is below\n"
        "  H            follow the hottest path down\n"
        "  r            in a replay: replay the selected call, in more detail\n"
        "  i            in a replay: the selected line's values, whole\n"
        "\n"
        "In a table\n"
        "  < >          sort by another column; Left and Right too\n"
        "  r            reverse the order\n"
        "  o            choose the columns, or any sort key\n"
        "  Enter        the function's callees, the thread's call tree, or the line's source\n"
        "\n"
        "In a diff, a change is new minus old, for one run\n"
        "  b            show both sides in the table\n"
        "  %            show the table's changes in percent\n"
        "  S X          as s and x, in the old trace\n"
        "\n"
        "Marks\n"
        "  *            self time that is mostly the tracer's, under --no-compensate\n"
        "  ~            self time that is an estimate from samples\n"
        "  -            not known; or no percentage, as those are of the time on the CPU\n"
        "  (sampled)    in a replay: no timed call, but where samples found the thread\n"
        "  (as measured)  single calls keep the tracer's cost, which sums have subtracted\n"
        "  (muted)      seen only until it was muted; later time is in its callers\n"
        "  [12]         the depth of a line that cannot be indented as it should\n";

    return text_page(subject, copy_text("Help"),
                     format_text("%s%s", subject->status ? live_help : "", help));
}

struct page *overview_page(struct subject *subject)
{
    struct printout printout;
    const struct output *output = &printout.output;

    printout_start(&printout);
    array_for_each(warning, subject->warnings) {
        fputs("Warning: ", output->file);
        put_printable(output, *warning);
        fputs("\n\n", output->file);
    }
    if (subject_is_diff(subject))
        print_verdict(output, FORMAT_TEXT, &subject->judgement, true);
    for (int side = subject->first_side; side < SIDES; side++) {
        struct run_set *set = &subject->sets[side];
        struct profile whole = {0};

        /* A side of a diff keeps no rows for its threads. */
        if (subject_is_diff(subject)) {
            profile_add(&whole, subject->sides[side].trace, EVERY_RUN, &set->catalog, set->indexes);
            fputs(side == OLD ? "\nOld\n" : "\nNew\n", output->file);
        }
        print_trace_info(output, FORMAT_TEXT, subject->sides[side].trace,
                         subject_is_diff(subject) ? &whole : &set->sum, false);
        profile_deinit(&whole);
    }
    return text_page(subject, copy_text("Overview"), printout_finish(&printout));
}

static void print_fact(const struct output *output, const char *what, const char *text)
{
    if (!*text)
        return;
    fprintf(output->file, "%-8s", what);
    put_printable(output, text);
    putc('\n', output->file);
}

static void print_numbers(const struct output *output, const struct subject *subject, uint32_t pair)
{
    struct metric_set *set = metric_set_create(&function_metrics, &subject->sets[NEW].sum);
    struct table table = {.output = output};

    table_add_column(&table, "Column", NULL, VALUE_TEXT, 0);
    if (subject_is_diff(subject))
        table_add_column(&table, "Old", NULL, VALUE_COUNT, 0);
    table_add_column(&table, subject_is_diff(subject) ? "New" : "Value", NULL, VALUE_COUNT, 0);
    for (const struct metric *column = set->metrics; column->key; column++) {
        if (column->text)
            continue;
        table_add_text(&table, column->key);
        for (int side = subject->first_side; side < SIDES; side++) {
            struct profile_row row = subject_row(subject, pair, side);

            if (row.function)
                metric_add_cell(&table, column, &row);
            else
                table_add_blank(&table, "-");
        }
    }
    table_finish(&table);
    metric_set_destroy(set);
}

struct page *details_page(struct subject *subject, uint32_t pair)
{
    const struct function *function = subject_function(subject, pair);
    AUTO_FREE char *source = function_source(function);
    struct function copy = *function, *full = &copy;
    struct printout printout;

    full->name = full->label = NULL;
    name_functions(&full, 1, NAME_FULL);
    printout_start(&printout);
    print_fact(&printout.output, "Name", full->name);
    print_fact(&printout.output, "Symbol",
               same_text(full->name, function->symbol) ? "" : function->symbol);
    print_fact(&printout.output, "Module", function->module_path);
    print_fact(&printout.output, "Source", source);
    print_fact(&printout.output, "Note", subject_is_muted(subject, pair) ? MUTED_NOTE : "");
    print_fact(&printout.output, "Note",
               subject_lacks_durations(subject, pair) && subject_is_estimated(subject, pair)
                   ? "Its times are estimates from samples"
               : subject_is_estimated(subject, pair) ? "Its self time is an estimate from samples"
                                                     : "");
    putc('\n', printout.output.file);
    print_numbers(&printout.output, subject, pair);
    free(full->name);
    free(full->label);
    return text_page(subject, format_text("Details of %s", function->label),
                     printout_finish(&printout));
}
