/* Folded stacks: a line for each path, with its self time in nanoseconds. */
#include <inttypes.h>

#include "cmd/view/export/export.h"

void export_folded(struct export_job *job)
{
    struct tour tour;

    for (tour_init(&tour, job->tree); tour_next(&tour);) {
        if (!tour.entering || !tour.node->sums.self_ns)
            continue;
        array_for_each(index, &tour.path) {
            fputs_unlocked(index == tour.path.items ? "" : ";", job->file);
            put_replacing(job->file,
                          job_function(job, job->tree->nodes.items[*index].function)->label, ";",
                          (const char *[]){"\\x3b"});
        }
        fprintf(job->file, " %" PRIu64 "\n", tour.node->sums.self_ns);
    }
}
