#include "cmd/record/symbols/probes.h"

#include "utils/symbol/name.h"

/* How far into a function of unknown size its own hook can be. */
enum { LONGEST_PROLOGUE = 256 };

struct known_function {
    uint32_t id;
    uint32_t first_hook; /* its own entry hook comes before any inlined copy of itself */
    const struct numbered_binary *binary;
    const char *symbol;
};

void probes_init(struct probes *probes, struct pool *pool, const struct binaries *binaries,
                 struct trace_writer *writer)
{
    *probes = (struct probes){.pool = pool, .binaries = binaries, .writer = writer};
    probes->meanings.items = allocate(MAX_PROBES, sizeof *probes->meanings.items);
}

void probes_deinit(struct probes *probes)
{
    map_clear(&probes->functions, free);
    array_free(&probes->by_id);
    array_free(&probes->meanings);
}

static struct probe_target trampoline_target(const struct numbered_binary *code, struct probe probe)
{
    const struct trampoline *found = array_at_or_below(&code->trampolines, callee, probe.offset);

    return found && found->callee == probe.offset
               ? (struct probe_target){found->kind, found->binary, found->symbol, probe}
               : (struct probe_target){0};
}

struct probe_target probes_target(struct probes *probes, uint32_t id)
{
    struct numbered_binary *binary;
    struct probe probe;

    if (id == 0 || id >= MAX_PROBES || id > shared_load(&probes->pool->last_probe))
        return (struct probe_target){0};
    probe = *(volatile struct probe *)&probes->pool->probes[id];
    binary = binaries_get(probes->binaries, probe.binary);
    if (binary && binary->patched)
        return trampoline_target(binary, probe);
    if (!binary || !probe.offset)
        return (struct probe_target){0};
    return (struct probe_target){
        probe.distance ? FUNCTION_PAIRED : FUNCTION_PG, binary,
        numbered_symbols(binary)
            ? binary_function_at(binary->symbols, binary->module.base + probe.offset)
            : (struct symbol){probe.offset, 0, "", "", false},
        probe};
}

/* Reading libc's DWARF for a library call would take longer than most programs run. */
struct binary *probe_target_binary(const struct probe_target *target)
{
    return target->kind == FUNCTION_LIBRARY ? NULL : target->binary->symbols;
}

static uint32_t write_function(struct probes *probes, const struct probe_target *target)
{
    struct numbered_binary *binary = target->binary;
    const struct symbol *symbol = &target->symbol;
    struct function_entry entry = {.address = symbol->address,
                                   .size = symbol->size,
                                   .symbol = symbol->name,
                                   .is_local = symbol->local,
                                   .kind = target->kind};
    struct binary *own = probe_target_binary(target);
    AUTO_FREE char *file = own ? binary_source_of(own, symbol->address, &entry.line) : NULL;
    AUTO_FREE char *aliases = own ? binary_aliases(own, symbol) : NULL;

    if (!binary->written)
        binary->module.id = trace_writer_add_module(probes->writer, binary->module);
    binary->written = true;
    entry.module = binary->module.id;
    entry.file = file ? file : symbol->file;
    entry.aliases = aliases;
    entry.is_fortran = binary_is_fortran(own, symbol);
    return trace_writer_add_function(probes->writer, entry);
}

/* Several names of a library can share an address, and an ifunc has none. */
static uint64_t key_of(const struct probe_target *target)
{
    if (target->kind == FUNCTION_LIBRARY)
        return (uint64_t)target->probe.binary << 32 | target->probe.offset;
    return (uint64_t)target->binary->number << 32 |
           (uint32_t)(target->symbol.address - target->binary->module.base);
}

struct probe_meaning probes_resolve(struct probes *probes, uint32_t id)
{
    struct known_function *function;
    struct probe_meaning *meaning;
    struct probe_target target;
    struct probe probe;
    bool inlined;

    if (id < probes->meanings.count && probes->meanings.items[id].known)
        return probes->meanings.items[id];
    target = probes_target(probes, id);
    if (!target.binary)
        return (struct probe_meaning){0};
    probe = target.probe;
    function = map_get(&probes->functions, key_of(&target));
    if (!function) {
        function = allocate(1, sizeof *function);
        function->id = write_function(probes, &target);
        function->first_hook =
            MIN(target.symbol.size ? target.symbol.size : LONGEST_PROLOGUE, PROBE_FAR - 1);
        function->binary = target.binary;
        function->symbol = target.symbol.name;
        map_put(&probes->functions, key_of(&target), function);
        array_extend(&probes->by_id, function->id + 1);
        probes->by_id.items[function->id] = function;
    }
    inlined = probe.distance > function->first_hook;
    if (probe.distance && !inlined)
        function->first_hook = probe.distance;
    probes->meanings.count = MAX(probes->meanings.count, id + 1);
    meaning = &probes->meanings.items[id];
    meaning->function = function->id;
    meaning->inlined = inlined;
    /* Last, as other workers read the meanings without the lock. */
    shared_store(&meaning->known, true);
    return *meaning;
}

bool probes_is_in(struct probes *probes, uint32_t id, uint32_t function)
{
    const struct known_function *known =
        function < probes->by_id.count ? probes->by_id.items[function] : NULL;
    struct probe_target target = probes_target(probes, id);
    size_t length;

    if (!known || !target.binary || known->binary != target.binary)
        return false;
    length = symbol_stem_length(known->symbol);
    return length ? length == symbol_stem_length(target.symbol.name) &&
                        memcmp(known->symbol, target.symbol.name, length) == 0
                  : known == map_get(&probes->functions, key_of(&target));
}
