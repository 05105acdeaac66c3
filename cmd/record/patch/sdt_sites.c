#include "cmd/record/patch/sdt_sites.h"

#include <fnmatch.h>

#include "cmd/base/message.h"
#include "cmd/record/patch/patch_set.h"

static bool is_asked_for(const char *pattern, const struct sdt_probe *probe)
{
    AUTO_FREE char *with_dashes = copy_text(probe->name);

    /* Manuals write query__start as query-start. */
    replace_all(with_dashes, "__", "-");
    return !fnmatch(pattern, probe->name, 0) || !fnmatch(pattern, with_dashes, 0);
}

bool find_sdt_sites(const struct patcher *patcher, struct patch_info *info)
{
    if (info->has_sdt_sites || !patcher->sdt_patterns->count)
        return info->sdt_sites.count;
    info->has_sdt_sites = true;
    sdt_probes_read(info->binary->file.elf, &info->sdt_probes);
    array_for_each(probe, &info->sdt_probes) {
        bool is_wanted = false;

        array_for_each(pattern, patcher->sdt_patterns)
            is_wanted |= is_asked_for(*pattern, probe);
        if (is_wanted)
            array_add(&info->sdt_sites, {probe, .address = probe->address});
    }
    return info->sdt_sites.count;
}

static void add_patched(const candidates_t *functions, candidates_t *patched)
{
    array_for_each(function, functions)
        if (!function->refusal)
            array_add(patched, *function);
}

void judge_sdt_sites(struct patch_info *info)
{
    candidates_t functions = {0}, others = {0};

    if (info->has_sdt_patches || !info->sdt_sites.count)
        return;
    info->has_sdt_patches = true;
    if (numbered_symbols(info->binary))
        list_functions(info, &functions);
    add_patched(&info->functions, &others);
    add_patched(&info->wrapped, &others);
    array_sort_by(&others, moved_start);
    arch_judge_sdt_sites(code_of(info), &functions, &others, &info->sdt_sites, &info->sdt_patches);
    array_free(&functions);
    array_free(&others);
}

static void report_unmatched(const struct patcher *patcher, const char *pattern)
{
    struct suggestion suggestion = {.typed = pattern};

    array_for_each(info, &patcher->infos) {
        for (size_t i = 0; *info && i < (*info)->sdt_probes.count; i++) {
            if (is_asked_for(pattern, &(*info)->sdt_probes.items[i]))
                return;
            suggestion_offer(&suggestion, (*info)->sdt_probes.items[i].name);
        }
    }
    warn("-E '%s' matches no probe of the program or its libraries; %s%s", pattern,
         suggestion.best ? "the nearest: " : "'readelf -n FILE' lists a file's",
         suggestion.best ?: "");
}

static void report_refused(const struct patch_info *info, struct losses *losses)
{
    const struct sdt_site *first = NULL;
    AUTO_FREE char *others = NULL;
    size_t count = 0;

    array_for_each(site, &info->sdt_sites)
        if ((site->refusal || info->outcomes & ~(1U << PATCH_APPLIED)) && !count++)
            first = site;
    if (!first)
        return;
    others = format_text(" and %zu more", count - 1);
    losses_report(
        losses, format_text("-E could not record %s at %s+0x%llx%s: %s", first->probe->name,
                            basename(info->binary->module.path),
                            (unsigned long long)(first->address - info->binary->file.base),
                            count > 1 ? others : "", first->refusal ?: "it could not be patched"));
}

void report_sdt_sites(const struct patcher *patcher, struct losses *losses)
{
    array_for_each(pattern, patcher->sdt_patterns)
        report_unmatched(patcher, *pattern);
    array_for_each(info, &patcher->infos)
        if (*info)
            report_refused(*info, losses);
}
