#include "cmd/record/inject/leak_check.h"

#include "cmd/record/host/procfs.h"
#include "utils/base/text.h"
#include "utils/symbol/program.h"

/* These may be preloaded into a program that knows nothing of them. */
static bool is_leak_checker(const char *name)
{
    return starts_with(name, "libasan.so") || starts_with(name, "liblsan.so") ||
           starts_with(name, "libclang_rt.asan");
}

bool process_checks_leaks(pid_t pid)
{
    AUTO_FREE char *path = format_text("/proc/%d/exe", pid);
    bool is_found = program_inspect(path).checks_leaks;
    mappings_t code = {0};

    process_list_code(pid, &code);
    array_for_each(each, &code)
        is_found |= is_leak_checker(basename(each->path));
    mappings_free(&code);
    return is_found;
}
