#include "cmd/view/heap/heap_table.h"

#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

static const struct heap_column columns[HEAP_MEASURES] = {
    [HEAP_ALLOCATIONS] = {"Allocations", "allocations", "allocations", false},
    [HEAP_BYTES] = {"Bytes", "bytes", "bytes allocated", true},
    [HEAP_PEAK_BYTES] = {"At peak", "peak_bytes", "bytes at the peak", true},
    [HEAP_LEAKED_BYTES] = {"Leaked", "leaked_bytes", "bytes leaked", true},
    [HEAP_SHORT_LIVED] = {"Short-lived", "short_lived", "short-lived allocations", false},
    [HEAP_LEAKED_BLOCKS] = {NULL, "leaked_blocks", "blocks", false},
    [HEAP_LIBRARY_BYTES] = {"Libraries' own", "library_bytes", "bytes", true},
};

struct heap_column heap_column(const struct heap_profile *profile, enum heap_measure measure)
{
    struct heap_column column = columns[measure];

    if (measure == HEAP_LEAKED_BYTES && heap_ended_early(profile)) {
        column.title = "Not freed";
        column.noun = "bytes not freed";
    }
    return column;
}

bool choose_heap_weight(const char *what, const char *typed, enum heap_measure *weight,
                        struct error *error)
{
    int index = 0;

    while (index < HEAP_WEIGHTS && !is_choice(typed, columns[index].key))
        index++;
    if (index == HEAP_WEIGHTS && !choose(what, typed, heap_weight_names, &index, error))
        return false;
    *weight = index;
    return true;
}

/* "1,250,000 bytes (1.2 MB)". The caller frees it. */
static char *bytes_text(uint64_t bytes)
{
    return bytes < 10000
               ? format_text("%s byte%s", count_text(bytes).text, plural(bytes))
               : format_text("%s bytes (%s)", count_text(bytes).text, size_text(bytes).text);
}

static FILE *start_line(const struct output *output, const char *title)
{
    fprintf(output->file, "%s%-11s%s", style_on(output, STYLE_BOLD), title,
            style_off(output, STYLE_BOLD));
    return output->file;
}

static void print_total_lines(const struct output *output, const struct heap_profile *profile)
{
    const uint64_t *total = profile->total.of;
    AUTO_FREE char *bytes = bytes_text(total[HEAP_BYTES]);
    AUTO_FREE char *peak = bytes_text(total[HEAP_PEAK_BYTES]);
    AUTO_FREE char *leaked = bytes_text(total[HEAP_LEAKED_BYTES]);
    AUTO_FREE char *library = bytes_text(total[HEAP_LIBRARY_BYTES]);
    FILE *file = output->file;

    fprintf(start_line(output, "Allocated"), "%s in %s allocation%s, %s of them short-lived\n",
            bytes, count_text(total[HEAP_ALLOCATIONS]).text, plural(total[HEAP_ALLOCATIONS]),
            count_text(total[HEAP_SHORT_LIVED]).text);
    fprintf(start_line(output, "Peak"), "%s at %s%s\n", peak, duration_text(profile->peak_ns).text,
            profile->runs > 1 ? ", in the run with the highest" : "");
    start_line(output, heap_column(profile, HEAP_LEAKED_BYTES).title);
    if (total[HEAP_LEAKED_BLOCKS])
        fprintf(file, "%s in %s block%s", leaked, count_text(total[HEAP_LEAKED_BLOCKS]).text,
                plural(total[HEAP_LEAKED_BLOCKS]));
    else
        fputs("nothing", file);
    if (total[HEAP_LIBRARY_BYTES])
        fprintf(file, ", apart from %s that libraries keep for their own use", library);
    fputs("\n\n", file);
}

void print_heap_totals(const struct result *result, const struct heap_profile *profile)
{
    for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++)
        json_set_count(result->document, heap_column(profile, measure).key,
                       profile->total.of[measure]);
    json_set_count(result->document, "peak_ns", profile->peak_ns);
    json_set_count(result->document, "runs", profile->runs);
    json_object_set_new(result->document, "ended_early", json_boolean(heap_ended_early(profile)));
    if (result->format == FORMAT_TEXT)
        print_total_lines(result->output, profile);
}

static const struct function *function_of(const struct heap_profile *profile,
                                          const struct path_frame *frame)
{
    return profile->catalog.functions.items[frame->function];
}

static void add_path_cells(struct table *table, const struct heap_profile *profile, uint32_t path)
{
    json_t *list = table_add_json(table, json_array);
    AUTO_FREE char *joined = NULL;
    path_t frames = {0};
    bytes_t text = {0};

    path_frames(&profile->tree, path, &frames);
    array_for_each(frame, &frames) {
        if (list)
            json_add_text(list, function_of(profile, frame)->label);
        bytes_put_item(&text, " > ", function_of(profile, frame)->label);
    }
    joined = bytes_as_text(&text);
    table_add_text(table, joined);
    array_free(&frames);
}

static void add_place_cells(struct table *table, const struct heap_profile *profile,
                            const struct path_frame *frame, bool is_line)
{
    const struct function *function = function_of(profile, frame);
    AUTO_FREE char *shown = frame_text(&profile->catalog, frame);
    uint64_t line = is_line ? frame->line : function->line;

    table_add_text(table, shown);
    table_add_text(table, function->label);
    table_add_text(table, function->module);
    table_add_text(table, is_line && line ? frame->file : function->file);
    table_add_known(table, line, line, CELL_BLANK);
    table_add_known(table, frame->offset, frame->offset, CELL_BLANK);
}

void print_heap_rows(const struct result *result, const struct heap_profile *profile,
                     enum heap_grouping grouping, const heap_rows_t *rows)
{
    static const char *const keys[] = {"functions", "lines", "paths"};
    struct table table = table_start(result, keys[grouping]);
    bool is_line = grouping == HEAP_BY_LINE;

    for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++)
        table_add_column(&table, heap_column(profile, measure).title,
                         heap_column(profile, measure).key, VALUE_COUNT,
                         measure == HEAP_LIBRARY_BYTES ? NO_TEXT : 0);
    if (grouping == HEAP_BY_PATH) {
        table_add_json_column(&table, "path");
        table_add_column(&table, "Path", "path", VALUE_TEXT, NO_JSON);
    } else {
        table_add_column(&table, is_line ? "Line" : "Function", NULL, VALUE_TEXT, 0);
        table_add_column(&table, NULL, "name", VALUE_TEXT, 0);
        table_add_column(&table, NULL, "module", VALUE_TEXT, 0);
        table_add_column(&table, NULL, "file", VALUE_TEXT, 0);
        table_add_column(&table, NULL, "line", VALUE_ID, 0);
        table_add_column(&table, NULL, "offset", VALUE_ID, only_if(is_line));
    }
    array_for_each(row, rows) {
        for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++)
            table_add_number(&table, row->sums.of[measure]);
        if (grouping == HEAP_BY_PATH)
            add_path_cells(&table, profile, row->path->index);
        else
            add_place_cells(&table, profile, &row->path->frame, is_line);
    }
    table_finish(&table);
}

void add_heap_notes(texts_t *notes, const struct heap_profile *profile)
{
    if (profile->unfinished_runs)
        texts_add(notes, "the recording ended before the program did, so a block that was not "
                         "freed yet need not be a leak");
    else if (profile->killed_runs)
        texts_add(notes, "a signal killed the program, so a block that was not freed yet need not "
                         "be a leak");
    if (profile->doubtful_bytes)
        texts_add(notes,
                  "some events were not recorded, so %s bytes may have been freed unseen; they "
                  "count towards the peak, but not as leaked",
                  count_text(profile->doubtful_bytes).text);
}
