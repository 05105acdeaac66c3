#include "arch/x86_64/tool/vector_instruction.h"

enum { MAP_0F = 1, MAP_0F38, MAP_0F3A, MAP_HALF_FLOATS = 5, MAP_MORE_HALF_FLOATS };

/* Reads the prefix, and gives its map of opcodes or 0. */
static int read_map(struct cursor *bytes)
{
    switch (cursor_fixed(bytes, 1)) {
    case VEX_SHORT:
        cursor_skip(bytes, 1);
        return MAP_0F;
    case VEX_LONG:
        return cursor_fixed(bytes, 2) & 0x1f;
    case EVEX:
        return cursor_fixed(bytes, 3) & 0x07;
    default:
        return 0;
    }
}

static bool has_immediate(int map, uint8_t opcode)
{
    return map == MAP_0F3A ||
           (map == MAP_0F && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                              (opcode >= 0xc4 && opcode <= 0xc6)));
}

bool decode_vector_instruction(struct cursor bytes, struct instruction *instruction)
{
    enum { NO_DISPLACEMENT, SHORT_DISPLACEMENT, LONG_DISPLACEMENT, REGISTER_OPERAND };
    const int has_index_byte = 4, no_base = 5;
    int map = read_map(&bytes), opcode = cursor_fixed(&bytes, 1), modrm = cursor_fixed(&bytes, 1);
    int mode = modrm >> 6, base = modrm & 7;

    if (!map || (map > MAP_0F3A && map != MAP_HALF_FLOATS && map != MAP_MORE_HALF_FLOATS))
        return false;
    if (mode == NO_DISPLACEMENT && base == no_base)
        instruction->operand_at = bytes.next - instruction->bytes;
    if (mode != REGISTER_OPERAND && base == has_index_byte)
        base = cursor_fixed(&bytes, 1) & 7;
    if (mode == LONG_DISPLACEMENT || (mode == NO_DISPLACEMENT && base == no_base))
        cursor_skip(&bytes, 4);
    cursor_skip(&bytes, (mode == SHORT_DISPLACEMENT) + has_immediate(map, opcode));
    if (bytes.failed)
        return false;
    instruction->size = bytes.next - instruction->bytes;
    instruction->mentions = UINT16_MAX;
    if (instruction->operand_at)
        instruction->operand =
            end_of(instruction) + displacement_at(instruction->bytes + instruction->operand_at);
    return true;
}
