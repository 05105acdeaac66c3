#include "utils/symbol/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/symbol/language.h"

static bool is_privileged(const char *path)
{
    struct stat status;

    if (stat(path, &status))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

bool is_entry_hook(const char *name)
{
    return same_text(name, "mcount") || same_text(name, "_mcount") ||
           same_text(name, "__fentry__") || same_text(name, "__cyg_profile_func_enter");
}

static bool starts_asan(const char *name)
{
    return same_text(name, "__asan_init");
}

struct program_traits program_inspect(const char *path)
{
    struct program_traits traits = {.is_privileged = is_privileged(path)};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    GElf_Phdr segment;
    struct linkage linkage;
    Elf *elf;

    if (descriptor < 0)
        return traits;
    elf_version(EV_CURRENT);
    elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    traits.is_elf = elf && elf_kind(elf) == ELF_K_ELF;
    if (traits.is_elf) {
        traits.is_32_bit = gelf_getclass(elf) == ELFCLASS32;
        for (int index = 0; gelf_getphdr(elf, index, &segment); index++)
            traits.is_dynamic |= segment.p_type == PT_INTERP;
        linkage_init(&linkage, elf);
        traits.has_hooks = linkage_imports(&linkage, is_entry_hook);
        traits.needs_asan = linkage_imports(&linkage, starts_asan);
        traits.hazard = language_hazard(&linkage);
        linkage_deinit(&linkage);
    }
    elf_end(elf);
    close(descriptor);
    return traits;
}
