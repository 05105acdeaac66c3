#include "arch/inline_calls.h"

#include <linux/prctl.h>

#include "arch/x86_64/tool/instruction.h"

enum { SYSCALL_SIZE = 2, LOAD_EAX = 0xb8, LOAD_SIZE = 5, NOT_KNOWN = -1 };

/* The next bytes that could be a `syscall`, from `*at` on. */
static bool find_syscall(const struct section *section, uint64_t *at)
{
    const uint8_t *found =
        section->is_code ? memmem(section->bytes + *at, section->size - *at, "\x0f\x05", 2) : NULL;

    if (found)
        *at = found - section->bytes;
    return found;
}

static bool is_jumped_to(const instructions_t *body, uint64_t after, uint64_t up_to)
{
    array_for_each(each, body)
        if (each->target > after && each->target <= up_to)
            return true;
    return false;
}

/* The constant that a register holds at an instruction, if the code just before puts it there. */
static long constant_in(const instructions_t *body, const struct instruction *at, int holder)
{
    for (const struct instruction *each = at; each-- > body->items;) {
        const uint8_t *opcode = each->bytes + ((*each->bytes & 0xf0) == 0x40);
        bool is_constant = (*opcode & 0xf8) == LOAD_EAX || *opcode == 0xc7;

        if (each->replaces == holder)
            return is_constant && !is_jumped_to(body, each->address, at->address)
                       ? (long)each->constant
                       : NOT_KNOWN;
        if (each->mentions >> holder & 1 || each->is_fixed || !goes_on(each) || is_call(each))
            break;
    }
    return NOT_KNOWN;
}

static uint32_t effects_of(const instructions_t *body, const struct instruction *call)
{
    long number = constant_in(body, call, RAX);

    if (number == SYS_seccomp ||
        (number == SYS_prctl && constant_in(body, call, RDI) == PR_SET_SECCOMP))
        return CALLS_INSTALL_FILTER;
    return number == NOT_KNOWN || changes_mappings(number) ? CALLS_CHANGE_MAPPINGS : 0;
}

uint32_t arch_judge_inline_calls(struct disassembler *code, function_finder_t *function_at,
                                 void *context)
{
    struct symbol function = {0};
    instructions_t body = {0};
    uint32_t effects = 0;

    array_for_each(section, &code->file->sections) {
        for (uint64_t at = 0; find_syscall(section, &at); at += SYSCALL_SIZE) {
            uint64_t address = section->address + at;
            const struct instruction *call;

            if (address - function.address >= function.size) {
                function = function_at(context, address);
                decode_range(code, function.address, function.size, &body);
            }
            call = instruction_at(&body, address);
            if (call)
                effects |= effects_of(&body, call);
            else if (!body.count || end_of(array_last(&body)) <= address)
                effects |= CALLS_CHANGE_MAPPINGS;
        }
    }
    array_free(&body);
    return effects;
}

/* glibc loads the number just before the call. Bytes that look like an earlier load are refused. */
bool arch_find_mapping_calls(const struct loadable *file, call_sites_t *sites)
{
    const uint64_t farthest_load = 32;

    array_for_each(section, &file->sections) {
        for (uint64_t at = 0; find_syscall(section, &at); at += SYSCALL_SIZE) {
            for (uint64_t back = LOAD_SIZE; back <= MIN(at, farthest_load); back++) {
                const uint8_t *load = section->bytes + at - back;
                uint32_t number = displacement_at(load + 1);

                if (*load != LOAD_EAX || number > UINT16_MAX)
                    continue;
                if (!changes_mappings(number))
                    break;
                if (back != LOAD_SIZE)
                    return false;
                array_add(sites, {section->address + at - back - file->base, number});
                break;
            }
        }
    }
    return true;
}

bool arch_find_any_call(const struct loadable *file, uint64_t address, uint64_t size,
                        call_sites_t *sites)
{
    /* mov 8(%rsp), %r9; syscall */
    static const uint8_t call[] = {0x4c, 0x8b, 0x4c, 0x24, 0x08, 0x0f, 0x05};
    struct cursor code = loadable_bytes_at(file, address);
    const uint8_t *found =
        code.left ? memmem(code.next, MIN(size, code.left), call, sizeof call) : NULL;

    if (found)
        array_add(sites, {address + (found - code.next) - file->base, ANY_SYSTEM_CALL});
    return found;
}
