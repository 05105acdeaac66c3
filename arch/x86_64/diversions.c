/* Sends an empty function or a system call of the program's to the runtime, by a jump. */
#include "arch/contract/patching.h"
#include "arch/x86_64/layouts.h"

enum { RETURN = 0xc3, JUMP = 0xe9, LOAD_EAX = 0xb8, REX_W = 0x48 };
enum { JUMP_SIZE = 5, LOAD_RAX_SIZE = 7, SYSCALL_SIZE = 2, ENTRY_SIZE = 32 };
enum { FUNCTION_ALIGNMENT = 16 };

typedef int32_t __attribute__((aligned(1), may_alias)) unaligned_word_t;

/* What a diverted system call does instead. */
struct diversion {
    _Alignas(DIVERSION_SIZE) uintptr_t resume;
    long number;
    call_handler_t *handler;
};

#pragma GCC visibility push(hidden)
extern const uint8_t ftr_diversion_entries[MAX_DIVERSIONS][ENTRY_SIZE];
struct diversion ftr_diversions[MAX_DIVERSIONS];
#pragma GCC visibility pop

_Static_assert(sizeof(struct diversion) == DIVERSION_SIZE &&
                   offsetof(struct diversion, number) == DIVERSION_NUMBER &&
                   offsetof(struct diversion, handler) == DIVERSION_HANDLER,
               "direct_reads.S knows this layout");

/* False if the target is too far away. */
static bool edit_to_jump(struct code_edit *edit, const uint8_t *code, const uint8_t *expected,
                         uintptr_t target)
{
    int64_t distance = target - (uintptr_t)(code + JUMP_SIZE);

    edit->size = JUMP_SIZE;
    for (int i = 0; i < JUMP_SIZE; i++) {
        edit->before[i] = expected[i];
        edit->after[i] = i ? (uint64_t)distance >> 8 * (i - 1) : JUMP;
    }
    return distance == (int32_t)distance;
}

/* No function starts with a long nop or a trap. */
static bool is_padding(const uint8_t *code)
{
    return code[0] == 0x66 || code[0] == 0xcc || (code[0] == 0x0f && code[1] == 0x1f);
}

bool arch_divert_empty_function(const uint8_t *function, hook_t *target, struct code_edit *edit)
{
    const int32_t endbr64 = (int32_t)0xfa1e0ff3;
    bool has_room = *(const unaligned_word_t *)function == endbr64
                        ? function[4] == RETURN
                        : function[0] == RETURN && is_padding(function + 1) &&
                              (uintptr_t)function % FUNCTION_ALIGNMENT == 0;

    return has_room && edit_to_jump(edit, function, function, (uintptr_t)target);
}

/* Copies the instructions between the number and the call, and then goes on to `target`. */
static void write_veneer(uint8_t *veneer, const uint8_t *between, struct system_call call,
                         const uint8_t *target)
{
    static const uint8_t jump_through_next[] = {0xff, 0x25, 0, 0, 0, 0};
    uint8_t *jump = veneer + call.between;

    for (int i = 0; i < call.between; i++)
        veneer[i] = between[i];
    if (call.displacement)
        *(unaligned_word_t *)(veneer + call.displacement) += between - veneer;
    __builtin_memcpy(jump, jump_through_next, sizeof jump_through_next);
    __builtin_memcpy(jump + sizeof jump_through_next, &target, sizeof target);
}

/* Only an instruction before a `syscall` is replaced, so a jump to the call itself stays sound. */
bool arch_divert_system_call(const uint8_t *code, struct system_call call, call_handler_t *handler,
                             uint8_t *veneer, struct code_edit *edit)
{
    static const uint8_t load_last_argument[JUMP_SIZE] = {0x4c, 0x8b, 0x4c, 0x24, 0x08};
    static unsigned last;
    const uint8_t load_eax[JUMP_SIZE] = {LOAD_EAX, call.number, call.number >> 8};
    const uint8_t load_rax[JUMP_SIZE] = {REX_W, 0xc7, 0xc0, call.number, call.number >> 8};
    bool is_any = call.number == ANY_SYSTEM_CALL, is_long = *code == REX_W;
    const uint8_t *load = is_any ? load_last_argument : (is_long ? load_rax : load_eax);
    const uint8_t *next = code + (is_long ? LOAD_RAX_SIZE : JUMP_SIZE);
    unsigned index = is_any ? 0 : ++last;

    if (index >= MAX_DIVERSIONS || call.between > (veneer ? MOST_BETWEEN : 0) ||
        call.displacement > call.between)
        return false;
    ftr_diversions[index] = (struct diversion){
        (uintptr_t)next + (is_any ? 0 : call.between + SYSCALL_SIZE), call.number, handler};
    if (veneer)
        write_veneer(veneer, next, call, ftr_diversion_entries[index]);
    return edit_to_jump(edit, code, load,
                        (uintptr_t)(veneer ? veneer : ftr_diversion_entries[index]));
}
