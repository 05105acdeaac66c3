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

struct survey {
    struct disassembler *code;
    candidates_t *functions;
    struct findings *findings;
    ARRAY(struct candidate *) queue;
    ARRAY(struct edge) edges;
    addresses_t arrivals; /* where other code than the function's own jumps can lead */
    instructions_t body;
};

static struct findings *findings_of(const struct survey *survey, const struct candidate *function)
{
    return &survey->findings[function - survey->functions->items];
}

static struct candidate *function_before(const struct survey *survey, uint64_t address)
{
    size_t before = array_count_up_to(survey->functions, symbol.address, address);

    return before ? &survey->functions->items[before - 1] : NULL;
}

static bool contains(const struct candidate *function, uint64_t address)
{
    return address - function->symbol.address < function->symbol.size;
}

static struct candidate *function_around(const struct survey *survey, uint64_t address)
{
    struct candidate *function = function_before(survey, address);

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
static void arrive(const struct survey *survey, uint64_t address)
{
    struct candidate *function = function_before(survey, address - 1);

    if (function && is_in_patch(function, address))
        refuse(function, JUMPED_INTO);
}

static void enqueue(struct survey *survey, struct candidate *function)
{
    if (!findings_of(survey, function)->is_queued)
        array_add(&survey->queue, function);
    findings_of(survey, function)->is_queued = true;
}

/* Entries are addresses, or offsets from the table. It ends at the first that leads elsewhere. */
static void follow_table(const struct survey *survey, struct candidate *function, uint64_t table,
                         bool is_relative)
{
    const struct section *section = loadable_section_at(survey->code->file, table);
    struct cursor entries = loadable_bytes_at(survey->code->file, table);

    while (section && !section->is_code && entries.left >= (is_relative ? 4 : 8)) {
        uint64_t target =
            is_relative ? table + (int32_t)cursor_fixed(&entries, 4) : cursor_fixed(&entries, 8);
        const struct candidate *other = function_around(survey, target);

        /* A case that cannot happen points just past the function. */
        if (!instruction_at(&survey->body, target) && !(other && other->is_fragment) &&
            target != function->symbol.address + function->symbol.size)
            break;
        if (is_in_patch(function, target))
            refuse(function, JUMPED_INTO);
    }
}

static void follow_instructions(struct survey *survey, struct candidate *function)
{
    struct findings *findings = findings_of(survey, function);

    array_for_each(each, &survey->body) {
        struct candidate *other = is_jump(each) ? function_around(survey, each->target) : NULL;

        findings->jumps_indirectly |= each->flow == FLOW_INDIRECT_JUMP && !each->operand;
        /* In assembly one function can lie inside another. */
        if (each->target && (!contains(function, each->target) ||
                             function_before(survey, each->target) != function))
            array_add(&survey->arrivals, each->target);
        if (each->is_lea && each->operand)
            array_add(&survey->arrivals, each->operand);
        if (other && other != function) {
            array_add(&survey->edges, {function, other, each->target});
            enqueue(survey, other);
        }
    }
    if (!findings->jumps_indirectly || !function->moved_end)
        return;
    array_for_each(each, &survey->body) {
        if (each->is_lea && each->operand)
            follow_table(survey, function, each->operand, true);
        if (each->constant && survey->code->file->base) {
            follow_table(survey, function, each->constant, false);
            array_add(&survey->arrivals, each->constant);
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

static const char *judge(struct survey *survey, struct candidate *function, bool is_instrumented)
{
    const struct findings *findings = findings_of(survey, function);
    bool is_last = function == array_last(survey->functions);

    if (!function->symbol.size)
        return "its symbol has no size";
    if (is_instrumented)
        return "it is instrumented already";
    if (findings->runs_early)
        return "an ifunc resolver runs it, before the program can be patched";
    if (!is_entered_by_call(survey->code, function->symbol.address))
        return "it is not entered by a call";
    if (!survey->body.count || (!findings->is_decoded && !starts_with_room(&survey->body)))
        return "it has an instruction that capstone cannot decode";
    return choose_moved_code(survey->code, &survey->body,
                             is_last ? UINT64_MAX : function[1].symbol.address, function);
}

static void examine(struct survey *survey, struct candidate *function)
{
    struct findings *findings = findings_of(survey, function);
    bool is_instrumented;

    findings->is_decoded =
        decode_range(survey->code, function->symbol.address, function->symbol.size, &survey->body);
    /* -finstrument-functions passes the return address to a hook, which knows about stubs. */
    is_instrumented = calls_hook(survey->code, &survey->body);
    /* A retpoline only replaces the return address of its own call. */
    findings->uses_return_address =
        !is_instrumented && uses_return_address(survey->code, &survey->body) &&
        follow_stub(survey->code->file, function->symbol.address).source != PLT_REGISTER;
    if (function->is_wanted && !function->refusal)
        refuse(function, judge(survey, function, is_instrumented));
    follow_instructions(survey, function);
}

static void enqueue_with_neighbours(struct survey *survey, struct candidate *function)
{
    uint64_t start = function->symbol.address;

    for (struct candidate *other = function; other-- > survey->functions->items;) {
        if (other->symbol.address + other->symbol.size + SHORT_JUMP_REACH < start)
            break;
        enqueue(survey, other);
    }
    for (struct candidate *other = function; other <= array_last(survey->functions); other++) {
        if (other->symbol.address > start + 2 * SHORT_JUMP_REACH)
            break;
        enqueue(survey, other);
    }
}

/* The counts of what runs while the loader relocates would be too low. */
static void find_early_functions(struct survey *survey)
{
    relocations_t relocations = {0};
    struct dynamic_symbol symbol;
    addresses_t reached = {0};

    linkage_relocations(survey->code->linkage, R_X86_64_IRELATIVE, &relocations);
    array_for_each(relocation, &relocations)
        array_add(&reached, relocation->addend);
    for (size_t i = 0; linkage_symbol(survey->code->linkage, i, &symbol); i++)
        if (symbol.is_defined && symbol.type == STT_GNU_IFUNC)
            array_add(&reached, symbol.address);
    while (reached.count) {
        struct candidate *function = function_around(survey, reached.items[--reached.count]);

        if (!function || findings_of(survey, function)->runs_early)
            continue;
        findings_of(survey, function)->runs_early = true;
        decode_range(survey->code, function->symbol.address, function->symbol.size, &survey->body);
        array_for_each(each, &survey->body)
            if (each->target)
                array_add(&reached, each->target);
    }
    array_free(&reached);
    array_free(&relocations);
}

/* Code with no name may be a fragment, unless there are bytes that call it. */
static void find_unnamed_fragments(const struct survey *survey)
{
    bool any = false;

    array_for_each(function, survey->functions)
        if (!*function->symbol.name)
            any = function->is_fragment = true;
    array_for_each(section, &survey->code->file->sections) {
        for (uint64_t at = 0; any && section->is_code && at + JUMP_SIZE <= section->size; at++) {
            uint64_t target =
                section->address + at + JUMP_SIZE + displacement_at(section->bytes + at + 1);
            struct candidate *called =
                section->bytes[at] == CALL ? function_before(survey, target) : NULL;

            if (called && called->symbol.address == target && !*called->symbol.name)
                called->is_fragment = false;
        }
    }
    array_for_each(function, survey->functions)
        if (function->is_fragment)
            refuse(function, "it has no name and no direct call, so it may be part of another");
}

static void search_for_long_jumps(const struct survey *survey, const struct section *section)
{
    for (uint64_t at = 0; at + JUMP_SIZE <= section->size; at++) {
        const uint8_t *byte = section->bytes + at;
        const struct candidate *function;

        if (*byte != CALL && *byte != JUMP && !(at && byte[-1] == 0x0f && (*byte & 0xf0) == 0x80))
            continue;
        function = function_around(survey, section->address + at);
        if (function && findings_of(survey, function)->is_decoded)
            at = function->symbol.address + function->symbol.size - section->address - 1;
        else
            arrive(survey, section->address + at + JUMP_SIZE + displacement_at(byte + 1));
    }
}

/* The labels of computed gotos: in place, or as the addends of relocations. */
static void search_for_labels(const struct survey *survey, const struct section *section)
{
    struct cursor words = cursor_over(section->bytes, section->size);

    cursor_skip(&words, -section->address % 8);
    while (words.left >= 8) {
        uint64_t word = cursor_fixed(&words, 8);
        const struct candidate *function =
            word < survey->code->file->end ? function_around(survey, word) : NULL;

        if (function && findings_of(survey, function)->jumps_indirectly)
            arrive(survey, word);
    }
}

static void follow_edges(const struct survey *survey)
{
    array_for_each(edge, &survey->edges)
        if (edge->to->is_fragment)
            findings_of(survey, edge->to)->owner = edge->from;
    array_for_each(edge, &survey->edges)
        if (findings_of(survey, edge->from)->owner == edge->to &&
            is_in_patch(edge->to, edge->target))
            refuse(edge->to, JUMPED_INTO);
    array_for_each(function, survey->functions)
        if (findings_of(survey, function)->uses_return_address)
            refuse(function, "it uses its return address");
    for (bool changed = true; changed;) {
        changed = false;
        array_for_each(edge, &survey->edges) {
            if (findings_of(survey, edge->from)->uses_return_address ||
                !findings_of(survey, edge->to)->uses_return_address)
                continue;
            changed = findings_of(survey, edge->from)->uses_return_address = true;
            refuse(edge->from, "it jumps to code that uses its return address");
        }
    }
}

void arch_survey(struct disassembler *code, candidates_t *functions)
{
    struct survey survey = {.code = code,
                            .functions = functions,
                            .findings = allocate(functions->count + 1, sizeof *survey.findings)};

    find_unnamed_fragments(&survey);
    find_early_functions(&survey);
    array_for_each(function, functions) {
        if (function->is_wanted && !function->refusal)
            enqueue_with_neighbours(&survey, function);
        array_add(&survey.arrivals, function->symbol.address);
    }
    for (size_t i = 0; i < survey.queue.count; i++)
        examine(&survey, survey.queue.items[i]);
    array_for_each(address, &survey.arrivals)
        arrive(&survey, *address);
    array_for_each(section, &code->file->sections)
        (section->is_code ? search_for_long_jumps : search_for_labels)(&survey, section);
    follow_edges(&survey);
    array_free(&survey.body);
    array_free(&survey.arrivals);
    array_free(&survey.edges);
    array_free(&survey.queue);
    free(survey.findings);
}
