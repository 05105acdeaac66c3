#include "cmd/record/patch/system_calls.h"

#include "cmd/record/patch/patch_set.h"

static bool find_defined(const struct patch_info *info, const char *name,
                         struct dynamic_symbol *found)
{
    return linkage_find(&info->binary->linkage,
                        &(struct dynamic_symbol){.name = name, .version = ""}, found) &&
           found->is_defined;
}

static bool has_all(const system_call_list_t *sites, const long *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool found = false;

        array_for_each(site, sites)
            found |= site->number == numbers[i];
        if (!found)
            return false;
    }
    return true;
}

static bool find_sites(struct patch_info *info, struct function_finder finder, bool is_libc,
                       system_call_list_t *sites)
{
    /* The loader has only the first few. */
    static const long expected[] = {SYS_mmap,   SYS_munmap,  SYS_mprotect,      SYS_brk,
                                    SYS_mremap, SYS_madvise, SYS_pkey_mprotect, SYS_shmdt};
    const size_t of_loader = 3;
    const struct loadable *file = &info->binary->file;
    struct dynamic_symbol any;

    return arch_find_mapping_calls(code_of(info), finder, sites) &&
           has_all(sites, expected, is_libc ? COUNT_OF(expected) : of_loader) &&
           (!is_libc || (find_defined(info, "syscall", &any) &&
                         arch_find_any_call(file, any.address, any.size, sites))) &&
           sites->count <= MAX_DIVERTED_CALLS;
}

static void find_mapping_calls(struct patch_info *info, struct function_finder finder,
                               struct call_scan *scan)
{
    struct dynamic_symbol symbol;
    bool is_libc = find_defined(info, "gnu_get_libc_version", &symbol);

    if (!is_libc && !find_defined(info, "_rtld_global_ro", &symbol)) {
        scan->effects = arch_judge_inline_calls(code_of(info), finder);
    } else if (info->patchable) {
        /* -P would move these instructions to its trampolines. */
        scan->effects = CALLS_ARE_PATCHED;
    } else if (!find_sites(info, finder, is_libc, &scan->sites)) {
        scan->effects = CALLS_NOT_FOUND;
        scan->sites.count = 0;
    }
    /* Without section headers there was nothing to look at. */
    if (!info->binary->file.sections.count)
        scan->effects = CALLS_NOT_FOUND;
}

static void find_filter_calls(struct patch_info *info, struct function_finder finder,
                              struct call_scan *scan)
{
    if (arch_may_have_filter_calls(&info->binary->file) &&
        (!arch_find_filter_calls(code_of(info), finder, &scan->sites) ||
         scan->sites.count > MOST_FILTER_CALLS)) {
        scan->effects = CALLS_INSTALL_FILTER;
        scan->sites.count = 0;
    }
}

void give_system_calls(struct patch_info *info, bool of_filters, struct patch_request *request)
{
    struct call_scan *scan;

    request->calls.effects = of_filters ? 0 : CALLS_NOT_FOUND;
    request->calls.count = 0;
    if (!info)
        return;
    scan = of_filters ? &info->filter_calls : &info->mapping_calls;
    if (!scan->is_done)
        (of_filters ? find_filter_calls : find_mapping_calls)(
            info, (struct function_finder){numbered_function_at, info->binary}, scan);
    scan->is_done = true;
    request->calls.effects = scan->effects;
    array_for_each(site, &scan->sites)
        request->calls.items[request->calls.count++] = *site;
}
