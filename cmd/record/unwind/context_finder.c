#include "cmd/record/unwind/context_finder.h"

#include "arch/contract/tool/patching.h"
#include "cmd/record/symbols/loaded_modules.h"
#include "cmd/record/unwind/unwinder.h"
#include "libmcount/abi/changes.h"
#include "utils/symbol/program.h"

/* How far into a function the compiler's hook can be. */
enum { LONGEST_PROLOGUE = 128 };

/* A binary as the process has it. */
struct module {
    struct numbered_binary *binary; /* null for the vDSO, or if the file cannot be read */
    uint64_t start;
    struct unwind_rules *rules;
    struct disassembler *code;
    struct map functions; /* by the addresses in them */
    struct map repeats;   /* whether the call before a return address is in a loop */
};

struct search {
    const struct context_finder *finder;
    pid_t pid;
    uint64_t start_ns;
    mappings_t mappings;
    struct map modules; /* by their starts */
};

static const struct file_mapping *mapping_at(const struct search *search, uint64_t address)
{
    const struct file_mapping *mapping = array_at_or_below(&search->mappings, start, address);

    return mapping && address < mapping->end && mapping->executable ? mapping : NULL;
}

static struct module *module_of(struct search *search, const struct file_mapping *mapping)
{
    struct module *module;

    while (mapping->offset && mapping > search->mappings.items &&
           mapping[-1].inode == mapping->inode)
        mapping--;
    module = map_intern(&search->modules, mapping->start, sizeof *module);
    if (module->start)
        return module;
    module->start = mapping->start;
    if (same_text(mapping->path, VDSO_PATH)) {
        module->rules = unwind_rules_of_vdso();
        return module;
    }
    module->binary = identify_loaded_module(search->finder->binaries, search->pid, mapping->start);
    if (module->binary && numbered_symbols(module->binary))
        module->rules = unwind_rules_create(module->binary->symbols);
    else
        module->binary = NULL;
    return module;
}

static void module_destroy(void *argument)
{
    struct module *module = argument;

    unwind_rules_destroy(module->rules);
    disassembler_destroy(module->code);
    map_clear(&module->functions, free);
    map_clear(&module->repeats, free);
    free(module);
}

static struct unwind_rules *find_rules(void *search, uint64_t address, uint64_t *offset)
{
    const struct file_mapping *mapping = mapping_at(search, address);

    if (!mapping)
        return NULL;
    *offset = address - mapping->start + mapping->offset;
    return module_of(search, mapping)->rules;
}

static bool read_memory(void *search, uint64_t address, void *bytes, size_t size)
{
    return process_read_memory(((struct search *)search)->pid, address, bytes, size);
}

/* One of an earlier attach, whose call is still open. */
static uint64_t behind_stub(void *search, uint64_t address)
{
    struct stub_targets targets;

    return arch_read_stub(read_memory, search, address, &targets) ? targets.caller : 0;
}

static uint64_t code_address(const struct unwound_frame *frame)
{
    return frame->address - frame->is_return_address;
}

/* Null if the frame is in no binary that can be read. */
static struct module *module_at(struct search *search, const struct unwound_frame *frame)
{
    const struct file_mapping *mapping = mapping_at(search, code_address(frame));
    struct module *module = mapping ? module_of(search, mapping) : NULL;

    return module && module->binary ? module : NULL;
}

static uint64_t in_file(const struct module *module, uint64_t address)
{
    return address - module->start + module->binary->file.base;
}

static bool is_patched(const struct binaries *binaries, const struct probe_target *function)
{
    array_for_each(code, &binaries->all)
        if ((*code)->patched == function->binary)
            array_for_each(trampoline, &(*code)->trampolines)
                if (trampoline->kind == FUNCTION_PATCHED &&
                    trampoline->symbol.address == function->symbol.address)
                    return true;
    return false;
}

/* FUNCTION_OTHER if it calls no hook. */
static enum function_kind kind_by_hook(struct search *search, const struct module *module,
                                       const struct probe_target *function)
{
    size_t size = module->binary->has_hooks ? MIN(function->symbol.size, LONGEST_PROLOGUE) : 0;
    uint64_t start = function->symbol.address - module->binary->file.base + module->start, offset;
    struct unwind_rules *rules = find_rules(search, start, &offset);

    for (size_t i = 0; rules && i < size; i++) {
        const char *import = unwind_import_at(rules, offset + i, true);

        if (import && is_entry_hook(import))
            return starts_with(import, "__cyg") ? FUNCTION_PAIRED : FUNCTION_PG;
    }
    return FUNCTION_OTHER;
}

/* Many threads have the same functions open. */
static struct probe_target function_at(struct search *search, struct module *module,
                                       uint64_t address)
{
    struct probe_target *function = map_intern(&module->functions, address, sizeof *function);

    if (function->binary)
        return *function;
    function->binary = module->binary;
    function->symbol = binary_function_at(module->binary->symbols, in_file(module, address));
    function->kind = is_patched(search->finder->binaries, function)
                         ? FUNCTION_PATCHED
                         : kind_by_hook(search, module, function);
    return *function;
}

static bool may_repeat(struct module *module, const struct symbol *caller, uint64_t return_address)
{
    bool *repeats = map_get(&module->repeats, return_address);

    if (!repeats) {
        module->code =
            module->code ?: disassembler_create(&module->binary->file, &module->binary->linkage);
        repeats = map_intern(&module->repeats, return_address, sizeof *repeats);
        *repeats = arch_call_may_repeat(module->code, caller->address + caller->size,
                                        in_file(module, return_address));
    }
    return *repeats;
}

static bool is_in_libc(struct search *search, const struct unwound_frame *frame)
{
    const struct module *module = module_at(search, frame);
    const char *name = module ? basename(module->binary->module.path) : "";

    return starts_with(name, "libc.so") || starts_with(name, "libc-2") ||
           starts_with(name, "libpthread");
}

static bool is_outermost(struct search *search, const struct unwound_frame *frame)
{
    uint64_t offset;
    struct unwind_rules *rules = find_rules(search, code_address(frame), &offset);
    const struct unwind_rule *rule = rules ? unwind_rule_at(rules, offset, true) : NULL;

    return rule && !rule->registers[arch_unwinding.program_counter].count;
}

/* From `main` or the thread's function inwards, and not into a signal handler. */
static void add_frames(struct search *search, const struct thread_stack *stack,
                       const struct unwound_frame *frames, size_t count, struct context *context)
{
    const struct unwound_frame *caller = frames + count - 1;
    bool is_whole = is_outermost(search, caller);

    while (is_whole && caller > frames && is_in_libc(search, caller - 1))
        caller--;
    for (; caller > frames && caller->is_return_address; caller--) {
        const struct unwound_frame *own = caller - 1;
        struct module *module = module_at(search, own);
        const struct context_frame *outer =
            context->frames.count ? array_last(&context->frames) : NULL;
        struct context_frame frame = {caller->stack_pointer - sizeof frame.slot,
                                      .stack_pointer = own->stack_pointer};
        uint64_t offset = frame.slot - frames->stack_pointer;

        if (!module || offset > stack->bytes.count - sizeof frame.slot)
            break;
        memcpy(&frame.slot_value, stack->bytes.items + offset, sizeof frame.slot_value);
        frame.target = function_at(search, module, code_address(own));
        frame.is_lasting =
            frame.target.kind != FUNCTION_OTHER ||
            (outer ? outer->is_lasting && !may_repeat(module_at(search, caller),
                                                      &outer->target.symbol, caller->address)
                   : is_whole);
        array_add(&context->frames, frame);
    }
    context->intact = context->frames.count;
    context->roots = is_whole && context->intact;
}

/* The hooks skip what is outside every call of -F, and have not seen this one start. */
static void follow_filters(const struct context_finder *finder, struct context *context, pid_t tid,
                           uint64_t now_ns)
{
    struct hook_filter_settings *filter = &finder->session->settings.filter;
    struct pool *pool = finder->session->pool;

    if (!filter->is_used || filter->starts_inside)
        return;
    /* A short call is over by now, and should not cost the whole run its speed. */
    context_check(context, tid, now_ns);
    for (size_t i = 0, count = context_count_lasting(context); i < count; i++) {
        uint32_t function = probes_function_of(finder->probes, &context->frames.items[i].target);

        filter->starts_inside |=
            !!(finder->rules->functions.items[function].effects & EFFECT_FILTER);
    }
    if (!filter->starts_inside)
        return;
    pool->settings.filter = *filter;
    shared_add(&pool->filter_changes, 1);
    pool_publish_changes(pool);
}

static struct context *find_context(struct search *search, const struct thread_stack *stack)
{
    AUTO_FREE struct unwound_frame *frames = allocate(MOST_CONTEXT_FRAMES, sizeof *frames);
    struct context *context = allocate(1, sizeof *context);
    struct stack_sample sample = {.stack = cursor_over(stack->bytes.items, stack->bytes.count)};
    size_t count;

    context->probes = search->finder->probes;
    context->stack_pointer = stack->registers[arch_unwinding.stack_pointer];
    context->found_ns = search->start_ns;
    if (search->finder->use == CONTEXT_NONE || stack->bytes.count < sizeof(uint64_t))
        return context;
    memcpy(sample.registers, stack->registers, sizeof sample.registers);
    count = unwind_stack(&sample, &(struct process_code){find_rules, behind_stub, search}, frames,
                         MOST_CONTEXT_FRAMES);
    add_frames(search, stack, frames, count, context);
    if (search->finder->use == CONTEXT_IN_RING)
        context_cut(context, context_count_lasting(context));
    follow_filters(search->finder, context, stack->tid, context->found_ns);
    return context;
}

void context_finder_take(const struct context_finder *finder, pid_t pid,
                         const thread_stacks_t *stacks)
{
    struct search search = {finder, pid, .start_ns = clock_ns(CLOCK_MONOTONIC)};

    process_list_mappings(pid, UINT64_MAX, &search.mappings);
    array_for_each(stack, stacks)
        streams_add_waiting(finder->streams, pid, stack->tid, find_context(&search, stack),
                            finder->use == CONTEXT_FROM_START ? search.start_ns : 0);
    map_clear(&search.modules, module_destroy);
    mappings_free(&search.mappings);
}

void context_finder_follow_filters(struct context_finder *finder, bool counts_levels)
{
    if (counts_levels)
        finder->use = CONTEXT_NONE;
    array_for_each(each, &finder->streams->all) {
        struct stream *stream = *each;

        if (stream->tracker.context && counts_levels)
            context_cut(stream->tracker.context, 0);
        else if (stream->tracker.context)
            follow_filters(finder, stream->tracker.context, stream->origin.tid,
                           clock_ns(CLOCK_MONOTONIC));
    }
}
