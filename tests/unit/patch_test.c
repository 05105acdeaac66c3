/* The planner's view of files and of instructions. Whole patch sets are tested by running them. */
#include "tests/support/unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/x86_64/tool/instruction.h"
#include "utils/symbol/mapped_file.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

enum { START = 0x1000 };

struct sample {
    struct loadable file;
    struct linkage linkage;
    struct disassembler *code;
    instructions_t body;
};

static bool sample_init(struct sample *sample, const uint8_t *bytes, size_t size)
{
    *sample = (struct sample){.file.end = 2 * START};
    array_add(&sample->file.sections, {START, size, bytes, true, false});
    sample->code = disassembler_create(&sample->file, &sample->linkage);
    return decode_range(sample->code, START, size, &sample->body);
}

static void sample_deinit(struct sample *sample)
{
    array_free(&sample->body);
    disassembler_destroy(sample->code);
    loadable_deinit(&sample->file);
}

/* Each is one instruction. A RIP-relative one has a displacement of 0x10. */
TEST(finds_sizes_and_displacements)
{
    static const struct {
        const uint8_t *bytes;
        size_t size;
        int operand_at;
    } samples[] = {
        {BYTES("\x48\x8b\x05\x10\0\0\0"), 3},                   /* mov */
        {BYTES("\x66\x81\x3d\x10\0\0\0\x10\0"), 3},             /* cmpw $0x10 */
        {BYTES("\xc7\x05\x10\0\0\0\x10\0\0\0"), 2},             /* movl $0x10 */
        {BYTES("\xc5\xf9\x70\x05\x10\0\0\0\x01"), 4},           /* vpshufd $1 */
        {BYTES("\x62\xf1\x7c\x48\x10\x05\x10\0\0\0"), 6},       /* vmovups to %zmm0 */
        {BYTES("\x62\xf3\x7d\x48\x25\x05\x10\0\0\0\xff"), 6},   /* vpternlogd $0xff */
        {BYTES("\x62\xf1\x7c\x48\x10\x44\x24\x01"), 0},         /* vmovups 0x40(%rsp) */
        {BYTES("\x62\xf1\x7c\x48\x10\x04\x85\x10\0\0\0"), 0},   /* vmovups 0x10(,%rax,4) */
        {BYTES("\x62\xf1\x7c\x18\x58\xc1"), 0},                 /* vaddps {rn-sae} */
        {BYTES("\x62\xf1\x7c\x48\xc2\x88\x10\x01\0\0\x02"), 0}, /* vcmpleps 0x110(%rax) */
        {BYTES("\xc5\xfb\x93\xc1"), 0},                         /* kmovd */
        {BYTES("\xf3\x48\x0f\x1e\xc8"), 0},                     /* rdsspq */
        {BYTES("\xf3\x48\x0f\xae\xe9"), 0},                     /* incsspq */
        {BYTES("\xf3\x0f\xc7\xf8"), 0},                         /* rdpid */
        {BYTES("\x0f\x01\xe8"), 0},                             /* serialize */
        {BYTES("\x48\x0f\x38\xf9\x05\x10\0\0\0"), 5},           /* movdiri */
        {BYTES("\x66\x0f\x3a\xce\x05\x10\0\0\0\x01"), 5},       /* gf2p8affineqb $1 */
    };
    struct sample sample;

    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        assert_true(sample_init(&sample, samples[i].bytes, samples[i].size));
        assert_int_equal(sample.body.count, 1);
        assert_false(sample.body.items->is_fixed);
        assert_int_equal(sample.body.items->operand_at, samples[i].operand_at);
        assert_int_equal(sample.body.items->operand,
                         samples[i].operand_at ? START + samples[i].size + 0x10 : 0);
        sample_deinit(&sample);
        assert_false(sample_init(&sample, samples[i].bytes, samples[i].size - 1));
        sample_deinit(&sample);
    }
}

static struct symbol whole_sample(void *sample, uint64_t address)
{
    (void)address;
    return (struct symbol){.address = START,
                           .size = ((struct sample *)sample)->file.sections.items->size};
}

/* Each starts with seven bytes that name the slot. */
TEST(redirects_a_slot_only_where_it_is_just_called)
{
#define TO_RBX "\x48\x8b\x1d\0\x01\0\0"
#define TO_RDI "\x48\x8b\x3d\0\x01\0\0"
    static const struct {
        const uint8_t *bytes;
        size_t size;
        bool is_redirected;
    } samples[] = {
        {BYTES("\x90\xff\x15\0\x01\0\0\xc3"), true},               /* call *slot */
        {BYTES(TO_RBX "\xff\xd3\x75\xfc\x5b\xc3"), true},          /* called in a loop, popped */
        {BYTES(TO_RBX "\xff\xd3\x48\x39\xd8\x5b\xc3"), false},     /* compared afterwards */
        {BYTES(TO_RBX "\x74\x04\xff\xd3\x5b\xc3\x53\xc3"), false}, /* pushed on another path */
        {BYTES(TO_RBX "\xff\xd3\xff\xe0"), false},                 /* alive at a jump by table */
        {BYTES(TO_RDI "\xff\xd7\xc3"), false},                     /* an argument too */
        {BYTES("\xb8\xff\x15\0\x01\0\0\x90\xc3"), false},          /* bytes of other instructions */
    };
    struct sample sample;

    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        imports_t imports = {0};
        slot_uses_t uses = {0};

        assert_true(sample_init(&sample, samples[i].bytes, samples[i].size));
        array_add(&imports, {.slot = START + 0x107, .symbol.type = STT_FUNC, .is_address = true});
        arch_find_slot_uses(sample.code, &imports, (struct function_finder){whole_sample, &sample},
                            &uses);
        assert_int_equal(uses.count, samples[i].is_redirected);
        assert_int_equal(imports.items->escapes, !samples[i].is_redirected);
        array_free(&uses);
        array_free(&imports);
        sample_deinit(&sample);
    }
}

static Dl_info find_libc(void)
{
    Dl_info libc;

    assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
    return libc;
}

TEST(binds_as_the_loader_does)
{
    Dl_info libc = find_libc();
    void *handle = dlopen(libc.dli_fname, RTLD_NOW);
    struct mapped_file *mapped = mapped_file_open(libc.dli_fname);
    struct dynamic_symbol symbol, found;
    struct linkage linkage;
    struct loadable file;
    size_t old_versions = 0;

    assert_true(loadable_init(&file, mapped->elf));
    linkage_init(&linkage, file.elf);
    for (size_t i = 0; linkage_symbol(&linkage, i, &symbol); i++) {
        if (!symbol.is_defined || symbol.type != STT_FUNC)
            continue;
        assert_true(linkage_find(&linkage, &symbol, &found));
        assert_ptr_equal((char *)libc.dli_fbase + found.address,
                         dlvsym(handle, symbol.name, symbol.version));
        old_versions += symbol.is_hidden;
    }
    assert_true(old_versions > 10);
    assert_false(
        linkage_find(&linkage, &(struct dynamic_symbol){.name = "puts", .version = "V1"}, &found));
    linkage_deinit(&linkage);
    loadable_deinit(&file);
    mapped_file_release(mapped);
}

/* The loader does not read section headers, so a program runs whatever they say. */
TEST(survives_damaged_section_headers)
{
    int original = open("/bin/true", O_RDONLY), copy = memfd_create("damaged", 0);
    size_t size = lseek(original, 0, SEEK_END), bound = 0;
    AUTO_FREE uint8_t *bytes = allocate(size, 1);
    const Elf64_Ehdr *header = (const void *)bytes;
    uint64_t seed = 1;

    for (int round = 0; round < 300; round++) {
        struct dynamic_symbol found;
        struct mapped_file *mapped;
        struct sample sample = {0};
        imports_t imports = {0};

        assert_int_equal(pread(original, bytes, size, 0), size);
        for (int i = 0; i < 20; i++)
            bytes[header->e_shoff + random_below(&seed, header->e_shnum * sizeof(Elf64_Shdr))] =
                random_below(&seed, 256);
        assert_int_equal(pwrite(copy, bytes, size, 0), size);
        mapped = mapped_file_create(dup(copy), "damaged");
        assert_true(mapped && loadable_init(&sample.file, mapped->elf));
        linkage_init(&sample.linkage, sample.file.elf);
        sample.code = disassembler_create(&sample.file, &sample.linkage);
        arch_find_imports(&sample.linkage, &imports);
        array_for_each(import, &imports)
            bound += !linkage_find(&sample.linkage, &import->symbol, &found);
        array_for_each(section, &sample.file.sections)
            decode_range(sample.code, section->address + section->size - 1, 1, &sample.body);
        array_free(&imports);
        linkage_deinit(&sample.linkage);
        sample_deinit(&sample);
        mapped_file_release(mapped);
    }
    assert_true(bound > 0);
    close(original);
    close(copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_sizes_and_displacements),
        cmocka_unit_test(redirects_a_slot_only_where_it_is_just_called),
        cmocka_unit_test(binds_as_the_loader_does),
        cmocka_unit_test(survives_damaged_section_headers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
