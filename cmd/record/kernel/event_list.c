#include "cmd/record/kernel/event_list.h"

#include <unistd.h>

#include "cmd/record/kernel/perf_rings.h"
#include "cmd/record/kernel/tracepoints.h"

static bool is_available(uint32_t categories, struct tracing_folder *folder, struct error *error)
{
    bool cpu_wide = categories & CPU_WIDE_CATEGORIES;
    tracepoints_t tracepoints = {0};
    struct perf_rings rings = {0};
    struct error cause;
    bool exists = tracepoints_find(&tracepoints, &(struct kernel_request){.categories = categories},
                                   folder, &cause);
    int failure = tracepoints.count ? perf_probe(cpu_wide) : 0;

    tracepoints_free(&tracepoints);
    if (!exists)
        return fail(error, "%s", strchr(cause.text, ' ') + 1);
    if (failure)
        return perf_explain(failure, -1, error);
    if (!perf_rings_open(&rings, (struct perf_ring_options){.size = getpagesize()}, error))
        return false;
    perf_rings_close(&rings);
    return true;
}

void print_event_list(FILE *out)
{
    struct tracing_folder folder = {0};
    texts_t names = {0};
    struct error error;

    fputs("Categories:\n", out);
    for (const struct category_row *row = category_rows; row->name; row++) {
        fprintf(out, "  %-11s%s\n", row->name, row->summary);
        if (!is_available(row->categories, &folder, &error))
            fprintf(out, "  %-11snot available: %s\n", "", error.text);
    }
    fputs("Tracepoints:\n", out);
    if (tracing_folder_open(&folder, &error))
        tracing_folder_list(&folder, "*:*", &names);
    else
        fprintf(out, "  not available: %s\n", error.text);
    array_for_each(name, &names)
        fprintf(out, "  %s\n", *name);
    texts_free(&names);
    tracing_folder_close(&folder);
}
