/* Decides which functions can be patched. Only the first instruction moves, so most can. */
#include "arch/aarch64/tool/disassembler.h"
#include "utils/base/text.h"

enum finding {
    IS_CALLED = 1,
    LOOPS_TO_START = 2,
    RUNS_EARLY = 4,
    USES_RETURN_ADDRESS = 8,
    JUMPS_TO_SUCH_USE = 16,
    IS_INSTRUMENTED = 32,
};

/* A branch from one function to another, by their indices. */
struct link {
    size_t from;
    size_t to;
    bool is_call;
};

struct analysis {
    struct disassembler *code;
    candidates_t *functions;
    uint8_t *findings; /* the last is for addresses in no function */
    ARRAY(struct link) links;
};

static size_t index_around(const struct analysis *analysis, uint64_t address)
{
    size_t before = array_count_up_to(analysis->functions, symbol.address, address);
    const struct symbol *symbol = before ? &analysis->functions->items[before - 1].symbol : NULL;

    return symbol && address - symbol->address < symbol->size ? before - 1
                                                              : analysis->functions->count;
}

static void examine(struct analysis *analysis, size_t index)
{
    const struct symbol *symbol = &analysis->functions->items[index].symbol;
    struct loadable *file = analysis->code->file;
    uint64_t end = code_end(file, symbol->address, symbol->size);

    if (arch_is_instrumented(analysis->code, symbol->address, symbol->size))
        analysis->findings[index] |= IS_INSTRUMENTED;
    else if (arch_may_load_return_address(file, analysis->code->linkage, symbol->address,
                                          symbol->size))
        analysis->findings[index] |= USES_RETURN_ADDRESS;
    for (uint64_t at = symbol->address; at < end; at += INSTRUCTION_SIZE) {
        uint32_t op = instruction_at(file, at);
        uint64_t target = branch_target(op, at);
        size_t other = target ? index_around(analysis, target) : analysis->functions->count;

        if (other == analysis->functions->count)
            continue;
        if (target == analysis->functions->items[other].symbol.address)
            analysis->findings[other] |= is_bl(op)        ? IS_CALLED
                                         : other == index ? LOOPS_TO_START
                                                          : 0;
        if (other != index)
            array_add(&analysis->links, {index, other, is_bl(op)});
    }
}

static void mark_resolvers(const struct analysis *analysis)
{
    addresses_t resolvers = {0};

    find_resolvers(analysis->code->linkage, &resolvers);
    array_for_each(address, &resolvers)
        analysis->findings[index_around(analysis, *address)] |= RUNS_EARLY;
    array_free(&resolvers);
}

static void spread_findings(const struct analysis *analysis)
{
    for (bool changed = true; changed;) {
        changed = false;
        array_for_each(link, &analysis->links) {
            uint8_t *from = &analysis->findings[link->from], *to = &analysis->findings[link->to];
            uint8_t old_from = *from, old_to = *to;

            *to |= *from & RUNS_EARLY;
            if (!link->is_call && *to & (USES_RETURN_ADDRESS | JUMPS_TO_SUCH_USE))
                *from |= JUMPS_TO_SUCH_USE;
            changed |= *from != old_from || *to != old_to;
        }
    }
}

/* Linkers' veneers have symbols but no frame rules, and clang's outlined pieces have no frames. */
static bool is_entered_by_call(struct loadable *file, const struct candidate *function,
                               uint8_t findings)
{
    const struct symbol *symbol = &function->symbol;
    uint32_t first = instruction_at(file, symbol->address);
    struct frame_rule rule;

    if (symbol->address == file->entry || starts_with(symbol->name, "OUTLINED_FUNCTION_") ||
        (!*symbol->name && !(findings & IS_CALLED)))
        return false;
    if (loadable_frame_at(file, symbol->address, &rule))
        return rule.base == STACK_POINTER && rule.offset == 0;
    /* gcc starts the rules only after the room that it leaves for a patch. */
    return !strstr(symbol->name, "_veneer") &&
           (findings & IS_CALLED || !symbol->local || first == OP_NOP || first == OP_BTI_C);
}

static const char *judge(struct loadable *file, const struct candidate *function, uint8_t findings)
{
    uint32_t first = instruction_at(file, function->symbol.address);
    bool loads_literal = (first & 0x3b000000) == 0x18000000;
    bool loads_exclusive = (first & 0x3fc00000) == 0x08400000;

    if (function->symbol.size < INSTRUCTION_SIZE || function->symbol.address % INSTRUCTION_SIZE)
        return "its symbol has no size";
    if (findings & IS_INSTRUMENTED && !function->wrapped.role)
        return "it is instrumented already";
    if (findings & RUNS_EARLY)
        return "an ifunc resolver runs it, before the program can be patched";
    if (!is_entered_by_call(file, function, findings))
        return "it is not entered by a call";
    if (findings & USES_RETURN_ADDRESS)
        return "it uses its return address";
    if (findings & JUMPS_TO_SUCH_USE)
        return "it jumps to code that uses its return address";
    if (findings & LOOPS_TO_START)
        return "it has a loop that goes back to its first instruction";
    if (is_call(first) || loads_literal || loads_exclusive)
        return "its first instruction cannot be moved";
    return NULL;
}

void arch_judge_candidates(struct disassembler *code, candidates_t *functions)
{
    AUTO_FREE uint8_t *findings = allocate(functions->count + 1, sizeof *findings);
    struct analysis analysis = {code, functions, findings, {0}};

    for (size_t i = 0; i < functions->count; i++)
        examine(&analysis, i);
    mark_resolvers(&analysis);
    spread_findings(&analysis);
    array_for_each(function, functions) {
        if (function->is_wanted && !function->refusal)
            function->refusal = judge(code->file, function, findings[function - functions->items]);
        function->moved_start = function->symbol.address;
        function->moved_end = function->moved_start + INSTRUCTION_SIZE;
    }
    array_free(&analysis.links);
}
