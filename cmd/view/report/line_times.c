#include "cmd/view/report/line_times.h"

#include "utils/filter/read_filter.h"
#include "utils/sampling/estimation.h"

bool keep_lines(const struct catalog *catalog, struct profile *profile)
{
    bool has_own_lines = false;

    array_for_each(stats, &profile->functions) {
        struct function *function = catalog->functions.items[stats - profile->functions.items];

        has_own_lines |= function->frame == FRAME_LINE && function->in_program;
        if (function->frame == FRAME_LINE)
            continue;
        function->line = 0;
        if (is_kernel_side(function->kind))
            continue;
        function->lacks_calls = function->lacks_durations = true;
        histogram_deinit(&stats->totals);
        *stats = (struct function_stats){.total_correction_ns = stats_self_ns(stats),
                                         .self_correction_ns = stats_self_ns(stats)};
    }
    return has_own_lines;
}

const char *why_no_lines(const struct catalog *catalog)
{
    array_for_each(function, &catalog->functions)
        if (is_of_python((*function)->kind))
            return "only native functions have lines in samples";
    return "if it lacks them, build it with -g";
}

bool line_times_read(struct line_times *lines, const struct trace *trace, struct filters *filters,
                     enum name_style names, struct error *error)
{
    AUTO_FREE uint32_t *indexes = NULL;
    struct trace with_lines;

    *lines = (struct line_times){0};
    if (!trace_open_lines(&with_lines, trace, error))
        return false;
    trace_add_filter(&with_lines, filters, &(struct muted_set){0}, FILTER_CACHE_BYTES);
    indexes = catalog_add(&lines->catalog, &with_lines);
    profile_add(&lines->profile, &with_lines, EVERY_RUN, &lines->catalog, indexes);
    lines->listings = find_listings(&lines->catalog, &lines->profile, &with_lines);
    keep_lines(&lines->catalog, &lines->profile);
    name_functions(lines->catalog.functions.items, lines->catalog.functions.count, names);
    trace_close(&with_lines);
    return true;
}

void line_times_deinit(struct line_times *lines)
{
    listings_deinit(&lines->listings);
    profile_deinit(&lines->profile);
    catalog_deinit(&lines->catalog);
}
