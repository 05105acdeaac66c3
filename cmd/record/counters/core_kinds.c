#include "cmd/record/counters/core_kinds.h"

#include <glob.h>

#include "cmd/record/host/setting.h"

static bool read_kind(struct core_kind *kind, const char *folder)
{
    AUTO_FREE char *type = format_text("%s/type", folder), *cpus = format_text("%s/cpus", folder);
    int pmu;

    if (!read_setting(type, &pmu))
        return false;
    kind->pmu = pmu;
    return cpu_list_read(&kind->cpus, cpus);
}

/* The one PMU of other processors is "cpu". Here they are cpu_core, cpu_atom and cpu_lowpower. */
void core_kinds_find(struct core_kinds *kinds, const char *pmu_folder)
{
    AUTO_FREE char *pattern = format_text("%s/cpu_*", pmu_folder);
    glob_t found;

    kinds->count = 0;
    if (glob(pattern, 0, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc && kinds->count < MAX_CORE_KINDS; i++)
        kinds->count += read_kind(&kinds->all[kinds->count], found.gl_pathv[i]);
    globfree(&found);
}
