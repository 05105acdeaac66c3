#include "cmd/record/patch/screening.h"

#include "cmd/record/patch/imports.h"
#include "cmd/record/patch/plan.h"

static bool find_defined(const struct study *study, const char *name, struct dynamic_symbol *found)
{
    return linkage_find(&study->binary->linkage,
                        &(struct dynamic_symbol){.name = name, .version = ""}, found) &&
           found->is_defined;
}

static bool has_all(const call_sites_t *sites, const long *numbers, size_t count)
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
static bool find_sites(struct study *study, bool is_libc)
{
    /* The loader has only the first few. */
    static const long expected[] = {SYS_mmap,   SYS_munmap,  SYS_mprotect,      SYS_brk,
                                    SYS_mremap, SYS_madvise, SYS_pkey_mprotect, SYS_shmdt};
    const size_t of_loader = 3;
    const struct loadable *file = &study->binary->file;
    struct dynamic_symbol any;

    return !study->patchable && arch_find_mapping_calls(file, &study->call_sites) &&
           has_all(&study->call_sites, expected, is_libc ? COUNT_OF(expected) : of_loader) &&
           (!is_libc || (find_defined(study, "syscall", &any) &&
                         arch_find_any_call(file, any.address, any.size, &study->call_sites))) &&
           study->call_sites.count <= MAX_CALL_SITES;
}

static struct function_finder finder_of(const struct study *study)
{
    return (struct function_finder){numbered_function_at, study->binary};
}

static void give_sites(const call_sites_t *sites, struct patch_request *request)
{
    request->calls.site_count = 0;
    array_for_each(site, sites)
        request->calls.sites[request->calls.site_count++] = *site;
}

static void screen(struct study *study)
{
    struct dynamic_symbol symbol;
    bool is_libc = find_defined(study, "gnu_get_libc_version", &symbol);

    study->is_screened = true;
    if (!is_libc && !find_defined(study, "_rtld_global_ro", &symbol)) {
        study->call_effects = arch_judge_inline_calls(code_of(study), finder_of(study));
    } else if (!find_sites(study, is_libc)) {
        study->call_effects = CALLS_CHANGE_MAPPINGS;
        study->call_sites.count = 0;
    }
    /* Without section headers there was nothing to look at. */
    if (!study->binary->file.sections.count)
        study->call_effects = CALLS_CHANGE_MAPPINGS;
}

void screen_system_calls(struct study *study, struct patch_request *request)
{
    request->calls.effects = CALLS_CHANGE_MAPPINGS;
    request->calls.site_count = 0;
    if (!study)
        return;
    if (!study->is_screened)
        screen(study);
    request->calls.effects = study->call_effects;
    give_sites(&study->call_sites, request);
}

static void find_filter_calls(struct study *study)
{
    study->has_filter_calls = true;
    if (!arch_may_have_filter_calls(&study->binary->file))
        return;
    if (!arch_find_filter_calls(code_of(study), finder_of(study), &study->filter_calls) ||
        study->filter_calls.count > MOST_FILTER_CALLS) {
        study->filter_calls.count = 0;
        study->hides_filter_call = true;
    }
}

void screen_filter_calls(struct study *study, struct patch_request *request)
{
    request->calls.effects = request->calls.site_count = 0;
    if (!study)
        return;
    if (!study->has_filter_calls)
        find_filter_calls(study);
    request->calls.effects = study->hides_filter_call ? CALLS_INSTALL_FILTER : 0;
    give_sites(&study->filter_calls, request);
}
