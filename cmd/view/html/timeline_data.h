/* The timeline of a page. Its clock starts with the first run, and the runs follow each other. */
#ifndef FTR_CMD_VIEW_HTML_TIMELINE_DATA_H
#define FTR_CMD_VIEW_HTML_TIMELINE_DATA_H

#include "cmd/view/html/page.h"
#include "cmd/view/html/survey.h"
#include "utils/analysis/locks/spans.h"

struct lane_layout {
    const struct trace *trace;
    uint32_t *lanes;      /* of each thread */
    uint64_t *origins_ns; /* of each run */
    ARRAY(uint32_t) threads;
    size_t left_out;
    struct lock_spans *locks; /* null if the trace has none */
};

void lane_layout_init(struct lane_layout *layout, const struct html_page *page,
                      const struct export_job *job, const struct profile *profile);
void lane_layout_deinit(struct lane_layout *layout);
uint64_t page_time(const struct lane_layout *layout, uint32_t thread, uint64_t time_ns);

/* `places` gives each function's place on the page. Completes the survey's slowest calls. */
void page_add_timeline(struct html_page *page, const struct lane_layout *layout,
                       const struct export_job *job, const struct profile *profile,
                       struct survey *survey, const uint32_t *places);
void page_add_slowest(json_t *list, const struct lane_layout *layout,
                      const struct slowest *slowest);

#endif
