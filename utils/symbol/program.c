#include "utils/symbol/program.h"

#include <fcntl.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/symbol/language.h"

bool is_entry_hook(const char *name)
{
    return same_text(name, "mcount") || same_text(name, "_mcount") ||
           same_text(name, "__fentry__") || same_text(name, "__cyg_profile_func_enter");
}

static bool starts_asan(const char *name)
{
    return same_text(name, "__asan_init");
}

/* A runtime that is linked in imports the last two, in case the program has them. */
static bool shows_leak_check(const char *name)
{
    return starts_asan(name) || same_text(name, "__lsan_init") ||
           same_text(name, "__lsan_is_turned_off") ||
           same_text(name, "__lsan_default_suppressions");
}

struct program_traits program_inspect(const char *path)
{
    struct program_traits traits = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct linkage linkage;
    Elf *elf;

    if (descriptor < 0)
        return traits;
    elf_version(EV_CURRENT);
    elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    traits.is_elf = elf && elf_kind(elf) == ELF_K_ELF;
    if (traits.is_elf) {
        traits.machine = elf64_getehdr(elf) ? elf64_getehdr(elf)->e_machine : EM_NONE;
        linkage_init(&linkage, elf);
        traits.has_hooks = linkage_imports(&linkage, is_entry_hook);
        traits.needs_asan = linkage_imports(&linkage, starts_asan);
        traits.checks_leaks = linkage_imports(&linkage, shows_leak_check);
        traits.hazard = language_hazard(&linkage);
        linkage_deinit(&linkage);
    }
    elf_end(elf);
    close(descriptor);
    return traits;
}
