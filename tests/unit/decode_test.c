/* The short cuts of decoding must give what the long ways do. */
#include "tests/support/unit.h"

#include "arch/x86_64/tool/encoding.h"
#include "arch/x86_64/tool/instruction.h"

enum { START = 0x400000, ROOM = 32 };

static bool is_same(const struct instruction *one, const struct instruction *other)
{
    return memcmp(one, other, offsetof(struct instruction, replaces) + 1) == 0 &&
           memcmp(&one->mentions, &other->mentions,
                  offsetof(struct instruction, copies_word) + 1 -
                      offsetof(struct instruction, mentions)) == 0;
}

static void check_instruction(struct disassembler *code, const uint8_t *bytes)
{
    struct instruction quick, slow;
    bool is_decoded = decode_with_capstone(code, cursor_over(bytes, ROOM), START, &slow);

    if (decode(code, START, &quick) == is_decoded && (!is_decoded || is_same(&quick, &slow)))
        return;
    for (size_t i = 0; i < LONGEST_INSTRUCTION; i++)
        print_error("%02x ", bytes[i]);
    print_error("is decoded differently\n");
    assert_true(false);
}

/* Small numbers, and those that could be taken for a ModRM, are the likeliest to be special. */
static uint8_t some_byte(uint64_t *seed)
{
    static const uint8_t special[] = {0, 0, 0, 1, 0x05, 0x25, 0x7f, 0x80, 0xff, 0xff};

    return random_below(seed, 2) ? special[random_below(seed, sizeof special)]
                                 : random_below(seed, 256);
}

/* With every ModRM, and a few choices of what comes after it. */
static void check_opcode(const uint8_t *start, size_t size, uint64_t *seed)
{
    uint8_t bytes[ROOM];
    struct loadable file = {.end = 2 * START};
    struct linkage linkage = {0};
    struct disassembler *code;

    array_add(&file.sections, {START, sizeof bytes, bytes, true, false});
    code = disassembler_create(&file, &linkage);
    memcpy(bytes, start, size);
    for (int modrm = 0; modrm < 256; modrm++) {
        bytes[size] = modrm;
        for (size_t i = size + 1; i < ROOM; i++)
            bytes[i] = some_byte(seed);
        check_instruction(code, bytes);
    }
    disassembler_destroy(code);
    loadable_deinit(&file);
}

TEST(every_form_is_decoded_as_capstone_does)
{
    static const char *const prefixes[] = {"",         "\x66",     "\xf2",    "\xf3",
                                           "\x64",     "\x48",     "\x41",    "\x4e",
                                           "\x66\x48", "\x66\x45", "\xf3\x48"};
    uint64_t seed = 0;

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        for (int opcode = 0; opcode < 512; opcode++) {
            uint8_t start[4];
            size_t size = strlen(prefixes[i]);

            memcpy(start, prefixes[i], size);
            if (opcode >= 256)
                start[size++] = 0x0f;
            start[size++] = opcode;
            check_opcode(start, size, &seed);
        }
    }
}

TEST(byte_pairs_are_found_at_every_place)
{
    const struct byte_pair pair = {0x8b, 0xff, 0xc7, 0x05};

    for (uint64_t place = 0; place + 2 <= 3 * ROOM; place++) {
        uint8_t bytes[3 * ROOM] = {0};
        const struct section section = {START, sizeof bytes, bytes, true, false};
        uint64_t at = 0;

        bytes[place] = place % 2 ? pair.first : pair.other_first;
        assert_false(find_byte_pair(&section, &(uint64_t){0}, pair));
        bytes[place + 1] = 0x25;
        assert_true(find_byte_pair(&section, &at, pair));
        assert_int_equal(at, place);
        assert_false(find_byte_pair(&section, &(uint64_t){place + 1}, pair));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_decoded_as_capstone_does),
        cmocka_unit_test(byte_pairs_are_found_at_every_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
