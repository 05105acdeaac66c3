/*
 * The samples of the whole trace, of each CPU or of each thread. A group has three tables, of
 * places, functions and stacks. They have the same columns, since CSV joins them all into one.
 */
#include <inttypes.h>

#include "cmd/view/system/system_tables.h"
#include "cmd/view/text/event_words.h"
#include "utils/base/units.h"

enum { SHOWN_FUNCTIONS = 20, SHOWN_STACKS = 10 };

enum sample_table { OF_PLACES, OF_FUNCTIONS, OF_STACKS };

static const char *const place_names[SAMPLE_PLACES] = {"user", "kernel", "idle"};

struct showing {
    const struct system_view *view;
    const struct system_summary *summary;
    struct result result; /* its document is the group's own object */
    const struct sample_group *group;
    const struct kernel_thread *thread; /* if that is what the group is */
};

static bool has_place(const struct showing *showing, enum sample_place place)
{
    return place == SAMPLE_USER ||
           showing->summary->recorded &
               (place == SAMPLE_KERNEL ? HAS_KERNEL_SAMPLES : HAS_ALL_TASKS);
}

static struct table start_table(const struct showing *showing, enum sample_table which)
{
    const struct system_view *view = showing->view;
    enum grouping per = showing->summary->request.per;
    bool of_stacks = which == OF_STACKS, by_density = which == OF_FUNCTIONS && view->weighs_by_size;
    unsigned of_code = of_stacks ? NO_TEXT | NO_JSON : 0, if_weighed = by_density ? 0 : NO_TEXT;
    struct table table = table_start(&showing->result, of_stacks ? "stacks" : "functions");

    table.continues = showing->group;
    table.most_rows = view->most_rows || table.format != FORMAT_TEXT ? view->most_rows
                      : of_stacks                                    ? SHOWN_STACKS
                                                                     : SHOWN_FUNCTIONS;
    table_add_column(&table, NULL, "cpu", VALUE_ID, NO_JSON | only_if(per == PER_CPU));
    table_add_column(&table, NULL, "tid", VALUE_ID, NO_JSON | only_if(per == PER_THREAD));
    table_add_column(&table, NULL, "thread", VALUE_TEXT, NO_JSON | only_if(per == PER_THREAD));
    table_add_column(&table, NULL, "kind", VALUE_TEXT, NO_JSON);
    table_add_column(&table, "Samples", "samples", VALUE_COUNT,
                     which == OF_PLACES || by_density ? 0 : SORT_KEY);
    table_add_column(&table, "%", "samples", VALUE_PERCENT, 0);
    table_add_column(&table, "Per KiB", "per-kib", VALUE_COUNT,
                     of_code | (by_density ? SORT_KEY : NO_TEXT));
    table_add_column(&table, "Size", "size", VALUE_COUNT, of_code | if_weighed);
    table_add_column(&table, "Module", "module", VALUE_TEXT, of_code);
    if (of_stacks)
        table_add_json_column(&table, "frames");
    table_add_column(&table, of_stacks ? "Stack" : "Function", "name", VALUE_TEXT,
                     of_stacks ? NO_JSON : 0);
    return table;
}

/* All the cells before the name. Only a function has a symbol. */
static void start_row(struct table *table, const struct showing *showing, const char *kind,
                      uint64_t samples, const struct kernel_symbol *symbol)
{
    uint64_t size = symbol ? symbol->size : 0;

    table_add_number(table, showing->group->key);
    table_add_number(table, showing->thread ? showing->thread->tid : 0);
    table_add_text(table, showing->thread ? showing->thread->name : "");
    table_add_words(table, kind);
    table_add_number(table, samples);
    table_add_ratio(table, 100.0L * samples, showing->group->samples);
    table_add_ratio(table, 1024.0L * samples, size);
    table_add_known(table, size, size, CELL_BLANK);
    table_add_text(table, symbol ? basename(symbol->module) : "");
}

static void show_functions(const struct showing *showing)
{
    struct table table = start_table(showing, OF_FUNCTIONS);

    array_for_each(count, &showing->group->functions.all) {
        AUTO_FREE char *name = styled_symbol_text((*count)->frames[0], showing->view->names);

        start_row(&table, showing, "function", (*count)->samples, (*count)->frames[0]);
        table_add_text(&table, name);
    }
    table_finish(&table);
}

/* People read from the innermost frame, and flame graph tools from the outermost. */
static void add_frames(struct table *table, const struct stack_count *stack, enum name_style names)
{
    bool is_text = table->format == FORMAT_TEXT;
    json_t *list = table_add_json(table, json_array);
    bytes_t text = {0};

    for (size_t i = 0; i < stack->size; i++) {
        AUTO_FREE char *name =
            styled_symbol_text(stack->frames[is_text ? i : stack->size - 1 - i], names);

        bytes_put_text(&text, !i ? "" : is_text ? " < " : ";");
        bytes_put_text(&text, name);
        if (list)
            json_add_text(list, name);
    }
    table_add_cell(table, &(struct cell){CELL_TEXT, .text = bytes_as_text(&text)});
}

static void show_stacks(const struct showing *showing)
{
    struct table table = start_table(showing, OF_STACKS);

    array_for_each(count, &showing->group->stacks.all) {
        start_row(&table, showing, "stack", (*count)->samples, NULL);
        add_frames(&table, *count, showing->view->names);
    }
    table_finish(&table);
}

/* The places are a sentence in text, rows in CSV, and keys in JSON. */
static void print_places(const struct showing *showing)
{
    const struct output *output = showing->result.output;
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
}

static void add_place_rows(const struct showing *showing)
{
    struct table table = start_table(showing, OF_PLACES);

    for (int place = 0; place < SAMPLE_PLACES && showing->group; place++) {
        if (has_place(showing, place)) {
            start_row(&table, showing, "place", showing->group->places[place], NULL);
            table_add_words(&table, place_names[place]);
        }
    }
    table_finish(&table);
}

static void set_place_keys(const struct showing *showing)
{
    json_t *object = showing->result.document;

    if (showing->thread) {
        json_set_count(object, "pid", showing->thread->pid);
        json_set_count(object, "tid", showing->thread->tid);
        json_set_text(object, "name", showing->thread->name);
    } else if (showing->summary->request.per == PER_CPU) {
        json_set_count(object, "cpu", showing->group->key);
    }
    json_set_count(object, "samples", showing->group->samples);
    for (int place = 0; place < SAMPLE_PLACES; place++)
        if (has_place(showing, place))
            json_set_count(object, place_names[place], showing->group->places[place]);
}

/* CPUs are in the order of their numbers, and threads in that of their samples. */
static int compare_groups(const void *left, const void *right, void *per)
{
    const struct sample_group *a = *(void *const *)left, *b = *(void *const *)right;

    return (*(enum grouping *)per == PER_CPU ? 0 : COMPARE(b->samples, a->samples))
               ?: COMPARE(a->key, b->key);
}

void show_samples(const struct system_view *view, const struct system_summary *summary)
{
    struct showing showing = {view, summary, .result = view->result};
    enum grouping per = summary->request.per;
    enum format format = view->result.format;
    struct sample_group **groups = summary->samples.groups.items;
    size_t count = rb_order(groups, summary->samples.groups.count, sizeof *groups, SIZE_MAX,
                            compare_groups, &per);
    json_t *list = format == FORMAT_JSON && per != PER_TRACE
                       ? json_add_list(view->result.document, per == PER_CPU ? "cpus" : "threads")
                       : NULL;

    /* Without a group, this is only the headings. */
    if (format == FORMAT_CSV)
        add_place_rows(&showing);
    for (size_t i = 0; i < count; i++) {
        showing.group = groups[i];
        showing.thread = per == PER_THREAD ? &summary->threads.items[groups[i]->key].thread : NULL;
        showing.result.document = list ? json_add_object(list) : view->result.document;
        fputs(format == FORMAT_TEXT && i ? "\n" : "", view->result.output->file);
        (format == FORMAT_TEXT  ? print_places
         : format == FORMAT_CSV ? add_place_rows
                                : set_place_keys)(&showing);
        show_functions(&showing);
        fputs(format == FORMAT_TEXT ? "\n" : "", view->result.output->file);
        show_stacks(&showing);
    }
}
