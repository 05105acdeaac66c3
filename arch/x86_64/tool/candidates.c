/*
 * Decides which functions can be patched, from what leads to them. It disassembles only the wanted
 * functions, their neighbours and what those jump to; in the rest it looks for bytes that could be
 * a long jump.
 */
#include "arch/x86_64/tool/prologue.h"

enum { SHORT_JUMP_REACH = 128 };

struct findings {
    bool is_queued;
    bool is_decoded;
    bool runs_early;
    bool uses_return_address;
    bool jumps_indirectly;
    const struct candidate *owner; /* of a fragment */
};

/* A jump from one function to another. */
struct edge {
    struct candidate *from;
    struct candidate *to;
    uint64_t target;
};

struct analysis {
    struct disassembler *code;
    candidates_t *functions;
    struct findings *findings;
    ARRAY(struct candidate *) queue;
    ARRAY(struct edge) edges;
    addresses_t arrivals; /* where other code than the function's own jumps can lead */
    instructions_t body;
};

static struct findings *findings_of(const struct analysis *analysis,
                                    const struct candidate *function)
{
    return &analysis->findings[function - analysis->functions->items];
}

static struct candidate *function_before(const struct analysis *analysis, uint64_t address)
{
    size_t before = array_count_up_to(analysis->functions, symbol.address, address);

    return before ? &analysis->functions->items[before - 1] : NULL;
}

static bool contains(const struct candidate *function, uint64_t address)
{
    return address - function->symbol.address < function->symbol.size;
}

static struct candidate *function_around(const struct analysis *analysis, uint64_t address)
{
    struct candidate *function = function_before(analysis, address);

    return function && contains(function, address) ? function : NULL;
}

static void refuse(struct candidate *function, const char *reason)
{
    if (function->is_wanted && !function->refusal)
        function->refusal = reason;
}

static bool is_in_patch(const struct candidate *function, uint64_t address)
{
    return function->moved_end && address >= function->symbol.address &&
           address < MAX(function->moved_end, function->moved_start + JUMP_SIZE);
}

/* To arrive at a function's very start is to call it. */
static void arrive(const struct analysis *analysis, uint64_t address)
{
    struct candidate *function = function_before(analysis, address - 1);

    if (function && is_in_patch(function, address))
        refuse(function, JUMPED_INTO);
}

static void enqueue(struct analysis *analysis, struct candidate *function)
{
    if (!findings_of(analysis, function)->is_queued)
        array_add(&analysis->queue, function);
    findings_of(analysis, function)->is_queued = true;
}

/* Entries are addresses, or offsets from the table. It ends at the first that leads elsewhere. */
static void follow_table(const struct analysis *analysis, struct candidate *function,
                         uint64_t table, bool is_relative)
{
    const struct section *section = loadable_section_at(analysis->code->file, table);
    struct cursor entries = loadable_bytes_at(analysis->code->file, table);

    while (section && !section->is_code && entries.left >= (is_relative ? 4 : 8)) {
        uint64_t target =
            is_relative ? table + (int32_t)cursor_fixed(&entries, 4) : cursor_fixed(&entries, 8);
        const struct candidate *other = function_around(analysis, target);

        /* A case that cannot happen points just past the function. */
        if (!instruction_at(&analysis->body, target) && !(other && other->is_fragment) &&
            target != function->symbol.address + function->symbol.size)
            break;
        if (is_in_patch(function, target))
            refuse(function, JUMPED_INTO);
    }
}

static void follow_instructions(struct analysis *analysis, struct candidate *function)
{
    struct findings *findings = findings_of(analysis, function);

    array_for_each(each, &analysis->body) {
        struct candidate *other = is_jump(each) ? function_around(analysis, each->target) : NULL;

        findings->jumps_indirectly |= each->flow == FLOW_INDIRECT_JUMP && !each->operand;
        /* In assembly one function can lie inside another. */
        if (each->target && (!contains(function, each->target) ||
                             function_before(analysis, each->target) != function))
            array_add(&analysis->arrivals, each->target);
        if (each->is_lea && each->operand)
            array_add(&analysis->arrivals, each->operand);
        if (other && other != function) {
            array_add(&analysis->edges, {function, other, each->target});
            enqueue(analysis, other);
        }
    }
    if (!findings->jumps_indirectly || !function->moved_end)
        return;
    array_for_each(each, &analysis->body) {
        if (each->is_lea && each->operand)
            follow_table(analysis, function, each->operand, true);
        if (each->constant && analysis->code->file->base) {
            follow_table(analysis, function, each->constant, false);
            array_add(&analysis->arrivals, each->constant);
        }
    }
}

/* The compiler has left room for a patch, so nothing jumps there. */
static bool starts_with_room(const instructions_t *body)
{
    uint64_t room = 0;

    array_for_each(each, body) {
        if (each->is_padding)
            room += each->size;
        else if (!each->is_landing)
            break;
    }
    return room >= JUMP_SIZE;
}

static const char *judge(struct analysis *analysis, struct candidate *function,
                         bool is_instrumented)
{
    const struct findings *findings = findings_of(analysis, function);
    bool is_last = function == array_last(analysis->functions);

    if (!function->symbol.size)
        return "its symbol has no size";
    if (is_instrumented)
        return "it is instrumented already";
    if (findings->runs_early)
        return "an ifunc resolver runs it, before the program can be patched";
    if (!is_entered_by_call(analysis->code, function->symbol.address))
        return "it is not entered by a call";
    if (!analysis->body.count || (!findings->is_decoded && !starts_with_room(&analysis->body)))
        return "it has an instruction that capstone cannot decode";
    return choose_moved_code(analysis->code, &analysis->body,
                             is_last ? UINT64_MAX : function[1].symbol.address, function);
}

static void examine(struct analysis *analysis, struct candidate *function)
{
    struct findings *findings = findings_of(analysis, function);
    bool is_instrumented;

    findings->is_decoded = decode_range(analysis->code, function->symbol.address,
                                        function->symbol.size, &analysis->body);
    /* -finstrument-functions passes the return address to a hook, which knows about stubs. */
    is_instrumented = calls_hook(analysis->code, &analysis->body);
    /* A retpoline only replaces the return address of its own call. */
    findings->uses_return_address =
        !is_instrumented && uses_return_address(analysis->code, &analysis->body) &&
        follow_stub(analysis->code->file, function->symbol.address).source != PLT_REGISTER;
    if (function->is_wanted && !function->refusal)
        refuse(function, judge(analysis, function, is_instrumented));
    follow_instructions(analysis, function);
}

static void enqueue_with_neighbours(struct analysis *analysis, struct candidate *function)
{
    uint64_t start = function->symbol.address;

    for (struct candidate *other = function; other-- > analysis->functions->items;) {
        if (other->symbol.address + other->symbol.size + SHORT_JUMP_REACH < start)
            break;
        enqueue(analysis, other);
    }
    for (struct candidate *other = function; other <= array_last(analysis->functions); other++) {
        if (other->symbol.address > start + 2 * SHORT_JUMP_REACH)
            break;
        enqueue(analysis, other);
    }
}

/* The counts of what runs while the loader relocates would be too low. */
static void find_early_functions(struct analysis *analysis)
{
    addresses_t reached = {0};

    find_resolvers(analysis->code->linkage, &reached);
    while (reached.count) {
        struct candidate *function = function_around(analysis, reached.items[--reached.count]);

        if (!function || findings_of(analysis, function)->runs_early)
            continue;
        findings_of(analysis, function)->runs_early = true;
        decode_range(analysis->code, function->symbol.address, function->symbol.size,
                     &analysis->body);
        array_for_each(each, &analysis->body)
            if (each->target)
                array_add(&reached, each->target);
    }
    array_free(&reached);
}

/* Code with no name may be a fragment, unless there are bytes that call it. */
static void find_unnamed_fragments(const struct analysis *analysis)
{
    bool any = false;

    array_for_each(function, analysis->functions)
        if (!*function->symbol.name)
            any = function->is_fragment = true;
    array_for_each(section, &analysis->code->file->sections) {
        for (uint64_t at = 0; any && section->is_code && at + JUMP_SIZE <= section->size; at++) {
            uint64_t target =
                section->address + at + JUMP_SIZE + displacement_at(section->bytes + at + 1);
            struct candidate *called =
                section->bytes[at] == CALL ? function_before(analysis, target) : NULL;

            if (called && called->symbol.address == target && !*called->symbol.name)
                called->is_fragment = false;
        }
    }
    array_for_each(function, analysis->functions)
        if (function->is_fragment)
            refuse(function, "it has no name and no direct call, so it may be part of another");
}

static void search_for_long_jumps(const struct analysis *analysis, const struct section *section)
{
    for (uint64_t at = 0; at + JUMP_SIZE <= section->size; at++) {
        const uint8_t *byte = section->bytes + at;
        const struct candidate *function;

        if (*byte != CALL && *byte != JUMP && !(at && byte[-1] == 0x0f && (*byte & 0xf0) == 0x80))
            continue;
        function = function_around(analysis, section->address + at);
        if (function && findings_of(analysis, function)->is_decoded)
            at = function->symbol.address + function->symbol.size - section->address - 1;
        else
            arrive(analysis, section->address + at + JUMP_SIZE + displacement_at(byte + 1));
    }
}

/* The labels of computed gotos: in place, or as the addends of relocations. */
static void search_for_labels(const struct analysis *analysis, const struct section *section)
{
    struct cursor words = cursor_over(section->bytes, section->size);

    cursor_skip(&words, -section->address % 8);
    while (words.left >= 8) {
        uint64_t word = cursor_fixed(&words, 8);
        const struct candidate *function =
            word < analysis->code->file->end ? function_around(analysis, word) : NULL;

        if (function && findings_of(analysis, function)->jumps_indirectly)
            arrive(analysis, word);
    }
}

static void follow_edges(const struct analysis *analysis)
{
    array_for_each(edge, &analysis->edges)
        if (edge->to->is_fragment)
            findings_of(analysis, edge->to)->owner = edge->from;
    array_for_each(edge, &analysis->edges)
        if (findings_of(analysis, edge->from)->owner == edge->to &&
            is_in_patch(edge->to, edge->target))
            refuse(edge->to, JUMPED_INTO);
    array_for_each(function, analysis->functions)
        if (findings_of(analysis, function)->uses_return_address)
            refuse(function, "it uses its return address");
    for (bool changed = true; changed;) {
        changed = false;
        array_for_each(edge, &analysis->edges) {
            if (findings_of(analysis, edge->from)->uses_return_address ||
                !findings_of(analysis, edge->to)->uses_return_address)
                continue;
            changed = findings_of(analysis, edge->from)->uses_return_address = true;
            refuse(edge->from, "it jumps to code that uses its return address");
        }
    }
}

void arch_judge_candidates(struct disassembler *code, candidates_t *functions)
{
    struct analysis analysis = {.code = code,
                                .functions = functions,
                                .findings =
                                    allocate(functions->count + 1, sizeof *analysis.findings)};

    find_unnamed_fragments(&analysis);
    find_early_functions(&analysis);
    array_for_each(function, functions) {
        if (function->is_wanted && !function->refusal)
            enqueue_with_neighbours(&analysis, function);
        array_add(&analysis.arrivals, function->symbol.address);
    }
    for (size_t i = 0; i < analysis.queue.count; i++)
        examine(&analysis, analysis.queue.items[i]);
    array_for_each(address, &analysis.arrivals)
        arrive(&analysis, *address);
    array_for_each(section, &code->file->sections)
        (section->is_code ? search_for_long_jumps : search_for_labels)(&analysis, section);
    follow_edges(&analysis);
    array_free(&analysis.body);
    array_free(&analysis.arrivals);
    array_free(&analysis.edges);
    array_free(&analysis.queue);
    free(analysis.findings);
}
