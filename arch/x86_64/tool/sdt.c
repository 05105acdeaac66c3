/* Finds room for a jump around the one-byte nop of an SDT probe, and reads its operands. */
#include "arch/contract/tool/sdt.h"

#include <ctype.h>

#include "arch/x86_64/tool/prologue.h"
#include "utils/base/text.h"

/* That are moved on either side of a nop. */
enum { MOST_INSTRUCTIONS = 24 };

struct surroundings {
    struct disassembler *code;
    instructions_t body;
    arrivals_t arrivals; /* in order; from other functions and from tables */
    /* No other patch lies between these. */
    uint64_t low;
    uint64_t high;
};

static uint64_t end_of_patch(const struct candidate *patch)
{
    return MAX(patch->moved_end, patch->moved_start + JUMP_SIZE);
}

/* Returns whether one of them has the address already. */
static bool keep_clear_of(struct surroundings *around, const candidates_t *patches,
                          uint64_t address)
{
    size_t before = array_count_up_to(patches, moved_start, address);

    if (before)
        around->low = MAX(around->low, end_of_patch(&patches->items[before - 1]));
    if (before < patches->count)
        around->high = MIN(around->high, patches->items[before].moved_start);
    return before && address < patches->items[before - 1].moved_end;
}

/* Whether anything leads into the middle of the patch's bytes, other than a jump that is moved too.
 */
static bool is_led_into(const struct surroundings *around, const struct candidate *patch)
{
    uint64_t start = patch->moved_start, end = end_of_patch(patch);
    const struct arrival *last = array_at_or_below(&around->arrivals, address, end - 1);

    array_for_each(each, &around->body)
        if (each->target > start && each->target < end &&
            (each->address - start >= patch->moved_end - start || !is_jump(each) ||
             each->target >= patch->moved_end))
            return true;
    return last && last->address > start;
}

/* The shortest stretch of instructions from `first` on that has the nop, and room for a jump. */
static bool try_patch(struct surroundings *around, const struct instruction *first,
                      const struct instruction *nop, struct candidate *patch)
{
    bool is_reached = true;

    for (const struct instruction *last = first;
         last <= array_last(&around->body) && last - nop < MOST_INSTRUCTIONS; last++) {
        *patch = (struct candidate){.moved_start = first->address, .moved_end = end_of(last)};
        /* What nothing here leads to may be a handler. */
        is_reached = is_reached || is_target(&around->body, last->address);
        if ((!is_reached && !last->is_padding) || last->is_landing ||
            !can_be_moved(around->code, last, first->address) || first->address < around->low ||
            end_of_patch(patch) > around->high)
            return false;
        is_reached = is_reached && goes_on(last);
        if (last >= nop && !is_led_into(around, patch) &&
            (end_of(last) == end_of_patch(patch) ||
             (!is_reached && is_padded(around->code, end_of(last), end_of_patch(patch)))))
            return true;
        /* Its return would land in the middle. */
        if (is_call(last))
            return false;
    }
    return false;
}

static const char *find_patch(struct surroundings *around, const struct candidate *function,
                              uint64_t address, candidates_t *patches)
{
    const struct instruction *nop;
    struct candidate patch;

    if (!function || address - function->symbol.address >= function->symbol.size)
        return "it is in no function that the symbols or the unwind table have";
    if (function->refusal)
        return function->refusal;
    if (!decode_range(around->code, function->symbol.address, function->symbol.size, &around->body))
        return "its function has an instruction that capstone cannot decode";
    nop = instruction_at(&around->body, address);
    if (!nop || !nop->is_padding)
        return "it is no nop";
    for (const struct instruction *first = nop + 1;
         first-- > around->body.items && nop - first < MOST_INSTRUCTIONS;) {
        if (try_patch(around, first, nop, &patch)) {
            array_add(patches, patch);
            return NULL;
        }
    }
    return JUMPED_INTO;
}

void arch_judge_sdt_sites(struct disassembler *code, candidates_t *functions,
                          const candidates_t *others, sdt_sites_t *sites, candidates_t *patches)
{
    struct surroundings around = {.code = code};

    find_all_arrivals(code, functions, &around.arrivals);
    array_for_each(site, sites) {
        around.low = 0;
        around.high = UINT64_MAX;
        if (!keep_clear_of(&around, others, site->address) &&
            !keep_clear_of(&around, patches, site->address))
            site->refusal =
                find_patch(&around, array_at_or_below(functions, symbol.address, site->address),
                           site->address, patches);
    }
    array_free(&around.body);
    array_free(&around.arrivals);
}

/* As in "rdi", "r8d" or "ah". False for any other. */
static bool parse_register(const char *name, struct sdt_operand *operand)
{
    static const char *const names[][5] = {
        {"rax", "eax", "ax", "al", "ah"}, {"rdx", "edx", "dx", "dl", "dh"},
        {"rcx", "ecx", "cx", "cl", "ch"}, {"rbx", "ebx", "bx", "bl", "bh"},
        {"rsi", "esi", "si", "sil", ""},  {"rdi", "edi", "di", "dil", ""},
        {"rbp", "ebp", "bp", "bpl", ""},  {"rsp", "esp", "sp", "spl", ""}};
    const size_t high_byte = 4;
    bool is_vector = starts_with(name, "xmm");
    unsigned long number = strtoul(name + strcspn(name, "0123456789"), NULL, 10);

    for (size_t i = 0; *name && i < COUNT_OF(names) * COUNT_OF(*names); i++) {
        if (same_text(name, names[i / COUNT_OF(*names)][i % COUNT_OF(*names)])) {
            operand->base = i / COUNT_OF(*names);
            operand->number += i % COUNT_OF(*names) == high_byte;
            return true;
        }
    }
    operand->base = is_vector ? XMM0 + number : number;
    return number <= R15 && (is_vector || (*name == 'r' && number >= R8));
}

/* A sum of numbers and at most one name, as in "-8", "table+16" or "16+table". */
static bool parse_sum(const char *text, const char *end, struct sdt_operand *operand)
{
    while (text < end) {
        char *after;
        size_t length;

        text += *text == '+';
        length = strcspn(text, "+-(");
        if (*text == '-' || isdigit((unsigned char)*text)) {
            operand->number += strtoull(text, &after, 0);
            length = after - text;
        } else if (*operand->variable || length >= sizeof operand->variable) {
            return false;
        } else {
            memcpy(operand->variable, text, length);
        }
        if (!length)
            return false;
        text += length;
    }
    return true;
}

struct sdt_operand arch_parse_sdt_operand(const char *text)
{
    const char *bracket = strchrnul(text, '(');
    AUTO_FREE char *base =
        starts_with(bracket, "(%") ? copy_prefix(bracket + 2, strcspn(bracket + 2, ")")) : NULL;
    struct sdt_operand operand = {0};

    if (*text == '%')
        operand.place = parse_register(text + 1, &operand) ? SDT_REGISTER : SDT_UNKNOWN;
    else if (!parse_sum(text + (*text == '$'), bracket, &operand))
        operand.place = SDT_UNKNOWN;
    else if (*text == '$')
        operand.place = *operand.variable ? SDT_UNKNOWN : SDT_CONSTANT;
    else if (*operand.variable)
        operand.place = !*bracket || same_text(bracket, "(%rip)") ? SDT_VARIABLE : SDT_UNKNOWN;
    else if (base && !strchr(base, ',') && parse_register(base, &operand))
        operand.place = SDT_MEMORY;
    return operand;
}
