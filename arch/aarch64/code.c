/* The instructions that the runtime writes itself, and its view of the recorder's trampolines. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/aarch64/encoding.h"
#include "arch/contract/patching.h"

static uint32_t branch(uint32_t kind, uintptr_t from, uintptr_t to)
{
    return arch_fix_up(kind, INSTRUCTION_SIZE, to - from);
}

void arch_write_stub(unsigned char *stub)
{
    uint32_t *code = (uint32_t *)stub;

    code[0] = branch(OP_BL, (uintptr_t)stub, (uintptr_t)ftr_stub_exit);
    for (size_t i = 1; i < SITE_SIZE / sizeof *code; i++)
        code[i] = OP_BRK;
    /* The instruction cache does not follow stores here. */
    __builtin___clear_cache((char *)stub, (char *)stub + SITE_SIZE);
}

/* The stubs have no personality routine. */
void arch_finish_unwind_table(unsigned char *table)
{
    (void)table;
}

uintptr_t *arch_unwound_slot(void *context, bool *writes_back)
{
    (void)context;
    *writes_back = false;
    return NULL;
}

static bool is_plt_entry_of_hook(const uint32_t *code)
{
    uintptr_t slot;

    if (!arch_is_readable((uintptr_t)code) || !arch_is_readable((uintptr_t)(code + 2)))
        return false;
    code += *code == OP_BTI_C;
    slot = loaded_address(code[0], (uintptr_t)code, code[1]);
    return slot && arch_is_readable(slot) && is_hook(*(const uintptr_t *)slot);
}

/* The architecture lets a bl become a nop while threads run it, but not a blr. */
struct code_store arch_disable_call(uintptr_t hook_return)
{
    uint32_t *call = (uint32_t *)hook_return - 1;
    uintptr_t target = arch_is_readable((uintptr_t)call) && is_bl(*call)
                           ? branch_target(*call, (uintptr_t)call)
                           : 0;
    struct code_store store = {(uintptr_t)call, sizeof *call, {0}};

    if (!target || !(is_hook(target) || is_plt_entry_of_hook((const uint32_t *)target)))
        return (struct code_store){0};
    __builtin_memcpy(store.bytes, &(uint32_t){OP_NOP}, sizeof *call);
    return store;
}

void arch_store_code(uint8_t *place, const uint8_t *bytes, size_t size)
{
    uint32_t instruction;

    __builtin_memcpy(&instruction, bytes, sizeof instruction);
    shared_store((uint32_t *)place, instruction);
    __builtin___clear_cache((char *)place, (char *)place + size);
}

/* The hooks here leave filters to C, so there are no bypasses. */
void arch_write_bypasses(uint8_t *bypasses, bool counts_calls)
{
    (void)counts_calls;
    (void)bypasses;
}

uintptr_t arch_bypass_gate(uintptr_t bypass)
{
    return bypass;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
bool arch_make_counting_bypass(uint8_t *code, struct counting_bypass bypass, uintptr_t bypasses,
                               uintptr_t place)
{
    (void)code, (void)bypass, (void)bypasses, (void)place;
    return false;
}

bool arch_make_counting_trampoline(struct counting_trampoline *trampoline, uintptr_t hook_return,
                                   uint32_t column)
{
    (void)trampoline, (void)hook_return, (void)column;
    return false;
}

enum hook_kind arch_kind_to_bypass(uintptr_t hook_return)
{
    (void)hook_return;
    return HOOK_NONE;
}

bool arch_can_replace_call(uintptr_t hook_return)
{
    (void)hook_return;
    return true;
}

bool arch_make_call_pad(struct call_pad *pad, uintptr_t hook_return, uintptr_t bypass, int attempt)
{
    (void)pad, (void)hook_return, (void)bypass, (void)attempt;
    return false;
}

struct code_store arch_take_bypass(uintptr_t hook_return, uintptr_t bypass, bool jumps_back)
{
    (void)jumps_back;
    (void)hook_return;
    (void)bypass;
    return (struct code_store){0};
}

/* An edit is one instruction here, so there are no landing pads. */
const unsigned char *arch_unwind_table(bool of_bypasses)
{
    (void)of_bypasses;
    return NULL;
}

uintptr_t arch_landing(uintptr_t code, const struct code_edit *edit, uint8_t *jump)
{
    (void)code;
    (void)edit;
    (void)jump;
    return 0;
}

/* The call is adrp, ldr, blr. */
hook_t **arch_hook_pointer(uintptr_t hook_return)
{
    const uint32_t *call = (const uint32_t *)hook_return - 3;

    return (hook_t **)loaded_address(call[0], (uintptr_t)call, call[1]);
}

/* The runtime's own tables can put it out of a jump's reach, so the jump may go by a veneer. */
static uintptr_t within_reach(uintptr_t from, uintptr_t target)
{
    const uint32_t load_x16 = 0x58000050, jump_to_x16 = OP_BR | 16 << 5;
    const long step = 1 << 20, size = ARCH_PAGE_SIZE;

    if (target - from + ARCH_JUMP_REACH < 2 * ARCH_JUMP_REACH)
        return target;
    for (long distance = step - ARCH_JUMP_REACH; distance < ARCH_JUMP_REACH; distance += step) {
        long wanted = (from & -step) + distance;
        long page = arch_syscall(SYS_mmap, wanted, size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (page == wanted) {
            ((uint32_t *)page)[0] = load_x16;
            ((uint32_t *)page)[1] = jump_to_x16;
            ((uintptr_t *)page)[1] = target;
            __builtin___clear_cache((char *)page, (char *)page + size);
            if (arch_syscall(SYS_mprotect, page, size, PROT_READ | PROT_EXEC, 0, 0, 0) == 0)
                return page;
        }
        if (page > 0)
            arch_syscall(SYS_munmap, page, size, 0, 0, 0, 0);
    }
    return 0;
}

bool arch_divert_empty_function(const uint8_t *function, hook_t *target, struct code_edit *edit)
{
    const uint32_t *code = (const uint32_t *)function;
    bool is_empty = code[code[0] == OP_BTI_C] == OP_RET;
    uintptr_t next = is_empty ? within_reach((uintptr_t)function, (uintptr_t)target) : 0;
    uint32_t jump = branch(OP_B, (uintptr_t)function, next);

    edit->size = INSTRUCTION_SIZE;
    for (int i = 0; i < INSTRUCTION_SIZE; i++) {
        edit->before[i] = function[i];
        edit->after[i] = jump >> 8 * i;
    }
    return next;
}
