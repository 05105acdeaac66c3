/*
 * pprof's profile.proto, gzipped: a sample for each path by line, with its calls and its self time,
 * or with its allocations.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "cmd/view/export/protobuf.h"
#include "cmd/view/export/tree_parts.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { VALUE_TYPE = 1, VALUE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2 };
enum {
    ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7
};
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4, LINE_NUMBER = 2 };
enum { FUNCTION_NAME = 2, FUNCTION_SYMBOL = 3, FUNCTION_FILE = 4, FUNCTION_LINE = 5 };

enum { GZIP_WINDOW = 16 + MAX_WBITS, BATCH_SIZE = 64 << 10 };

/* The first four are those of Go's heap profiles, where "in use" is at the end. */
static const struct heap_type {
    const char *type;
    const char *unit;
    enum heap_measure measure;
} heap_types[] = {
    {"alloc_objects", "count", HEAP_ALLOCATIONS},
    {"alloc_space", "bytes", HEAP_BYTES},
    {"inuse_objects", "count", HEAP_LEAKED_BLOCKS},
    {"inuse_space", "bytes", HEAP_LEAKED_BYTES},
    {"peak_space", "bytes", HEAP_PEAK_BYTES},
    {"short_lived_objects", "count", HEAP_SHORT_LIVED},
};

/* pprof has the file of a line in its function, so there is one for each name and file. */
struct pprof_function {
    struct rb_node node;
    const struct function *function; /* null for an inlined one */
    const char *symbol;
    const char *file;
    uint64_t line;
    uint64_t id;
};

struct pprof {
    const struct export_job *job;
    z_stream gzip;
    bytes_t out;
    uint64_t strings;
    struct locations locations;
    struct rb_tree functions;
    uint64_t function_count;
};

static void compress_out(struct pprof *pprof, int flush)
{
    uint8_t packed[BATCH_SIZE];

    pprof->gzip.next_in = pprof->out.items;
    pprof->gzip.avail_in = pprof->out.count;
    do {
        pprof->gzip.next_out = packed;
        pprof->gzip.avail_out = sizeof packed;
        deflate(&pprof->gzip, flush);
        fwrite(packed, 1, sizeof packed - pprof->gzip.avail_out, pprof->job->file);
    } while (!pprof->gzip.avail_out);
    pprof->out.count = 0;
}

/* Only between messages. Returns its number. */
static uint64_t add_string(struct pprof *pprof, const char *text)
{
    if (!*text && pprof->strings)
        return 0;
    proto_text(&pprof->out, PROFILE_STRING, text);
    return pprof->strings++;
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
    uint64_t type_string = add_string(pprof, type), unit_string = add_string(pprof, unit);
    size_t start = proto_begin(&pprof->out, field);

    proto_number(&pprof->out, VALUE_TYPE, type_string);
    proto_number(&pprof->out, VALUE_UNIT, unit_string);
    proto_end(&pprof->out, start);
}

static void put_sample_types(struct pprof *pprof)
{
    if (!pprof->job->is_of_heap) {
        put_value_type(pprof, PROFILE_SAMPLE_TYPE, "calls", "count");
        put_value_type(pprof, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
        put_value_type(pprof, PROFILE_PERIOD_TYPE, "wall", "nanoseconds");
        return;
    }
    for (const struct heap_type *each = heap_types; each < heap_types + COUNT_OF(heap_types);
         each++) {
        put_value_type(pprof, PROFILE_SAMPLE_TYPE, each->type, each->unit);
        if (each->measure == pprof->job->weight)
            proto_number(&pprof->out, PROFILE_DEFAULT_TYPE, add_string(pprof, each->type));
    }
    put_value_type(pprof, PROFILE_PERIOD_TYPE, "space", "bytes");
}

static void put_header(struct pprof *pprof)
{
    const struct trace *trace = pprof->job->trace;
    AUTO_FREE char *title = trace_title(trace);
    uint64_t duration_ns = 0;

    add_string(pprof, "");
    put_sample_types(pprof);
    proto_number(&pprof->out, PROFILE_PERIOD, 1);
    proto_number(&pprof->out, PROFILE_COMMENT, add_string(pprof, title));
    array_for_each(warning, pprof->job->warnings)
        proto_number(&pprof->out, PROFILE_COMMENT, add_string(pprof, *warning));
    array_for_each(run, &trace->runs) {
        uint64_t from_ns = MAX(run->start.start_ns, trace_window(trace, run).from_ns);
        uint64_t to_ns =
            MIN(run->start.start_ns + run_length_ns(run), trace_window(trace, run).to_ns);

        duration_ns += MAX(to_ns, from_ns) - from_ns;
    }
    proto_number(&pprof->out, PROFILE_TIME,
                 trace->runs.count ? trace->runs.items[0].start.date_ns : 0);
    proto_number(&pprof->out, PROFILE_DURATION, duration_ns);
}

static void put_mapping(struct pprof *pprof, const struct function *function, uint64_t id,
                        uint64_t limit)
{
    uint64_t file = add_string(pprof, function->module_path);
    uint64_t build_id = add_string(pprof, function->build_id);
    size_t start = proto_begin(&pprof->out, PROFILE_MAPPING);

    proto_number(&pprof->out, ID, id);
    proto_number(&pprof->out, MAPPING_LIMIT, limit);
    proto_number(&pprof->out, MAPPING_FILE, file);
    proto_number(&pprof->out, MAPPING_BUILD_ID, build_id);
    proto_number(&pprof->out, MAPPING_HAS_FUNCTIONS, true);
    proto_end(&pprof->out, start);
}

static int compare_functions(const void *left, const void *right, void *unused)
{
    const struct pprof_function *a = left, *b = right;

    (void)unused;
    return COMPARE((uintptr_t)a->function, (uintptr_t)b->function)
               ?: strcmp(a->symbol, b->symbol)
               ?: strcmp(a->file, b->file);
}

static void put_function(struct pprof *pprof, const struct pprof_function *function)
{
    AUTO_FREE char *label = function->function ? copy_text(function->function->label)
                                               : name_in_style(function->symbol, pprof->job->names);
    uint64_t name = add_string(pprof, label), file = add_string(pprof, function->file);
    /* pprof would shorten a name that is the same as its symbol, and looks like C++. */
    uint64_t symbol = add_string(pprof, same_text(function->symbol, label) ? "" : function->symbol);
    bytes_t *out = &pprof->out;
    size_t start = proto_begin(out, PROFILE_FUNCTION);

    proto_number(out, ID, function->id);
    proto_number(out, FUNCTION_NAME, name);
    proto_number(out, FUNCTION_SYMBOL, symbol);
    proto_number(out, FUNCTION_FILE, file);
    proto_number(out, FUNCTION_LINE, function->line);
    proto_end(out, start);
}

/* Of a location's line. Only between messages. */
static uint64_t function_id(struct pprof *pprof, const struct location *location, size_t index)
{
    const struct function *function = job_function(pprof->job, location->function);
    const struct site_entry *line = location->lines.count ? &location->lines.items[index] : NULL;
    struct pprof_function wanted = {.function = index ? NULL : function,
                                    .symbol = index ? line->symbol : function->symbol,
                                    .file = line && *line->file ? line->file : function->file,
                                    .line = index ? line->function_line : function->line};
    bool is_new;
    struct pprof_function *known =
        rb_intern(&pprof->functions, &wanted, sizeof wanted, compare_functions, NULL, &is_new);

    if (is_new) {
        known->id = ++pprof->function_count;
        put_function(pprof, known);
    }
    return known->id;
}

static void put_location(struct pprof *pprof, uint32_t index, uint64_t mapping)
{
    const struct location *location = &pprof->locations.all.items[index];
    size_t count = MAX(location->lines.count, 1), start;
    AUTO_FREE uint64_t *ids = allocate(count, sizeof *ids);
    bytes_t *out = &pprof->out;

    for (size_t i = 0; i < count; i++)
        ids[i] = function_id(pprof, location, i);
    start = proto_begin(out, PROFILE_LOCATION);
    proto_number(out, ID, index + 1);
    proto_number(out, LOCATION_MAPPING, mapping);
    proto_number(out, LOCATION_ADDRESS, job_function(pprof->job, location->function)->offset);
    for (size_t i = count; i-- > 0;) {
        size_t line = proto_begin(out, LOCATION_LINE);

        proto_number(out, ID, ids[i]);
        proto_number(out, LINE_NUMBER,
                     location->lines.count ? location->lines.items[i].line
                                           : location_plain_line(&pprof->locations, index));
        proto_end(out, line);
    }
    proto_end(out, start);
}

/* The first mapping is taken to be the program. */
static int compare_modules(const void *left, const void *right)
{
    const struct function *a = *(struct function *const *)left,
                          *b = *(struct function *const *)right;
    int order = COMPARE(b->in_program, a->in_program);

    if (!order)
        order = strcmp(a->module_path, b->module_path);
    return order ? order : strcmp(a->build_id, b->build_id);
}

/* Returns the mapping of each function, for the caller to free. */
static uint64_t *put_mappings(struct pprof *pprof)
{
    size_t count = pprof->job->catalog->functions.count;
    AUTO_FREE const struct function **sorted = allocate(count, sizeof *sorted);
    uint64_t *mappings = allocate(count, sizeof *mappings), mapping = 1, limit = 0;

    for (size_t i = 0; i < count; i++)
        sorted[i] = job_function(pprof->job, i);
    qsort(sorted, count, sizeof *sorted, compare_modules);
    for (size_t i = 0; i < count; i++) {
        mappings[sorted[i]->index] = mapping;
        limit = MAX(limit, sorted[i]->offset + MAX(sorted[i]->size, 1));
        if (i + 1 == count || compare_modules(&sorted[i], &sorted[i + 1])) {
            put_mapping(pprof, sorted[i], mapping++, limit);
            limit = 0;
        }
    }
    return mappings;
}

static void put_locations(struct pprof *pprof)
{
    AUTO_FREE uint64_t *mappings = put_mappings(pprof);

    for (uint32_t index = 0; index < pprof->locations.all.count; index++) {
        put_location(pprof, index, mappings[pprof->locations.functions.items[index]]);
        if (pprof->out.count >= BATCH_SIZE)
            compress_out(pprof, Z_NO_FLUSH);
    }
}

static void put_sample(struct pprof *pprof, const struct traversal *traversal)
{
    bytes_t *out = &pprof->out;
    size_t start = proto_begin(out, PROFILE_SAMPLE), list = proto_begin(out, SAMPLE_LOCATIONS);

    for (size_t depth = traversal->path.count; depth-- > 0;)
        bytes_put_varint(out,
                         traversal->tree->nodes.items[traversal->path.items[depth]].function + 1);
    proto_end(out, list);
    proto_number(out, SAMPLE_VALUES, traversal->node->sums.calls);
    proto_number(out, SAMPLE_VALUES, traversal->node->sums.self_ns);
    proto_end(out, start);
}

static void put_part(void *argument, const struct call_tree *part)
{
    struct pprof *pprof = argument;
    struct traversal traversal;

    for (traversal_init(&traversal, part); traversal_next(&traversal);) {
        if (traversal.entering && (traversal.node->sums.calls || traversal.node->sums.self_ns))
            put_sample(pprof, &traversal);
        if (pprof->out.count >= BATCH_SIZE)
            compress_out(pprof, Z_NO_FLUSH);
    }
}

/* A count says nothing of callers, so its sample has none. */
static void put_counts(struct pprof *pprof)
{
    for (uint32_t index = 0; index < pprof->job->catalog->functions.count; index++) {
        size_t start;

        if (!pprof->locations.counts[index] || job_function(pprof->job, index)->lacks_calls)
            continue;
        start = proto_begin(&pprof->out, PROFILE_SAMPLE);
        proto_number(&pprof->out, SAMPLE_LOCATIONS, index + 1);
        proto_number(&pprof->out, SAMPLE_VALUES, pprof->locations.counts[index]);
        proto_number(&pprof->out, SAMPLE_VALUES, 0);
        proto_end(&pprof->out, start);
    }
}

static void put_heap_sample(struct pprof *pprof, uint32_t path, const struct heap_sums *sums,
                            const uint32_t *locations)
{
    struct path_node *const *nodes = pprof->job->heap->tree.nodes.items;
    bytes_t *out = &pprof->out;
    size_t start = proto_begin(out, PROFILE_SAMPLE), list = proto_begin(out, SAMPLE_LOCATIONS);

    for (; path != EMPTY_PATH; path = nodes[path]->parent)
        bytes_put_varint(out, locations[path] + 1);
    proto_end(out, list);
    for (size_t i = 0; i < COUNT_OF(heap_types); i++)
        proto_number(out, SAMPLE_VALUES, sums->of[heap_types[i].measure]);
    proto_end(out, start);
}

static void put_heap(struct pprof *pprof)
{
    const struct heap_profile *heap = pprof->job->heap;
    AUTO_FREE uint32_t *locations = locate_heap_paths(&pprof->locations, pprof->job);

    array_for_each(path, &heap->paths) {
        if (!heap_sums_are_empty(&path->sums))
            put_heap_sample(pprof, path - heap->paths.items, &path->sums, locations);
        if (pprof->out.count >= BATCH_SIZE)
            compress_out(pprof, Z_NO_FLUSH);
    }
}

static void put_calls(struct pprof *pprof, struct export_job *job)
{
    locations_init(&pprof->locations, job);
    read_tree_parts(job, (struct tree_reading){NULL, put_part, pprof, &pprof->locations});
    put_counts(pprof);
}

void export_pprof(struct export_job *job)
{
    struct pprof pprof = {.job = job};

    if (deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        allocated(NULL);
    put_header(&pprof);
    if (job->is_of_heap)
        put_heap(&pprof);
    else
        put_calls(&pprof, job);
    put_locations(&pprof);
    compress_out(&pprof, Z_FINISH);
    deflateEnd(&pprof.gzip);
    array_free(&pprof.out);
    rb_clear(&pprof.functions, free);
    locations_deinit(&pprof.locations);
}
