#include "cmd/record/probes.h"

#include <fcntl.h>

/* How far into a function of unknown size its own hook can be. */
enum { LONGEST_PROLOGUE = 256 };

struct known_function {
    uint32_t id;
    uint32_t first_hook; /* its own entry hook comes before any inlined copy of itself */
};

static uint32_t add_binary(struct probes *probes, struct binary *binary, const char *path,
                           bool is_program)
{
    array_add(&probes->binaries, {.binary = binary,
                                  .module = {.path = copy_text(path),
                                             .build_id = binary ? binary_build_id(binary) : "",
                                             .base = binary ? binary_base(binary) : 0,
                                             .is_program = is_program}});
    return probes->binaries.count - 1;
}

void probes_init(struct probes *probes, struct pool *pool, struct trace_writer *writer)
{
    *probes = (struct probes){.pool = pool, .writer = writer};
    add_binary(probes, NULL, "[unknown]", false);
}

void probes_deinit(struct probes *probes)
{
    for (void *function; (function = map_pop(&probes->functions));)
        free(function);
    array_for_each(numbered, &probes->binaries) {
        binary_destroy(numbered->binary);
        free((char *)numbered->module.path);
    }
    array_free(&probes->binaries);
    array_free(&probes->meanings);
    texts_free(&probes->missing_files);
    files_free(&probes->files);
}

static uint32_t number_missing(struct probes *probes, const struct request *request)
{
    const char *path = *request->path ? request->path : "[program]";

    array_for_each(numbered, &probes->binaries)
        if (!numbered->binary && same_text(numbered->module.path, path))
            return numbered - probes->binaries.items;
    array_add(&probes->missing_files, copy_text(path));
    return add_binary(probes, NULL, path, !*request->path);
}

static uint32_t identify(struct probes *probes, const struct request *request)
{
    struct held_file *file = files_find(&probes->files, request);
    struct binary *binary;

    if (file && file->binary)
        return file->binary;
    if (probes->binaries.count == MAX_BINARIES)
        return 0;
    binary = file ? binary_create(fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0), file->path) : NULL;
    if (!binary)
        return number_missing(probes, request);
    return file->binary = add_binary(probes, binary, file->path, !*request->path);
}

uint32_t probes_answer(struct probes *probes, struct request *request)
{
    request->path[sizeof request->path - 1] = '\0';
    if (request->kind == REQUEST_HOLD_MAPPED)
        files_hold_mapped(&probes->files, request->pid);
    else if (request->kind == REQUEST_HOLD_PATH)
        files_hold_path(&probes->files, request->pid, request->path);
    else if (request->kind == REQUEST_IDENTIFY)
        return identify(probes, request);
    return 0;
}

static uint32_t write_function(struct probes *probes, struct numbered_binary *numbered,
                               const struct symbol *symbol, enum function_kind kind)
{
    struct function_entry entry = {.address = symbol->address,
                                   .size = symbol->size,
                                   .symbol = symbol->name,
                                   .is_local = symbol->local,
                                   .kind = kind};
    AUTO_FREE char *file =
        numbered->binary ? binary_source_of(numbered->binary, symbol->address, &entry.line) : NULL;

    if (!numbered->written)
        numbered->module.id = trace_writer_add_module(probes->writer, numbered->module);
    numbered->written = true;
    entry.module = numbered->module.id;
    entry.file = file ? file : symbol->file;
    return trace_writer_add_function(probes->writer, entry);
}

struct probe_meaning probes_resolve(struct probes *probes, uint32_t id)
{
    struct numbered_binary *numbered;
    struct known_function *function;
    struct symbol symbol;
    struct probe probe;
    uint64_t key;
    bool inlined;

    if (id < probes->meanings.count && probes->meanings.items[id].known)
        return probes->meanings.items[id];
    if (id == 0 || id >= MAX_PROBES || id > shared_load(&probes->pool->last_probe))
        return (struct probe_meaning){0};
    probe = *(volatile struct probe *)&probes->pool->probes[id];
    if (probe.binary >= probes->binaries.count || !probe.offset)
        return (struct probe_meaning){0};

    numbered = &probes->binaries.items[probe.binary];
    symbol = numbered->binary
                 ? binary_function_at(numbered->binary, numbered->module.base + probe.offset)
                 : (struct symbol){probe.offset, 0, "", "", false};
    key = (uint64_t)probe.binary << 32 | (uint32_t)(symbol.address - numbered->module.base);
    function = map_get(&probes->functions, key);
    if (!function) {
        function = allocate(1, sizeof *function);
        function->id = write_function(probes, numbered, &symbol,
                                      probe.distance ? FUNCTION_PAIRED : FUNCTION_PG);
        function->first_hook = MIN(symbol.size ? symbol.size : LONGEST_PROLOGUE, PROBE_FAR - 1);
        map_put(&probes->functions, key, function);
    }
    inlined = probe.distance > function->first_hook;
    if (probe.distance && !inlined)
        function->first_hook = probe.distance;
    array_extend(&probes->meanings, id + 1);
    return probes->meanings.items[id] = (struct probe_meaning){function->id, true, inlined};
}

uint32_t probes_schedule_function(struct probes *probes, enum function_kind kind)
{
    if (!probes->schedule_functions) {
        struct function_entry entry = {
            .module =
                trace_writer_add_module(probes->writer, (struct module_entry){.path = "[kernel]"}),
            .symbol = SCHEDULE_SYMBOL,
            .kind = FUNCTION_ASLEEP};

        probes->schedule_functions = trace_writer_add_function(probes->writer, entry) + 1;
        entry.kind = FUNCTION_PREEMPTED;
        trace_writer_add_function(probes->writer, entry);
    }
    return probes->schedule_functions - (kind == FUNCTION_ASLEEP);
}
