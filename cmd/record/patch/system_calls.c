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

/* -P would move these instructions to its trampolines. */
static bool find_sites(struct patch_info *info, bool is_libc)
{
    /* The loader has only the first few. */
    static const long expected[] = {SYS_mmap,   SYS_munmap,  SYS_mprotect,      SYS_brk,
                                    SYS_mremap, SYS_madvise, SYS_pkey_mprotect, SYS_shmdt};
    const size_t of_loader = 3;
    const struct loadable *file = &info->binary->file;
    struct dynamic_symbol any;

    return !info->patchable && arch_find_mapping_calls(file, &info->call_sites) &&
           has_all(&info->call_sites, expected, is_libc ? COUNT_OF(expected) : of_loader) &&
           (!is_libc || (find_defined(info, "syscall", &any) &&
                         arch_find_any_call(file, any.address, any.size, &info->call_sites))) &&
           info->call_sites.count <= MAX_DIVERTED_CALLS;
}

static struct function_finder finder_of(const struct patch_info *info)
{
    return (struct function_finder){numbered_function_at, info->binary};
}

static void give_sites(const system_call_list_t *sites, struct patch_request *request)
{
    request->calls.count = 0;
    array_for_each(site, sites)
        request->calls.items[request->calls.count++] = *site;
}

static void scan(struct patch_info *info)
{
    struct dynamic_symbol symbol;
    bool is_libc = find_defined(info, "gnu_get_libc_version", &symbol);

    info->is_scanned = true;
    if (!is_libc && !find_defined(info, "_rtld_global_ro", &symbol)) {
        info->call_effects = arch_judge_inline_calls(code_of(info), finder_of(info));
    } else if (!find_sites(info, is_libc)) {
        info->call_effects = CALLS_CHANGE_MAPPINGS;
        info->call_sites.count = 0;
    }
    /* Without section headers there was nothing to look at. */
    if (!info->binary->file.sections.count)
        info->call_effects = CALLS_CHANGE_MAPPINGS;
}

void scan_system_calls(struct patch_info *info, struct patch_request *request)
{
    request->calls.effects = CALLS_CHANGE_MAPPINGS;
    request->calls.count = 0;
    if (!info)
        return;
    if (!info->is_scanned)
        scan(info);
    request->calls.effects = info->call_effects;
    give_sites(&info->call_sites, request);
}

static void find_filter_calls(struct patch_info *info)
{
    info->has_filter_calls = true;
    if (!arch_may_have_filter_calls(&info->binary->file))
        return;
    if (!arch_find_filter_calls(code_of(info), finder_of(info), &info->filter_calls) ||
        info->filter_calls.count > MOST_FILTER_CALLS) {
        info->filter_calls.count = 0;
        info->hides_filter_call = true;
    }
}

void scan_filter_calls(struct patch_info *info, struct patch_request *request)
{
    request->calls.effects = request->calls.count = 0;
    if (!info)
        return;
    if (!info->has_filter_calls)
        find_filter_calls(info);
    request->calls.effects = info->hides_filter_call ? CALLS_INSTALL_FILTER : 0;
    give_sites(&info->filter_calls, request);
}
