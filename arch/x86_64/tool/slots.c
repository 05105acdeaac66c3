/*
 * Finds the instructions that call through the GOT, by their bytes. To make sure, a PLT entry is
 * followed to its end, and any other function is disassembled.
 */
#include "arch/x86_64/tool/instruction.h"

enum {
    CALL_OR_JUMP = 0xff,
    LOAD = 0x8b,
    KEPT_BY_CALLS = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    ARGUMENTS = 1 << RDI | 1 << RSI | 1 << RDX | 1 << RCX | 1 << R8 | 1 << R9,
};

struct search {
    struct disassembler *code;
    imports_t *imports;
    struct function_finder finder;
    struct symbol function; /* the last that was decoded */
    instructions_t body;
};

enum fate { GOES_ON, ENDS, ESCAPES };

/* What an instruction does with a function's address in a register. */
static enum fate fate_at(const struct instruction *instruction, int holder)
{
    bool is_kept = KEPT_BY_CALLS >> holder & 1;

    if (instruction->through != holder && instruction->mentions >> holder & 1)
        return ESCAPES;
    if (instruction->replaces == holder || instruction->flow == FLOW_TRAP)
        return ENDS;
    if (is_call(instruction))
        return is_kept ? GOES_ON : ARGUMENTS >> holder & 1 ? ESCAPES : ENDS;
    if (instruction->flow == FLOW_INDIRECT_JUMP)
        return instruction->through == holder && !(ARGUMENTS >> holder & 1) ? ENDS : ESCAPES;
    return instruction->flow == FLOW_RETURN ? ESCAPES : GOES_ON;
}

/* clang and rustc keep the address in a register for a loop, or for several calls. */
static bool is_only_called(const instructions_t *body, const struct instruction *load)
{
    AUTO_FREE bool *seen = allocate(body->count, sizeof *seen);
    bool is_called = false, escapes = load->replaces == NO_REGISTER || !load->copies_word;
    addresses_t paths = {0};

    array_add(&paths, end_of(load));
    while (paths.count && !escapes) {
        const struct instruction *next = instruction_at(body, paths.items[--paths.count]);
        enum fate fate = next ? fate_at(next, load->replaces) : ESCAPES;

        escapes = fate == ESCAPES;
        if (escapes || seen[next - body->items])
            continue;
        seen[next - body->items] = true;
        is_called |= next->through == load->replaces;
        if (fate == GOES_ON && is_jump(next))
            array_add(&paths, next->target);
        /* A call that ends a function does not return. */
        if (fate == GOES_ON && goes_on(next) && !(is_call(next) && next == array_last(body)))
            array_add(&paths, end_of(next));
    }
    array_free(&paths);
    return is_called && !escapes;
}

/* With retpolines, a call or jump through a register is a direct one to that register's thunk. */
static void see_through_thunks(const struct loadable *file, instructions_t *body)
{
    static const int8_t registers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
                                       R8,  R9,  R10, R11, R12, R13, R14, R15};

    array_for_each(each, body) {
        struct plt_destination thunk = follow_stub(file, each->target);

        if (thunk.source != PLT_REGISTER || each->flow == FLOW_BRANCH)
            continue;
        each->flow = is_call(each) ? FLOW_INDIRECT_CALL : FLOW_INDIRECT_JUMP;
        each->through = registers[thunk.holder];
    }
}

static bool confirm(struct search *search, uint64_t operand, struct import *import)
{
    const struct instruction *found;
    size_t before;

    if (operand - search->function.address >= search->function.size) {
        search->function = search->finder.find(search->finder.context, operand);
        decode_range(search->code, search->function.address, search->function.size, &search->body);
        see_through_thunks(search->code->file, &search->body);
    }
    before = array_count_up_to(&search->body, address, operand);
    found = before ? &search->body.items[before - 1] : NULL;
    if (found && found->address + found->operand_at == operand &&
        (found->flow != FLOW_NEXT || is_only_called(&search->body, found)))
        return true;
    import->escapes = true;
    return false;
}

static void search_section(struct search *search, const struct section *section, slot_uses_t *uses)
{
    const uint8_t call = 0x15, jump = 0x25, mode_and_base = 0xc7, rip_relative = 0x05;
    const struct byte_pair reads_slot = {LOAD, CALL_OR_JUMP, mode_and_base, rip_relative};

    for (uint64_t at = 0; find_byte_pair(section, &at, reads_slot) && at + 6 <= section->size;
         at++) {
        uint8_t opcode = section->bytes[at], modrm = section->bytes[at + 1];
        uint64_t operand = section->address + at + 2;
        struct import *import;

        if (opcode == CALL_OR_JUMP && modrm != call && modrm != jump)
            continue;
        import = import_at(search->imports, operand + 4 + displacement_at(section->bytes + at + 2));
        if (!import || (opcode == LOAD && !section->is_plt && import->symbol.type != STT_FUNC))
            continue;
        if (section->is_plt
                ? follow_stub(search->code->file, operand - 2 - (opcode == LOAD)).slot ==
                      import->slot
                : confirm(search, operand, import)) {
            import->is_called = true;
            array_add(uses, {operand, import, false});
        }
    }
}

void arch_find_slot_uses(struct disassembler *code, imports_t *imports,
                         struct function_finder finder, slot_uses_t *uses)
{
    struct search search = {code, imports, finder, {0}, {0}};

    /* Even a PLT's own slots may be used elsewhere, after BOLT. */
    array_for_each(section, &code->file->sections)
        if (section->is_code && imports->count)
            search_section(&search, section, uses);
    array_free(&search.body);
}
