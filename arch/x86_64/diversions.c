/* Only the instruction before a `syscall` is replaced, so a jump to the call itself stays sound. */
#include "arch/direct_reads.h"

enum { JUMP = 0xe9, JUMP_SIZE = 5, LOAD_EAX = 0xb8, SYSCALL_SIZE = 2, ENTRY_SIZE = 32 };

#pragma GCC visibility push(hidden)
extern const uint8_t ftr_diversion_entries[MAX_DIVERSIONS][ENTRY_SIZE];
struct diversion ftr_diversions[MAX_DIVERSIONS];
#pragma GCC visibility pop

_Static_assert(sizeof(struct diversion) == DIVERSION_SIZE &&
                   offsetof(struct diversion, number) == DIVERSION_NUMBER &&
                   offsetof(struct diversion, handler) == DIVERSION_HANDLER &&
                   offsetof(struct gate, image) == 0,
               "direct_reads.S knows these layouts");

bool arch_divert_system_call(const uint8_t *site, long number, call_handler_t *handler,
                             struct code_edit *edit)
{
    static const uint8_t load_last_argument[JUMP_SIZE] = {0x4c, 0x8b, 0x4c, 0x24, 0x08};
    static unsigned last;
    const uint8_t load_number[JUMP_SIZE] = {LOAD_EAX, number, number >> 8};
    bool is_any = number == ANY_SYSTEM_CALL;
    unsigned index = is_any ? 0 : ++last;
    int64_t distance;

    if (index >= MAX_DIVERSIONS)
        return false;
    ftr_diversions[index] = (struct diversion){
        (uintptr_t)site + JUMP_SIZE + (is_any ? 0 : SYSCALL_SIZE), number, handler};
    distance = (uintptr_t)ftr_diversion_entries[index] - ((uintptr_t)site + JUMP_SIZE);
    edit->size = JUMP_SIZE;
    for (int i = 0; i < JUMP_SIZE; i++) {
        edit->before[i] = is_any ? load_last_argument[i] : load_number[i];
        edit->after[i] = i ? (uint64_t)distance >> 8 * (i - 1) : JUMP;
    }
    return distance == (int32_t)distance;
}
