#include "cmd/record/symbols/probes.h"

#include "utils/symbol/name.h"

/* How far into a function of unknown size its own hook can be. */
enum { LONGEST_PROLOGUE = 256 };

struct known_function {
    uint32_t first_hook; /* its own entry hook comes before any inlined copy of itself */
    struct called_function called;
};

void probes_init(struct probes *probes, struct pool *pool, const struct binaries *binaries,
                 struct trace_writer *writer)
{
    *probes = (struct probes){
        .pool = pool, .binaries = binaries, .writer = writer, .sites.writer = writer};
    probes->meanings.items = allocate(MAX_PROBES, sizeof *probes->meanings.items);
}

void probes_deinit(struct probes *probes)
{
    map_clear(&probes->functions, free);
    site_writer_deinit(&probes->sites);
    python_functions_deinit(&probes->python);
    array_free(&probes->by_id);
    array_free(&probes->meanings);
}

static struct probe_target trampoline_target(const struct numbered_binary *code, struct probe probe)
{
    const struct trampoline *found = array_at_or_below(&code->trampolines, callee, probe.offset);

    return found && found->callee == probe.offset
               ? (struct probe_target){found->kind, found->binary, found->symbol, .probe = probe}
               : (struct probe_target){0};
}

static struct probe_target python_target(struct probes *probes, struct probe probe)
{
    const struct python_function *function =
        python_function_at(&probes->python, probes->pool, probes->binaries, probe.form);

    return (struct probe_target){function->kind, function->module,
                                 (struct symbol){.name = function->symbol, .file = function->file},
                                 probe, function->line};
}

struct probe_target probes_target(struct probes *probes, uint32_t id)
{
    struct numbered_binary *binary;
    struct probe probe;

    if (id == 0 || id >= MAX_PROBES || id > shared_load(&probes->pool->last_probe))
        return (struct probe_target){0};
    probe = *(volatile struct probe *)&probes->pool->probes[id];
    if (probe.binary == PYTHON_BINARY && !probe.hook)
        return python_target(probes, probe);
    binary = probe.hook ? NULL : binaries_get(probes->binaries, probe.binary);
    if (binary && binary->patched)
        return trampoline_target(binary, probe);
    if (!binary || !probe.offset)
        return (struct probe_target){0};
    return (struct probe_target){
        probe.distance ? FUNCTION_PAIRED : FUNCTION_PG, binary,
        numbered_symbols(binary)
            ? binary_function_at(binary->symbols, binary->module.base + probe.offset)
            : (struct symbol){probe.offset, 0, "", "", false},
        .probe = probe};
}

/* Reading libc's DWARF for a library call would take longer than most programs run. */
struct binary *probe_target_binary(const struct probe_target *target)
{
    bool is_in_library = target->kind == FUNCTION_OTHER && !target->binary->module.is_program;

    return target->kind == FUNCTION_LIBRARY || is_in_library ? NULL : target->binary->symbols;
}

static uint32_t write_function(struct probes *probes, const struct probe_target *target)
{
    struct numbered_binary *binary = target->binary;
    const struct symbol *symbol = &target->symbol;
    struct function_entry entry = {.address = symbol->address,
                                   .size = symbol->size,
                                   .symbol = symbol->name,
                                   .line = target->line,
                                   .is_local = symbol->local,
                                   .kind = target->kind};
    struct binary *own = probe_target_binary(target);
    AUTO_FREE char *file = own ? binary_source_of(own, symbol->address, &entry.line) : NULL;
    AUTO_FREE char *aliases = own ? binary_aliases(own, symbol) : NULL;

    if (!binary->written)
        binary->module.id = trace_writer_add_module(probes->writer, binary->module);
    binary->written = true;
    binary->has_traced_code |= own != NULL;
    entry.module = binary->module.id;
    entry.file = file ? file : symbol->file;
    entry.aliases = aliases;
    entry.is_fortran = binary_is_fortran(own, symbol);
    return trace_writer_add_function(probes->writer, entry);
}

/* Several names of a library can share an address, and an ifunc has none. */
static uint64_t key_of(const struct probe_target *target)
{
    if (is_of_python(target->kind))
        return (uint64_t)PYTHON_BINARY << 32 | target->probe.form;
    if (target->kind == FUNCTION_LIBRARY)
        return (uint64_t)target->probe.binary << 32 | target->probe.offset;
    /* One without a hook may yet be patched. */
    return (uint64_t)(target->kind == FUNCTION_OTHER) << 63 |
           (uint64_t)target->binary->number << 32 |
           (uint32_t)(target->symbol.address - target->binary->module.base);
}

static struct known_function *function_of(struct probes *probes, const struct probe_target *target)
{
    struct known_function *function = map_get(&probes->functions, key_of(target));

    if (function)
        return function;
    function = allocate(1, sizeof *function);
    function->called = (struct called_function){write_function(probes, target), target->kind,
                                                target->binary, .symbol = target->symbol};
    function->first_hook =
        MIN(target->symbol.size ? target->symbol.size : LONGEST_PROLOGUE, PROBE_FAR - 1);
    map_put(&probes->functions, key_of(target), function);
    array_extend(&probes->by_id, function->called.id + 1);
    return probes->by_id.items[function->called.id] = function;
}

uint32_t probes_function_of(struct probes *probes, const struct probe_target *target)
{
    return function_of(probes, target)->called.id;
}

struct called_function *probes_called_function(struct probes *probes,
                                               const struct probe_target *target)
{
    struct probe_target traced = *target;
    struct known_function *function;

    traced.kind = FUNCTION_PG;
    function = map_get(&probes->functions, key_of(&traced)) ?: function_of(probes, target);
    return &function->called;
}

static struct probe_meaning remember(struct probes *probes, uint32_t id, struct probe_meaning found)
{
    struct probe_meaning *meaning = &probes->meanings.items[id];

    probes->meanings.count = MAX(probes->meanings.count, id + 1);
    meaning->function = found.function;
    meaning->site = found.site;
    meaning->inlined = found.inlined;
    /* Last, as other workers read the meanings without the lock. */
    shared_store(&meaning->known, true);
    return *meaning;
}

static bool is_resolved(const struct probes *probes, uint32_t id)
{
    return id < probes->meanings.count && probes->meanings.items[id].known;
}

static struct probe_meaning resolve_hook(struct probes *probes, uint32_t id)
{
    struct known_function *function;
    struct probe_target target;
    bool inlined;

    if (is_resolved(probes, id))
        return probes->meanings.items[id];
    target = probes_target(probes, id);
    if (!target.binary)
        return (struct probe_meaning){0};
    function = function_of(probes, &target);
    inlined = target.probe.distance > function->first_hook || is_of_python(target.kind);
    if (target.probe.distance && !inlined)
        function->first_hook = target.probe.distance;
    return remember(probes, id, (struct probe_meaning){function->called.id, .inlined = inlined});
}

/* Returns its number, or 0 if it does not tell where the call came from. */
static uint16_t add_site(struct probes *probes, struct probe site, struct probe_meaning hook)
{
    struct called_function *called = &probes->by_id.items[hook.function]->called;
    struct numbered_binary *binary = binaries_get(probes->binaries, site.binary);

    /* An inlined copy was given the return address of the function that it is in. */
    if (hook.inlined && site.form == SITE_OF_CALL) {
        struct probe_target own = probes_target(probes, site.hook);

        binary = own.binary;
        site = (struct probe){own.probe.offset + own.probe.distance, .form = SITE_OF_HOOK};
    }
    if (!binary || (site.form == SITE_OF_HOOK && !hook.inlined))
        return 0;
    if (binary->patched) {
        struct probe_target caller = trampoline_target(binary, site);

        return caller.binary && site.form == SITE_OF_JUMP
                   ? site_writer_add_jump(&probes->sites, called, caller.binary, caller.symbol)
                   : 0;
    }
    return site_writer_add(&probes->sites, called, binary, site.offset, site.form);
}

struct probe_meaning probes_resolve(struct probes *probes, uint32_t id)
{
    struct probe_meaning meaning;
    struct probe site;

    if (is_resolved(probes, id))
        return probes->meanings.items[id];
    if (probes_hook_of(probes, id) == id || id > shared_load(&probes->pool->last_probe))
        return resolve_hook(probes, id);
    site = *(volatile struct probe *)&probes->pool->probes[id];
    meaning = resolve_hook(probes, site.hook);
    if (!meaning.known)
        return meaning;
    meaning.site = add_site(probes, site, meaning);
    return remember(probes, id, meaning);
}

struct call_place probes_call_place(struct probes *probes, uint32_t id)
{
    struct probe_meaning meaning = probes_resolve(probes, id);
    struct probe site =
        meaning.known ? *(volatile struct probe *)&probes->pool->probes[id] : (struct probe){0};
    struct probe_target own = probes_target(probes, site.hook);
    const struct numbered_binary *binary = binaries_get(probes->binaries, site.binary);

    if (own.binary && meaning.inlined && site.form == SITE_OF_CALL) {
        binary = own.binary;
        site.offset = own.probe.offset + own.probe.distance;
    }
    if (!own.binary || !binary || site.form == SITE_OF_JUMP)
        return (struct call_place){0};
    return (struct call_place){binary, binary->module.base + site.offset - 1,
                               own.kind == FUNCTION_PAIRED};
}

static const struct known_function *function_with_id(const struct probes *probes, uint32_t id)
{
    return id < probes->by_id.count ? probes->by_id.items[id] : NULL;
}

enum function_kind probes_kind_of(const struct probes *probes, uint32_t function)
{
    const struct known_function *known = function_with_id(probes, function);

    return known ? known->called.kind : FUNCTION_OTHER;
}

bool probes_is_in(struct probes *probes, uint32_t id, uint32_t function)
{
    const struct known_function *known = function_with_id(probes, function);
    struct probe_target target = probes_target(probes, id);

    if (!known || !target.binary || known->called.binary != target.binary)
        return false;
    return have_same_stem(known->called.symbol.name, target.symbol.name) ||
           known == map_get(&probes->functions, key_of(&target));
}
