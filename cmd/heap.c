#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/view/heap/heap_table.h"
#include "cmd/view/text/notes.h"

enum { KEY_BY = FIRST_LONG_KEY, KEY_LINES };

/* In the order of enum heap_grouping. */
static const char *const groupings[] = {"function", "line", "path", NULL};

struct heap_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
    enum heap_grouping grouping;
    ARRAY(enum heap_measure) sort_keys;
    size_t most_rows;
};

static void add_sort_keys(const struct parser *parser, struct heap_command *command,
                          const char *list)
{
    texts_t items = {0};
    struct error error;

    split_list(list, &items);
    if (!items.count)
        array_add(&items, copy_text(list));
    array_for_each(item, &items)
        if (!choose_heap_weight("-s", *item, array_push(&command->sort_keys), &error))
            usage_error(parser, "%s", error.text);
    texts_free(&items);
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct heap_command *command = input;

    if (key == 'n')
        command->most_rows = option_positive_count(parser, "-n", value);
    else if (key == 's')
        add_sort_keys(parser, command, value);
    else if (key == KEY_LINES)
        command->grouping = HEAP_BY_LINE;
    else
        command->grouping = option_choice(parser, "--by", value, groupings);
}

static bool read_traces(struct heap_command *command, struct heap_profile *profile,
                        struct health *health)
{
    array_for_each(path, &command->traces.paths) {
        struct trace trace;

        if (!input_open_events(&trace, *path, &command->traces, BLOCK_HEAP))
            return false;
        heap_profile_add(profile, &trace, &command->traces.filters);
        health_add(health, &trace);
        trace_close(&trace);
    }
    return check_filters(&command->traces);
}

/* A program's own xmalloc would be the whole answer. */
static void add_wrapper_note(texts_t *notes, const struct heap_profile *profile,
                             const heap_rows_t *rows)
{
    array_for_each(row, rows) {
        uint32_t function = row->path->frame.function, caller = UINT32_MAX;

        if (row->sums.of[HEAP_ALLOCATIONS] <= profile->total.of[HEAP_ALLOCATIONS] / 2)
            continue;
        for (size_t index = 0; index < profile->paths.count; index++) {
            const struct path_node *node = profile->tree.nodes.items[index];
            uint32_t other = profile->tree.nodes.items[node->parent]->frame.function;

            if (node->frame.function != function || node->length < 2)
                continue;
            if (caller != UINT32_MAX && other != caller) {
                AUTO_FREE char *name = shell_words(
                    (char *[]){profile->catalog.functions.items[function]->label, NULL});

                texts_add(notes,
                          "most allocations are in one function; -H %s gives them to its "
                          "callers",
                          name);
                return;
            }
            caller = other;
        }
    }
}

static int show(const struct heap_command *command, struct heap_profile *profile,
                const struct health *health)
{
    heap_rows_t rows = heap_rows(profile, command->grouping, command->sort_keys.items);
    texts_t notes = {0};
    struct output output;
    struct result result;
    int status;

    name_functions(profile->catalog.functions.items, profile->catalog.functions.count,
                   command->view.names);
    add_heap_notes(&notes, profile);
    if (profile->library_allocations > profile->total.of[HEAP_ALLOCATIONS] / 2 &&
        isatty(STDOUT_FILENO))
        texts_add(&notes,
                  "most allocations are in the system's libraries; --libraries shows where");
    else if (command->grouping == HEAP_BY_FUNCTION && isatty(STDOUT_FILENO))
        add_wrapper_note(&notes, profile, &rows);
    rows.count = MIN(rows.count, command->most_rows);
    output_open(&output, &command->view.output);
    result = result_start(&output, command->format, health_summary(health));
    print_heap_totals(&result, profile);
    print_heap_rows(&result, profile, command->grouping, &rows);
    result_finish(&result);
    status = output_close(&output);
    if (!command->view.quiet && !output.reader_left)
        say_notes(&notes);
    texts_free(&notes);
    array_free(&rows);
    return status;
}

static int run(struct parser *parser)
{
    struct heap_command command = {.most_rows = SIZE_MAX};
    struct heap_profile profile;
    struct health health = {0};
    int status = EXIT_UNUSABLE;

    parse_options(parser, &command);
    array_add(&command.sort_keys, HEAP_WEIGHTS);
    heap_profile_init(&profile);
    if (read_traces(&command, &profile, &health))
        status = show(&command, &profile, &health);
    warn_all(&health.warnings);
    heap_profile_deinit(&profile);
    array_free(&command.sort_keys);
    trace_choice_deinit(&command.traces);
    return status;
}

static const struct option_row rows[] = {
    {"by", KEY_BY, "WHAT", .choices = groupings,
     .help = "A row for each function (default), line or path"},
    {"lines", KEY_LINES, .flags = IS_RARE, .help = "The same as --by=line"},
    {"sort", 's', "KEY,...", TAKES_LIST, .choices = heap_weight_names,
     .help = "Sort by bytes (default), allocations, peak, leaked or short-lived"},
    {"rows", 'n', "N", .help = "Show only the first N rows"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .parts = PARTS({FORMAT_OPTION(format_names, "text (default), csv or json"),
                    .offset = offsetof(struct heap_command, format)},
                   {&trace_options, .offset = offsetof(struct heap_command, traces)},
                   {&path_options, .offset = offsetof(struct heap_command, traces)},
                   {&view_options, .offset = offsetof(struct heap_command, view)}),
};

const struct command heap_command = {
    .name = "heap",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE...]",
    .summary = "who allocates, and what leaks",
    .description = "Adds up the allocations of a trace that was recorded with --heap. An "
                   "allocation belongs to the program's function that asked for it, even by way "
                   "of strdup or a container.",
    .details = "Leaked bytes were not freed when their process ended. What the C, C++ and Rust "
               "libraries keep for their own use is counted apart. An allocation is short-lived "
               "if its thread frees it before it allocates again.",
    .examples = TERMS({"ftr heap -s leaked --by=line", "The lines that leak"},
                      {"ftr heap -s peak --by=path -n 10", "What holds the memory at its peak"},
                      {"ftr heap -H xmalloc", "Count a wrapper's allocations for its callers"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("record", "export", "diff"),
    .pages = NAMES("heap.md"),
};
