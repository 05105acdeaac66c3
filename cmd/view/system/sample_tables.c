/* The samples of the whole trace, of each CPU or of each thread. */
#include <inttypes.h>

#include "cmd/view/system/tables.h"
#include "cmd/view/text/event_words.h"
#include "utils/base/units.h"

enum { SHOWN_FUNCTIONS = 20, SHOWN_STACKS = 10 };

enum { CPU, TID, THREAD, KIND, SAMPLES, SHARE, DENSITY, SIZE, MODULE, NAME };

#define SAMPLE_COLUMNS(last_title, last_key)                                                       \
    {                                                                                              \
        {NULL, "cpu", VALUE_ID, false}, {NULL, "tid", VALUE_ID, false},                            \
            {NULL, "thread", VALUE_TEXT, false}, {NULL, "kind", VALUE_TEXT, false},                \
            {"Samples", "samples", VALUE_COUNT, false}, {"%", "samples", VALUE_PERCENT, false},    \
            {"Per KiB", "per-kib", VALUE_COUNT, false}, {"Size", "size", VALUE_COUNT, false},      \
            {"Module", "module", VALUE_TEXT, false}, {last_title, last_key, VALUE_TEXT, false},    \
    }
static const struct sheet_column function_columns[] = SAMPLE_COLUMNS("Function", "name");
static const struct sheet_column stack_columns[] = SAMPLE_COLUMNS("Stack", "frames");

static const char *const place_names[SAMPLE_PLACES] = {"user", "kernel", "idle"};

struct showing {
    const struct system_view *view;
    const struct system_summary *summary;
    const struct sample_group *group;
    const struct kernel_thread *thread; /* if that is what the group is */
};

static bool has_place(const struct showing *showing, enum sample_place place)
{
    return place == SAMPLE_USER ||
           showing->summary->recorded &
               (place == SAMPLE_KERNEL ? HAS_KERNEL_SAMPLES : HAS_ALL_TASKS);
}

static struct sheet_cell *add_row(const struct showing *showing, struct sheet *sheet,
                                  const char *kind, uint64_t samples)
{
    struct sheet_cell *row = sheet_add_row(sheet);

    row[CPU] = number_cell(showing->group->key);
    if (showing->thread) {
        row[TID] = number_cell(showing->thread->tid);
        row[THREAD] = text_cell(copy_text(showing->thread->name));
    }
    row[KIND] = text_cell(copy_text(kind));
    row[SAMPLES] = number_cell(samples);
    row[SHARE] = ratio_cell(100.0L * samples, showing->group->samples);
    return row;
}

static size_t most_rows(const struct system_view *view, size_t in_text)
{
    return view->most_rows || view->format != FORMAT_TEXT ? view->most_rows : in_text;
}

static struct sheet function_sheet(const struct showing *showing)
{
    const struct system_view *view = showing->view;
    struct sheet sheet = SHEET_OF(function_columns);

    sheet_support(&sheet, CPU, KIND, false);
    sheet_support(&sheet, DENSITY, SIZE, view->weighs_by_size || view->document);
    array_for_each(count, &showing->group->functions.all) {
        const struct kernel_symbol *symbol = (*count)->frames[0];
        struct sheet_cell *row = add_row(showing, &sheet, "function", (*count)->samples);

        row[DENSITY] = ratio_cell(1024.0L * (*count)->samples, symbol->size);
        if (symbol->size)
            row[SIZE] = number_cell(symbol->size);
        row[MODULE] = text_cell(copy_text(basename(symbol->module)));
        row[NAME] = text_cell(styled_symbol_text(symbol, view->names));
    }
    sheet_rank(&sheet, view->weighs_by_size ? DENSITY : SAMPLES, most_rows(view, SHOWN_FUNCTIONS));
    return sheet;
}

/* People read from the innermost frame, and flame graph tools from the outermost. */
static struct sheet_cell stack_cell(const struct showing *showing, const struct stack_count *stack)
{
    bool is_text = showing->view->format == FORMAT_TEXT;
    const char *separator = is_text ? " < " : ";";
    json_t *list = showing->view->document ? allocated(json_array()) : NULL;
    bytes_t text = {0};

    for (size_t i = 0; i < stack->size; i++) {
        AUTO_FREE char *name = styled_symbol_text(stack->frames[is_text ? i : stack->size - 1 - i],
                                                  showing->view->names);

        bytes_put(&text, separator, i ? strlen(separator) : 0);
        bytes_put_text(&text, name);
        if (list)
            json_add_text(list, name);
    }
    *array_push(&text) = '\0';
    return (struct sheet_cell){.text = (char *)text.items, .json = list};
}

static struct sheet stack_sheet(const struct showing *showing)
{
    struct sheet sheet = SHEET_OF(stack_columns);

    sheet_support(&sheet, CPU, KIND, false);
    sheet_support(&sheet, DENSITY, MODULE, false);
    array_for_each(count, &showing->group->stacks.all)
        add_row(showing, &sheet, "stack", (*count)->samples)[NAME] = stack_cell(showing, *count);
    sheet_rank(&sheet, SAMPLES, most_rows(showing->view, SHOWN_STACKS));
    return sheet;
}

static void print_group(const struct showing *showing, struct sheet *functions,
                        struct sheet *stacks)
{
    const struct output *output = showing->view->output;
    const struct sample_group *group = showing->group;

    if (showing->thread) {
        fprintf(output->file, "Thread %" PRIu32 " (", showing->thread->tid);
        put_printable(output, showing->thread->name);
        fputs("): ", output->file);
    } else if (showing->summary->request.per == PER_CPU) {
        fprintf(output->file, "CPU %" PRIu32 ": ", group->key);
    }
    fprintf(output->file, "%s sample%s", count_text(group->samples).text, plural(group->samples));
    for (int place = 0; place < SAMPLE_PLACES && group->samples; place++)
        if (has_place(showing, place) && has_place(showing, SAMPLE_KERNEL))
            fprintf(output->file, ", %.1f%% %s", 100.0 * group->places[place] / group->samples,
                    place_names[place]);
    fputs(has_place(showing, SAMPLE_KERNEL) ? "\n\n" : ", " USER_CODE_ONLY "\n\n", output->file);
    sheet_print(functions, output, FORMAT_TEXT);
    putc('\n', output->file);
    sheet_print(stacks, output, FORMAT_TEXT);
}

static void add_group_to_json(const struct showing *showing, json_t *list, struct sheet *functions,
                              struct sheet *stacks)
{
    json_t *object = list ? json_add_object(list) : showing->view->document;

    if (showing->thread) {
        json_set_count(object, "pid", showing->thread->pid);
        json_set_count(object, "tid", showing->thread->tid);
        json_set_text(object, "name", showing->thread->name);
    } else if (list) {
        json_set_count(object, "cpu", showing->group->key);
    }
    json_set_count(object, "samples", showing->group->samples);
    for (int place = 0; place < SAMPLE_PLACES; place++)
        if (has_place(showing, place))
            json_set_count(object, place_names[place], showing->group->places[place]);
    sheet_add_to_json(functions, object, "functions");
    sheet_add_to_json(stacks, object, "stacks");
}

static void move_rows(struct sheet *to, struct sheet *from)
{
    array_for_each(cell, &from->cells)
        array_add(&to->cells, *cell);
    array_free(&from->cells);
}

static void add_group_to_csv(const struct showing *showing, struct sheet *all,
                             struct sheet *functions, struct sheet *stacks)
{
    for (int place = 0; place < SAMPLE_PLACES; place++)
        if (has_place(showing, place))
            add_row(showing, all, "place", showing->group->places[place])[NAME] =
                text_cell(copy_text(place_names[place]));
    move_rows(all, functions);
    move_rows(all, stacks);
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE((*(struct sample_group *const *)a)->key,
                   (*(struct sample_group *const *)b)->key);
}

static int compare_sizes(const void *a, const void *b)
{
    int order = COMPARE((*(struct sample_group *const *)b)->samples,
                        (*(struct sample_group *const *)a)->samples);

    return order ? order : compare_keys(a, b);
}

void show_samples(const struct system_view *view, const struct system_summary *summary)
{
    enum grouping per = summary->request.per;
    json_t *list = view->document && per != PER_TRACE
                       ? json_add_list(view->document, per == PER_CPU ? "cpus" : "threads")
                       : NULL;
    struct sheet all = SHEET_OF(function_columns);

    sheet_support(&all, CPU, CPU, per == PER_CPU);
    sheet_support(&all, TID, THREAD, per == PER_THREAD);
    array_sort(&summary->samples.groups, per == PER_CPU ? compare_keys : compare_sizes);
    array_for_each(group, &summary->samples.groups) {
        struct showing showing = {view, summary, *group,
                                  per == PER_THREAD ? &summary->threads.items[(*group)->key].thread
                                                    : NULL};
        struct sheet functions = function_sheet(&showing), stacks = stack_sheet(&showing);

        if (view->format == FORMAT_TEXT) {
            fputs(group == summary->samples.groups.items ? "" : "\n", view->output->file);
            print_group(&showing, &functions, &stacks);
        } else if (view->document) {
            add_group_to_json(&showing, list, &functions, &stacks);
        } else {
            add_group_to_csv(&showing, &all, &functions, &stacks);
        }
    }
    if (view->format == FORMAT_CSV)
        sheet_print(&all, view->output, FORMAT_CSV);
}
