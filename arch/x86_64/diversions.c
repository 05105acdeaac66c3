/* Only an instruction before a `syscall` is replaced, so a jump to the call itself stays sound. */
#include "arch/direct_reads.h"

enum { JUMP = 0xe9, LOAD_EAX = 0xb8, REX_W = 0x48 };
enum { JUMP_SIZE = 5, LOAD_RAX_SIZE = 7, SYSCALL_SIZE = 2, ENTRY_SIZE = 32 };

typedef int32_t __attribute__((aligned(1), may_alias)) unaligned_word_t;

#pragma GCC visibility push(hidden)
extern const uint8_t ftr_diversion_entries[MAX_DIVERSIONS][ENTRY_SIZE];
struct diversion ftr_diversions[MAX_DIVERSIONS];
#pragma GCC visibility pop

_Static_assert(sizeof(struct diversion) == DIVERSION_SIZE &&
                   offsetof(struct diversion, number) == DIVERSION_NUMBER &&
                   offsetof(struct diversion, handler) == DIVERSION_HANDLER &&
                   offsetof(struct gate, image) == 0,
               "direct_reads.S knows these layouts");

/* Copies the instructions between the number and the call, and then goes on to `target`. */
static void write_veneer(uint8_t *veneer, const uint8_t *between, struct call_site site,
                         const uint8_t *target)
{
    static const uint8_t jump_through_next[] = {0xff, 0x25, 0, 0, 0, 0};
    uint8_t *jump = veneer + site.between;

    for (int i = 0; i < site.between; i++)
        veneer[i] = between[i];
    if (site.displacement)
        *(unaligned_word_t *)(veneer + site.displacement) += between - veneer;
    __builtin_memcpy(jump, jump_through_next, sizeof jump_through_next);
    __builtin_memcpy(jump + sizeof jump_through_next, &target, sizeof target);
}

bool arch_divert_system_call(const uint8_t *code, struct call_site site, call_handler_t *handler,
                             uint8_t *veneer, struct code_edit *edit)
{
    static const uint8_t load_last_argument[JUMP_SIZE] = {0x4c, 0x8b, 0x4c, 0x24, 0x08};
    static unsigned last;
    const uint8_t load_eax[JUMP_SIZE] = {LOAD_EAX, site.number, site.number >> 8};
    const uint8_t load_rax[JUMP_SIZE] = {REX_W, 0xc7, 0xc0, site.number, site.number >> 8};
    bool is_any = site.number == ANY_SYSTEM_CALL, is_long = *code == REX_W;
    const uint8_t *load = is_any ? load_last_argument : (is_long ? load_rax : load_eax);
    const uint8_t *next = code + (is_long ? LOAD_RAX_SIZE : JUMP_SIZE);
    unsigned index = is_any ? 0 : ++last;
    int64_t distance;

    if (index >= MAX_DIVERSIONS || site.between > (veneer ? MOST_BETWEEN : 0) ||
        site.displacement > site.between)
        return false;
    ftr_diversions[index] = (struct diversion){
        (uintptr_t)next + (is_any ? 0 : site.between + SYSCALL_SIZE), site.number, handler};
    if (veneer)
        write_veneer(veneer, next, site, ftr_diversion_entries[index]);
    distance =
        (uintptr_t)(veneer ? veneer : ftr_diversion_entries[index]) - ((uintptr_t)code + JUMP_SIZE);
    edit->size = JUMP_SIZE;
    for (int i = 0; i < JUMP_SIZE; i++) {
        edit->before[i] = load[i];
        edit->after[i] = i ? (uint64_t)distance >> 8 * (i - 1) : JUMP;
    }
    return distance == (int32_t)distance;
}
