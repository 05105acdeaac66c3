#include "cmd/view/report/source_table.h"

#include <sys/stat.h>

#include "utils/base/units.h"

/* Of lines without time, so many are shown before and after one that has some. */
enum { LINES_BEFORE = 40, LINES_AFTER = 2, TAB_WIDTH = 8 };

struct listing {
    struct table table;
    const struct function *place;
    FILE *file;    /* null if it cannot be read */
    uint64_t line; /* the number of `text` */
    char *text;
    size_t capacity;
};

static int compare_functions(const struct function *a, const struct function *b)
{
    return strcmp(a->file, b->file) ?: strcmp(a->symbol, b->symbol) ?: strcmp(a->module, b->module);
}

static int compare_lines(const void *left, const void *right)
{
    const struct timed_line *a = left, *b = right;

    return compare_functions(a->place, b->place) ?: COMPARE(a->place->line, b->place->line);
}

static FILE *open_source(const char *path, uint64_t date_ns, texts_t *warnings)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    FILE *file = exists && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

    if (exists && !S_ISREG(status.st_mode))
        texts_add(warnings, "%s is not a regular file, so its lines have no text", path);
    else if (!file)
        texts_add(warnings, "cannot read %s, so its lines have no text: %m", path);
    else if (date_ns &&
             (number_t)status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec > date_ns)
        texts_add(warnings, "%s has changed since the recording, so its text may not fit the times",
                  path);
    return file;
}

/* Only forwards. False past the end. */
static bool read_line(struct listing *listing, uint64_t line)
{
    for (; listing->line < line; listing->line++)
        if (!listing->file || getline(&listing->text, &listing->capacity, listing->file) < 0)
            return false;
    return true;
}

static void add_text(struct table *table, const char *line)
{
    size_t length = strcspn(line, "\n");
    bytes_t text = {0};

    length -= length && line[length - 1] == '\r';
    for (size_t i = 0; i < length; i++)
        if (line[i] == '\t' && table->format == FORMAT_TEXT)
            bytes_put(&text, "        ", TAB_WIDTH - text.count % TAB_WIDTH);
        else
            bytes_put(&text, line + i, 1);
    table_add_text(table, bytes_as_text(&text));
    array_free(&text);
}

static void add_time(struct table *table, uint64_t ns)
{
    if (ns || table->format != FORMAT_TEXT)
        table_add_number(table, ns);
    else
        table_add_blank(table, "");
}

/* False if it has neither time nor text. */
static bool add_line(struct listing *listing, uint64_t line, const struct timed_line *timed)
{
    struct table *table = &listing->table;
    bool has_text = read_line(listing, line);

    if (!has_text && !timed)
        return false;
    add_time(table, timed ? timed->total_ns : 0);
    add_time(table, timed ? timed->self_ns : 0);
    table_add_text(table, listing->place->name);
    table_add_text(table, listing->place->file);
    table_add_number(table, line);
    add_text(table, has_text ? listing->text : "");
    return true;
}

/* Of one function in one file. */
static void add_lines(struct listing *listing, const struct timed_line *first,
                      const struct timed_line *end)
{
    uint64_t next =
        first->function_line ?: first->place->line - MIN(first->place->line - 1, LINES_AFTER);

    for (const struct timed_line *timed = first; timed < end; timed++) {
        uint64_t line = timed->place->line;

        next = MAX(next, line - MIN(line, LINES_BEFORE));
        while (next < line && add_line(listing, next, NULL))
            next++;
        add_line(listing, line, timed);
        next = line + 1;
        while (next - line <= LINES_AFTER && (timed + 1 == end || next < timed[1].place->line) &&
               add_line(listing, next, NULL))
            next++;
    }
}

static struct table start_table(const struct result *result)
{
    struct table table = table_start(result, "lines");

    table_add_column(&table, "Total", "total", VALUE_TIME, 0);
    table_add_column(&table, "Self", "self", VALUE_TIME, 0);
    table_add_column(&table, NULL, "name", VALUE_TEXT, 0);
    table_add_column(&table, NULL, "file", VALUE_TEXT, 0);
    table_add_column(&table, "Line", "line", VALUE_ID, 0);
    table_add_column(&table, "Source", "text", VALUE_TEXT, 0);
    return table;
}

void print_source(const struct result *result, timed_lines_t *lines, uint64_t date_ns,
                  texts_t *warnings)
{
    const struct timed_line *last = array_last(lines);
    struct table table = start_table(result);

    array_sort(lines, compare_lines);
    for (const struct timed_line *first = lines->items, *end = first; first <= last; first = end) {
        struct listing listing = {table, first->place,
                                  .file = open_source(first->place->file, date_ns, warnings)};

        while (end <= last && !compare_functions(first->place, end->place))
            end++;
        add_lines(&listing, first, end);
        table = listing.table;
        free(listing.text);
        if (listing.file)
            fclose(listing.file);
        if (result->format != FORMAT_TEXT)
            continue;
        put_printable(result->output, first->place->name);
        fputs(" in ", result->output->file);
        put_printable(result->output, first->place->file);
        fputs("\n", result->output->file);
        if (end <= last) {
            table_finish(&table);
            fputs("\n", result->output->file);
            table = start_table(result);
        }
    }
    table_finish(&table);
}
