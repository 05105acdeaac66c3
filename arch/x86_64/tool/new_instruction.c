#include "arch/x86_64/tool/new_instruction.h"

enum { MAP_0F = 1, MAP_0F38, MAP_0F3A, MAP_HALF_FLOATS = 5, MAP_MORE_HALF_FLOATS };

/* `first` has been read: a mandatory prefix, a REX prefix or the escape. */
static int read_legacy_map(struct cursor *bytes, uint8_t first)
{
    enum { ESCAPE = 0x0f, REX_BITS = 0x40, UIRET = 0xec };

    if (first == 0x66 || first == 0xf2 || first == 0xf3)
        first = cursor_fixed(bytes, 1);
    if ((first & 0xf0) == REX_BITS)
        first = cursor_fixed(bytes, 1);
    if (first != ESCAPE || bytes->left < 2)
        return 0;
    switch (*bytes->next) {
    case 0x38:
    case 0x3a:
        return cursor_fixed(bytes, 1) == 0x38 ? MAP_0F38 : MAP_0F3A;
    case 0x01: /* serialize, rdpkru, rstorssp */
        return bytes->next[1] == UIRET ? 0 : MAP_0F;
    case 0x1c: /* cldemote */
    case 0x1e: /* rdssp */
    case 0xae: /* incssp, tpause, ptwrite */
    case 0xc7: /* rdpid */
        return MAP_0F;
    default:
        return 0;
    }
}

/* Reads the prefix, and gives its map of opcodes or 0. */
static int read_map(struct cursor *bytes)
{
    uint8_t first = cursor_fixed(bytes, 1);

    switch (first) {
    case VEX_SHORT:
        cursor_skip(bytes, 1);
        return MAP_0F;
    case VEX_LONG:
        return cursor_fixed(bytes, 2) & 0x1f;
    case EVEX:
        return cursor_fixed(bytes, 3) & 0x07;
    default:
        return read_legacy_map(bytes, first);
    }
}

static bool has_immediate(int map, uint8_t opcode)
{
    return map == MAP_0F3A ||
           (map == MAP_0F && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                              (opcode >= 0xc4 && opcode <= 0xc6)));
}

bool decode_new_instruction(struct cursor bytes, struct instruction *instruction)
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
