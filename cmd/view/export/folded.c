/* Folded stacks: a line for each path, with its self time in nanoseconds or its own weight. */
#include <inttypes.h>

#include "cmd/view/export/tree_parts.h"

static void put_part(void *argument, const struct call_tree *part)
{
    const struct export_job *job = argument;
    struct traversal traversal;

    for (traversal_init(&traversal, part); traversal_next(&traversal);) {
        if (!traversal.entering || !traversal.node->sums.self_ns)
            continue;
        array_for_each(index, &traversal.path) {
            fputs_unlocked(index == traversal.path.items ? "" : ";", job->file);
            put_replacing(job->file, job_function(job, part->nodes.items[*index].function)->label,
                          ";", (const char *[]){"\\x3b"});
        }
        fprintf(job->file, " %" PRIu64 "\n", traversal.node->sums.self_ns);
    }
}

void export_folded(struct export_job *job)
{
    read_tree_parts(job, (struct tree_reading){NULL, put_part, .context = job});
}
