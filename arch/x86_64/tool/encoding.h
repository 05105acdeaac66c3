/*
 * Splits an instruction's bytes into its *form* (prefixes, opcode, ModRM and SIB) and the numbers
 * after that. It knows the common legacy encodings, and nothing of what they mean.
 */
#ifndef FTR_ARCH_TOOL_ENCODING_H
#define FTR_ARCH_TOOL_ENCODING_H

#include <stdbool.h>
#include <stdint.h>

#include "utils/base/memory.h"

enum { LONGEST_INSTRUCTION = 15 };

/* Sizes in bytes, in the order of the parts. */
struct encoding {
    uint32_t form; /* at most 6 */
    uint32_t displacement;
    uint32_t immediate; /* or the distance of a jump */
};

/*
 * What follows each opcode, from the opcode maps of Intel's manual (volume 2, appendix A):
 *
 *     .  nothing             m  ModRM                       t  ModRM, and a byte if it is `test`
 *     b  a byte              B  ModRM and a byte            T  ModRM, and a word if it is `test`
 *     w  a word              W  ModRM and a word            q  a word, or 8 bytes with REX.W
 *     j  4 bytes of a jump   ?  not known here
 *
 * A word has 4 bytes, or 2 after an operand-size prefix.
 */
static const char opcode_maps[] = "mmmmbw??mmmmbw??"
                                  "mmmmbw??mmmmbw??"
                                  "mmmmbw??mmmmbw??"
                                  "mmmmbw??mmmmbw??"
                                  "????????????????"
                                  "................"
                                  "???m????wWbB????"
                                  "bbbbbbbbbbbbbbbb"
                                  "BW?Bmmmmmmmm?m??"
                                  "..........??????"
                                  "????....bw......"
                                  "bbbbbbbbqqqqqqqq"
                                  "BB?.??BW?.??.???"
                                  "mmmm????????????"
                                  "????????jj?b????"
                                  "??????tT??????mm"
                                  /* After 0f. */
                                  "???????????.????"
                                  "mmmmmmmmm?????mm"
                                  "????????mmmmmmmm"
                                  "????????????????"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmmmmmmmmmmmmm"
                                  "BBBBmmm???????mm"
                                  "jjjjjjjjjjjjjjjj"
                                  "mmmmmmmmmmmmmmmm"
                                  "???mBm?????mBm?m"
                                  "mm?m??mmm?Bmmmmm"
                                  "mm??BBB?........"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmmmmmmmmmmmm?";

enum { UNKNOWN_SIZE = 0xff };

static const struct opcode_layout {
    uint8_t has_modrm;
    uint8_t needs_test;
    uint8_t immediate[4]; /* plain, after an operand-size prefix, with REX.W, with both */
} opcode_layouts['z'] = {
    ['m'] = {true, false, {0}},
    ['b'] = {false, false, {1, 1, 1, 1}},
    ['B'] = {true, false, {1, 1, 1, 1}},
    ['t'] = {true, true, {1, 1, 1, 1}},
    ['w'] = {false, false, {4, 2, 4, 4}},
    ['W'] = {true, false, {4, 2, 4, 4}},
    ['T'] = {true, true, {4, 2, 4, 4}},
    ['q'] = {false, false, {4, 2, 8, 8}},
    /* Processors disagree about a 16-bit jump. */
    ['j'] = {false, false, {4, UNKNOWN_SIZE, 4, UNKNOWN_SIZE}},
    ['?'] = {false, false, {UNKNOWN_SIZE, UNKNOWN_SIZE, UNKNOWN_SIZE, UNKNOWN_SIZE}},
};

/*
 * Takes the first 8 bytes. False for an encoding that it does not know. It has no branches, since
 * the processor could not predict them.
 */
ALWAYS_INLINE bool split_encoding(uint64_t bytes, struct encoding *encoding)
{
    enum { OPERAND_SIZE = 0x66, FS = 0x64, REPEAT = 0xf2, ESCAPE = 0x0f, REX = 0x40, WIDE = 0x08 };
    enum { REGISTER_OPERAND = 3, HAS_INDEX_BYTE = 4, NO_BASE = 5 };
    static const bool is_prefix[256] = {
        [OPERAND_SIZE] = true, [FS] = true, [REPEAT] = true, [REPEAT + 1] = true};
    static const uint8_t displacements[4][2] = {{0, 4}, {1, 1}, {4, 4}, {0, 0}};
    uint32_t is_short = (uint8_t)bytes == OPERAND_SIZE, prefix = is_prefix[(uint8_t)bytes];
    uint32_t rex, is_wide, escape, mode, index_byte, has_no_immediate;
    const struct opcode_layout *layout;

    bytes >>= 8 * prefix;
    rex = (bytes & 0xf0) == REX;
    is_wide = (bytes & (0xf0 | WIDE)) == (REX | WIDE);
    bytes >>= 8 * rex;
    escape = (uint8_t)bytes == ESCAPE;
    bytes >>= 8 * escape;
    layout = &opcode_layouts[(uint8_t)opcode_maps[escape << 8 | (uint8_t)bytes]];
    bytes >>= 8;
    mode = (uint8_t)bytes >> 6;
    index_byte = (mode != REGISTER_OPERAND) & ((bytes & 7) == HAS_INDEX_BYTE);
    has_no_immediate = layout->needs_test & ((bytes & 0x38) != 0);
    encoding->form = prefix + rex + escape + 1 + ((1 + index_byte) & -layout->has_modrm);
    encoding->displacement =
        displacements[mode][(bytes >> 8 * index_byte & 7) == NO_BASE] & -layout->has_modrm;
    encoding->immediate = layout->immediate[is_short + 2 * is_wide] & (has_no_immediate - 1);
    return encoding->immediate != UNKNOWN_SIZE;
}

#endif
