#include "arch/contract/tool/patching.h"

#include <linux/prctl.h>

#include "arch/x86_64/tool/instruction.h"

enum { SYSCALL_SIZE = 2, LOAD_EAX = 0xb8, LOAD_SIZE = 5, LOAD_RAX_SIZE = 7, NOT_KNOWN = -1 };

/* The next bytes that could be a `syscall`, from `*at` on. */
static bool find_syscall(const struct section *section, uint64_t *at)
{
    return section->is_code &&
           find_byte_pair(section, at, (struct byte_pair){0x0f, 0x0f, 0xff, 0x05});
}

static bool is_jumped_to(const instructions_t *body, uint64_t after, uint64_t up_to)
{
    array_for_each(each, body)
        if (each->target > after && each->target <= up_to)
            return true;
    return false;
}

static bool loads_constant(const struct instruction *instruction)
{
    const uint8_t *opcode = instruction->bytes + ((*instruction->bytes & 0xf0) == 0x40);

    return instruction->replaces != NO_REGISTER &&
           ((*opcode & 0xf8) == LOAD_EAX || *opcode == 0xc7);
}

/* The instruction just before `at` that puts a constant in a register, or null. */
static const struct instruction *constant_load(const instructions_t *body,
                                               const struct instruction *at, int holder)
{
    for (const struct instruction *each = at; each-- > body->items;) {
        if (each->replaces == holder)
            return loads_constant(each) && !is_jumped_to(body, each->address, at->address) ? each
                                                                                           : NULL;
        if (each->mentions >> holder & 1 || each->is_fixed || !goes_on(each) || is_call(each))
            break;
    }
    return NULL;
}

static long constant_in(const instructions_t *body, const struct instruction *at, int holder)
{
    const struct instruction *load = constant_load(body, at, holder);

    return load ? (long)load->constant : NOT_KNOWN;
}

static uint32_t effects_of(const instructions_t *body, const struct instruction *call)
{
    long number = constant_in(body, call, RAX);

    if (number == SYS_seccomp ||
        (number == SYS_prctl && constant_in(body, call, RDI) == PR_SET_SECCOMP))
        return CALLS_INSTALL_FILTER;
    return number == NOT_KNOWN || changes_mappings(number) ? CALLS_CHANGE_MAPPINGS : 0;
}

/* The function around some bytes that look like a `syscall`. */
struct surroundings {
    struct symbol function;
    instructions_t body;
};

/* Null if no instruction starts there. */
static const struct instruction *decode_around(struct surroundings *around,
                                               struct disassembler *code,
                                               struct function_finder finder, uint64_t address)
{
    if (address - around->function.address >= around->function.size) {
        around->function = finder.find(finder.context, address);
        decode_range(code, around->function.address, around->function.size, &around->body);
    }
    return instruction_at(&around->body, address);
}

/* If so, and no instruction starts there, the bytes are only a part of one. */
static bool is_decoded(const struct surroundings *around, uint64_t address)
{
    return around->body.count && end_of(array_last(&around->body)) > address;
}

uint32_t arch_judge_inline_calls(struct disassembler *code, struct function_finder finder)
{
    struct surroundings around = {0};
    uint32_t effects = 0;

    array_for_each(section, &code->file->sections) {
        for (uint64_t at = 0; find_syscall(section, &at); at += SYSCALL_SIZE) {
            uint64_t address = section->address + at;
            const struct instruction *call = decode_around(&around, code, finder, address);

            if (call)
                effects |= effects_of(&around.body, call);
            else if (!is_decoded(&around, address))
                effects |= CALLS_CHANGE_MAPPINGS;
        }
    }
    array_free(&around.body);
    return effects;
}

/* The next bytes that could be a `syscall` after the number of seccomp or of prctl. */
static bool find_filter_call(const struct section *section, uint64_t *at)
{
    static const uint32_t numbers[] = {SYS_seccomp, SYS_prctl};
    const uint64_t farthest_load = 64;

    for (; find_syscall(section, at); *at += SYSCALL_SIZE) {
        uint64_t back = MIN(*at, farthest_load);

        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            if (memmem(section->bytes + *at - back, back, &numbers[i], sizeof *numbers))
                return true;
    }
    return false;
}

bool arch_may_have_filter_calls(const struct loadable *file)
{
    array_for_each(section, &file->sections)
        if (find_filter_call(section, &(uint64_t){0}))
            return true;
    return false;
}

/* False if the instructions from `load` to `call` cannot run in another place. */
static bool describe_call(const struct instruction *load, const struct instruction *call,
                          struct system_call *found)
{
    if ((load->size != LOAD_SIZE && load->size != LOAD_RAX_SIZE) ||
        call->address - end_of(load) > MOST_BETWEEN)
        return false;
    found->between = call->address - end_of(load);
    for (const struct instruction *each = load + 1; each < call; each++) {
        if (each->target || (each->operand_at && found->displacement))
            return false;
        if (each->operand_at)
            found->displacement = each->address - end_of(load) + each->operand_at;
    }
    return true;
}

/* A prctl whose option is not plain to see may be one too. */
static bool add_filter_call(const instructions_t *body, const struct instruction *call,
                            uint64_t base, system_call_list_t *calls)
{
    const struct instruction *load = constant_load(body, call, RAX);
    bool installs = effects_of(body, call) == CALLS_INSTALL_FILTER;
    struct system_call found;

    if (!load ||
        !(installs || (load->constant == SYS_prctl && constant_in(body, call, RDI) == NOT_KNOWN)))
        return true;
    found = (struct system_call){.offset = load->address - base, .number = load->constant};
    if (!describe_call(load, call, &found))
        return !installs;
    array_add(calls, found);
    return true;
}

bool arch_find_filter_calls(struct disassembler *code, struct function_finder finder,
                            system_call_list_t *calls)
{
    struct surroundings around = {0};
    bool has_all = true;

    array_for_each(section, &code->file->sections) {
        for (uint64_t at = 0; find_filter_call(section, &at); at += SYSCALL_SIZE) {
            const struct instruction *call =
                decode_around(&around, code, finder, section->address + at);

            if (call)
                has_all &= add_filter_call(&around.body, call, code->file->base, calls);
        }
    }
    array_free(&around.body);
    return has_all;
}

/* Whether the bytes could hold an instruction that loads the number of such a call. */
static bool may_load_mapping_number(struct cursor code)
{
    for (size_t at = 0; at + LOAD_SIZE <= code.left; at++)
        if (((code.next[at] & 0xf8) == LOAD_EAX || (at && code.next[at - 1] == 0xc7)) &&
            changes_mappings(displacement_at(code.next + at + 1)))
            return true;
    return false;
}

/* For a call whose number is not a constant just before it: a bit for each register it may be from.
 */
static unsigned number_sources(const instructions_t *body, const struct instruction *call)
{
    for (const struct instruction *each = call; each-- > body->items && goes_on(each);)
        if (each->replaces == RAX)
            return each->mentions | is_jumped_to(body, each->address, call->address) << RAX;
    return 1 << RAX;
}

/* False if it may change mappings, and cannot be diverted. */
static bool add_mapping_call(const instructions_t *body, const struct instruction *call,
                             uint64_t base, system_call_list_t *calls)
{
    const struct instruction *load = constant_load(body, call, RAX);
    struct system_call found;

    if (!load) {
        unsigned sources = number_sources(body, call);

        array_for_each(each, body)
            if (loads_constant(each) && sources >> each->replaces & 1 &&
                changes_mappings(each->constant))
                return false;
        return true;
    }
    if (!changes_mappings(load->constant))
        return true;
    found = (struct system_call){.offset = load->address - base, .number = load->constant};
    if (!describe_call(load, call, &found))
        return false;
    array_add(calls, found);
    return true;
}

/* The code of the function around a call, or what comes before a call that is in none. */
static struct cursor code_around(const struct section *section, struct function_finder finder,
                                 uint64_t at)
{
    struct symbol function = finder.find(finder.context, section->address + at);
    uint64_t start = function.address - section->address;

    if (!function.size || start > at || function.size > section->size - start)
        return cursor_over(section->bytes + at - MIN(at, MOST_BETWEEN), MIN(at, MOST_BETWEEN));
    return cursor_over(section->bytes + start, function.size);
}

/* In glibc, only `syscall` is given such a number by its caller. So few functions are decoded. */
bool arch_find_mapping_calls(struct disassembler *code, struct function_finder finder,
                             system_call_list_t *calls)
{
    struct surroundings around = {0};
    bool has_all = true;

    array_for_each(section, &code->file->sections) {
        for (uint64_t at = 0; has_all && find_syscall(section, &at); at += SYSCALL_SIZE) {
            uint64_t address = section->address + at;
            const struct instruction *call;

            if (!may_load_mapping_number(code_around(section, finder, at)))
                continue;
            call = decode_around(&around, code, finder, address);
            has_all = call ? add_mapping_call(&around.body, call, code->file->base, calls)
                           : is_decoded(&around, address);
        }
    }
    array_free(&around.body);
    return has_all;
}

bool arch_find_any_call(const struct loadable *file, uint64_t address, uint64_t size,
                        system_call_list_t *calls)
{
    /* mov 8(%rsp), %r9; syscall */
    static const uint8_t call[] = {0x4c, 0x8b, 0x4c, 0x24, 0x08, 0x0f, 0x05};
    struct cursor code = loadable_bytes_at(file, address);
    const uint8_t *found =
        code.left ? memmem(code.next, MIN(size, code.left), call, sizeof call) : NULL;

    if (found)
        array_add(calls, {.offset = address + (found - code.next) - file->base,
                          .number = ANY_SYSTEM_CALL});
    return found;
}
