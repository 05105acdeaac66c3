#include "cmd/record/inject/runtime_file.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "cpu.h"
#include "utils/base/text.h"
#include "utils/symbol/mapped_file.h"
#include "utils/symbol/sections.h"

/* Beside ftr in the build folder, or where `make install` puts it. */
char *find_runtime(struct error *error)
{
    static const char *const places[] = {".", "../lib/ftr"};
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    int self_folder = self ? basename(self) - self : 0;

    for (size_t i = 0; self && i < COUNT_OF(places); i++) {
        AUTO_FREE char *guess = format_text("%.*s%s", self_folder, self, places[i]);
        AUTO_FREE char *folder = realpath(guess, NULL);
        AUTO_FREE char *path = format_text("%s/" RUNTIME_NAME, folder ? folder : guess);

        if (!folder || access(path, R_OK))
            continue;
        if (!strpbrk(path, " :"))
            return copy_text(path);
        /* LD_PRELOAD cannot quote its separators. The descriptor stays open for the run. */
        return format_text("/proc/%d/fd/%d/" RUNTIME_NAME, getpid(),
                           open(folder, O_PATH | O_CLOEXEC));
    }
    error_set(error, "cannot find " RUNTIME_NAME " in %.*s or %.*s../lib/ftr: reinstall ftr",
              self_folder, self ? self : "", self_folder, self ? self : "");
    return NULL;
}

static void load_segment(struct runtime_file *runtime, const Elf64_Phdr *segment,
                         const uint8_t *bytes)
{
    if (segment->p_type == PT_TLS) {
        memcpy(runtime->blank_tls, bytes, MIN(segment->p_filesz, sizeof runtime->blank_tls));
        runtime->is_usable = segment->p_memsz <= sizeof runtime->blank_tls;
    }
    if (segment->p_type != PT_LOAD)
        return;
    runtime->size = roundup(segment->p_vaddr + segment->p_memsz, getpagesize());
    if (segment->p_flags & PF_X) {
        runtime->code_start = segment->p_vaddr;
        runtime->code_end = segment->p_vaddr + segment->p_memsz;
    }
    if (segment->p_flags & PF_W)
        runtime->data_start = segment->p_vaddr / getpagesize() * getpagesize();
    if (segment->p_filesz) {
        array_extend(&runtime->image, segment->p_vaddr + segment->p_filesz);
        memcpy(runtime->image.items + segment->p_vaddr, bytes, segment->p_filesz);
    }
}

static void note_relocations(struct runtime_file *runtime, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const Elf_Data *data = header->sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;

        for (size_t i = 0; data && i < data->d_size / sizeof(Elf64_Rela); i++) {
            const Elf64_Rela *entry = (const Elf64_Rela *)data->d_buf + i;
            bool is_tls = ELF64_R_TYPE(entry->r_info) == ARCH_TLS_RELOCATION;

            if (is_tls || ELF64_R_TYPE(entry->r_info) == ARCH_RELOCATION(RELATIVE))
                array_add(&runtime->relocations, {entry->r_offset, entry->r_addend, is_tls});
        }
    }
}

static void note_system_call(struct runtime_file *runtime, uint16_t number)
{
    array_for_each(known, &runtime->system_calls)
        if (*known == number)
            return;
    array_add(&runtime->system_calls, number);
}

static void note_system_calls(struct runtime_file *runtime, Elf *elf)
{
    for (struct cursor numbers = section_bytes(elf, "ftr_system_calls");
         numbers.left >= sizeof(uint16_t);)
        note_system_call(runtime, cursor_fixed(&numbers, sizeof(uint16_t)));
}

bool runtime_file_init(struct runtime_file *runtime, struct error *error)
{
    struct mapped_file *file;
    const Elf64_Phdr *segments;
    const Elf64_Ehdr *header;

    *runtime = (struct runtime_file){.path = find_runtime(error)};
    if (!runtime->path)
        return false;
    file = mapped_file_open(runtime->path);
    header = file ? elf64_getehdr(file->elf) : NULL;
    segments = header ? elf64_getphdr(file->elf) : NULL;
    for (int i = 0; segments && i < header->e_phnum; i++)
        if (segments[i].p_offset + segments[i].p_filesz <= file->bytes.left)
            load_segment(runtime, &segments[i], file->bytes.next + segments[i].p_offset);
    if (segments) {
        note_relocations(runtime, file->elf);
        note_system_calls(runtime, file->elf);
        runtime->injection = header->e_entry;
    }
    if (file)
        mapped_file_release(file);
    runtime->is_usable &=
        runtime->injection && runtime->injection + sizeof(struct injection) <= runtime->image.count;
    return runtime->is_usable || fail(error, "cannot read %s: reinstall ftr", runtime->path);
}

void runtime_file_deinit(struct runtime_file *runtime)
{
    free(runtime->path);
    array_free(&runtime->image);
    array_free(&runtime->system_calls);
    array_free(&runtime->relocations);
    *runtime = (struct runtime_file){0};
}

void runtime_file_relocate(struct runtime_file *runtime, uint64_t start, uint64_t tls_offset)
{
    array_for_each(each, &runtime->relocations) {
        uint64_t value = each->addend + (each->is_tls ? tls_offset : start);

        if (each->offset + sizeof value <= runtime->image.count)
            memcpy(runtime->image.items + each->offset, &value, sizeof value);
    }
}

/* The first bytes have the build id. */
static void add_if_runtime(const struct runtime_file *runtime, const struct remote *remote,
                           const struct file_mapping *code, loaded_runtimes_t *found)
{
    struct loaded_runtime loaded = {.is_copy = *code->path != '/'};
    uint8_t head[BINARY_HEAD_SIZE];

    loaded.start = code->start - (loaded.is_copy ? 0 : runtime->code_start);
    if ((!loaded.is_copy && !same_text(basename(code->path), RUNTIME_NAME)) ||
        !remote_read(remote, loaded.start, head, sizeof head) ||
        memcmp(head, ELFMAG, SELFMAG) != 0 ||
        (loaded.is_copy && memcmp(head + COPY_MARK_AT, COPY_MARK, strlen(COPY_MARK)) != 0))
        return;
    loaded.number = head[COPY_NUMBER_AT];
    loaded.is_used = head[COPY_IS_USED_AT];
    loaded.is_of_this_build =
        memcmp(head + EI_NIDENT, runtime->image.items + EI_NIDENT, sizeof head - EI_NIDENT) == 0;
    array_add(found, loaded);
}

void find_loaded_runtimes(const struct runtime_file *runtime, const struct remote *remote,
                          const mappings_t *code, loaded_runtimes_t *found)
{
    array_for_each(each, code)
        add_if_runtime(runtime, remote, each, found);
}
