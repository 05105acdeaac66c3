#include "cmd/view/report/listing.h"

#include <stdio.h>
#include <sys/stat.h>

#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/symbol/name.h"

/* Of lines without time, so many are shown before and after one that has some. */
enum { LINES_BEFORE = 40, LINES_AFTER = 2, TAB_WIDTH = 8 };

struct source_file {
    struct rb_node node;
    const char *path;
    ARRAY(off_t) starts; /* of line 1 and those after it */
};

struct source_reader {
    struct source_text source;
    struct source_file *known;
    FILE *file; /* null if it cannot be read */
    char *text;
    size_t capacity;
};

static int compare_functions(const struct function *a, const struct function *b)
{
    return strcmp(a->symbol, b->symbol) ?: strcmp(a->module, b->module) ?: strcmp(a->file, b->file);
}

static int compare_lines(const void *left, const void *right)
{
    const struct timed_line *a = left, *b = right;

    return compare_functions(a->place, b->place) ?: COMPARE(a->place->line, b->place->line);
}

/* The listings of all the functions that have this one's name and module. */
static struct id_range find_namesakes(const struct listings *listings,
                                      const struct function *function)
{
    AUTO_FREE char *stem = copy_prefix(function->symbol, symbol_stem_length(function->symbol));
    const struct listing *all = listings->all.items;
    uint32_t first = 0, end = listings->all.count;

    while (first < end) {
        uint32_t middle = first + (end - first) / 2;
        const struct function *place = all[middle].place;

        if ((strcmp(place->symbol, stem) ?: strcmp(place->module, function->module)) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < listings->all.count && same_text(all[end].place->symbol, stem) &&
           same_text(all[end].place->module, function->module))
        end++;
    return (struct id_range){first, end - first};
}

/* Debug information may spell one file's folder in two ways. */
static bool is_defined_there(const struct function *function, const struct listing *listing)
{
    return same_text(basename(function->file), basename(listing->place->file));
}

static void note_definition(struct listings *listings, const struct function *function)
{
    struct id_range range = find_namesakes(listings, function);

    for (uint32_t i = range.first; i < range.first + range.count; i++) {
        struct listing *listing = &listings->all.items[i];

        listing->has_definition |= is_defined_there(function, listing);
        if (same_text(function->file, listing->place->file) &&
            function->line <= listing->place->line)
            listing->function_line = MAX(listing->function_line, function->line);
    }
}

struct listings find_listings(const struct catalog *catalog, const struct profile *profile,
                              const struct trace *trace)
{
    struct listings listings = {.date_ns = trace->runs.items[0].start.date_ns};
    ARRAY(struct timed_line) lines = {0};

    array_for_each(stats, &profile->functions) {
        const struct function *place = catalog->functions.items[stats - profile->functions.items];

        if (place->frame == FRAME_LINE && stats_total_ns(stats))
            array_add(&lines, {place, stats_total_ns(stats), stats_self_ns(stats)});
    }
    array_sort(&lines, compare_lines);
    array_for_each(line, &lines) {
        if (line == lines.items || compare_functions(line[-1].place, line->place))
            array_add(&listings.all, {.place = line->place});
        array_add(&array_last(&listings.all)->lines, *line);
    }
    array_free(&lines);
    array_for_each(function, &catalog->functions)
        if (listings.all.items && (*function)->frame != FRAME_LINE)
            note_definition(&listings, *function);
    return listings;
}

static void free_file(void *file)
{
    array_free(&((struct source_file *)file)->starts);
    free(file);
}

void listings_deinit(struct listings *listings)
{
    array_for_each(listing, &listings->all)
        array_free(&listing->lines);
    array_free(&listings->all);
    rb_clear(&listings->files, free_file);
}

void add_listings_of(const struct listings *listings, const struct function *function,
                     listing_numbers_t *numbers)
{
    struct id_range range = find_namesakes(listings, function);

    for (uint32_t i = range.first; i < range.first + range.count; i++)
        if (is_defined_there(function, &listings->all.items[i]))
            array_add(numbers, i);
    /* It can have lines in a file that it includes, but not where a namesake is. */
    for (uint32_t i = range.first; i < range.first + range.count; i++)
        if (!is_defined_there(function, &listings->all.items[i]) &&
            (!*function->file || !listings->all.items[i].has_definition))
            array_add(numbers, i);
}

const char *why_no_listing(const struct function *function)
{
    return is_of_python(function->kind) ? "only native functions have lines in samples"
                                        : "it ran too briefly, is filtered out, or was built "
                                          "without -g";
}

static FILE *open_source(const char *path, uint64_t date_ns, char **warning)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    FILE *file = exists && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

    if (exists && !S_ISREG(status.st_mode))
        *warning = format_text("%s is not a regular file, so its lines have no text", path);
    else if (!file)
        *warning = format_text("cannot read %s, so its lines have no text: %m", path);
    else if (date_ns &&
             (__int128)status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec > date_ns)
        *warning = format_text(
            "%s has changed since the recording, so its text may not fit the times", path);
    return file;
}

/* False past the end. */
static bool read_line(struct source_reader *reader, uint64_t line)
{
    struct source_file *known = reader->known;
    uint64_t next = MIN(line, known->starts.count);

    if (!reader->file || fseeko(reader->file, known->starts.items[next - 1], SEEK_SET))
        return false;
    for (; next <= line; next++) {
        ssize_t size = getline(&reader->text, &reader->capacity, reader->file);
        off_t end = known->starts.items[next - 1] + size;

        if (size < 0)
            return false;
        if (next == known->starts.count)
            array_add(&known->starts, end);
    }
    return true;
}

/* False if it has neither time nor text. */
static bool add_line(struct source_reader *reader, uint64_t line, const struct timed_line *timed)
{
    bool has_text = read_line(reader, line);
    const char *text = has_text ? reader->text : "";
    size_t length = strcspn(text, "\n");

    length -= length && text[length - 1] == '\r';
    if (has_text || timed)
        array_add(&reader->source.lines, {line, timed ? timed->total_ns : 0,
                                          timed ? timed->self_ns : 0, copy_prefix(text, length)});
    return has_text || timed;
}

static void add_lines(struct source_reader *reader, const struct listing *listing)
{
    uint64_t first = listing->place->line;
    uint64_t next = listing->function_line ?: first - MIN(first - 1, LINES_AFTER);

    array_for_each(timed, &listing->lines) {
        uint64_t line = timed->place->line;
        bool is_last = timed == array_last(&listing->lines);

        next = MAX(next, line - MIN(line, LINES_BEFORE));
        while (next < line && add_line(reader, next, NULL))
            next++;
        add_line(reader, line, timed);
        next = line + 1;
        while (next - line <= LINES_AFTER && next > line &&
               (is_last || next < timed[1].place->line) && add_line(reader, next, NULL))
            next++;
    }
}

static int compare_paths(const void *left, const void *right, void *unused)
{
    (void)unused;
    return strcmp(((const struct source_file *)left)->path,
                  ((const struct source_file *)right)->path);
}

struct source_text read_listing(struct listings *listings, const struct listing *listing)
{
    const char *path = listing->place->file;
    bool is_new;
    struct source_reader reader = {
        .known = rb_intern(&listings->files, &(struct source_file){.path = path},
                           sizeof(struct source_file), compare_paths, NULL, &is_new)};

    if (is_new)
        array_add(&reader.known->starts, 0);
    reader.file = open_source(path, listings->date_ns, &reader.source.warning);
    add_lines(&reader, listing);
    free(reader.text);
    if (reader.file)
        fclose(reader.file);
    return reader.source;
}

void source_text_deinit(struct source_text *source)
{
    array_for_each(line, &source->lines)
        free(line->text);
    array_free(&source->lines);
    free(source->warning);
}

char *without_tabs(const char *text)
{
    bytes_t expanded = {0};

    for (; *text; text++)
        if (*text == '\t')
            bytes_put(&expanded, "        ", TAB_WIDTH - expanded.count % TAB_WIDTH);
        else
            bytes_put(&expanded, text, 1);
    return bytes_as_text(&expanded);
}
