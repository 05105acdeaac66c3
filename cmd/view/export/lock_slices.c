/* Waits for locks, and their causes. They need not nest with calls, so they have their own tracks.
 */
#include "cmd/view/export/slices.h"
#include "cmd/view/locks/lock_words.h"
#include "utils/base/units.h"
#include "utils/trace/kernel/description.h"
#include "utils/trace/resources/reader.h"

enum { MOST_WAITS = 1 << 18 };

struct lock_slicer {
    const struct slice_writer *writer;
    void *self;
    const uint64_t *shifts_ns;
    struct lock_spans locks;
    flows_t *flows; /* of each span; a flow is a link's index, from 1 */
    bytes_t values;
};

static void put_span(struct lock_slicer *slicer, struct slice_thread *track,
                     const struct lock_span *span)
{
    struct lock_source *source = &slicer->locks.source;
    flows_t flows = slicer->flows[span - slicer->locks.spans.items];
    uint64_t shift_ns = slicer->shifts_ns[track->run];
    AUTO_FREE char *name = lock_span_text(source, span);
    AUTO_FREE char *path = lock_user_path_text(source, span->user);

    slicer->values.count = 0;
    put_text_field(&slicer->values, "path", path);
    if (span->handover_ns)
        put_text_field(&slicer->values, "after_release", duration_text(span->handover_ns).text);
    if (span->is_unfinished)
        put_text_field(&slicer->values, "ftr:end", "unfinished");
    if (is_wait(span) && flows.count) {
        struct lock_user cause =
            slicer->locks.spans.items[slicer->locks.links.items[flows.items[0] - 1].cause].user;
        AUTO_FREE char *thread = thread_text(source->trace, cause.thread);
        AUTO_FREE char *place = lock_user_path_text(source, cause);

        put_text_field(&slicer->values, "holder", thread);
        put_text_field(&slicer->values, "holder_path", place);
    }
    slicer->writer->put_linked(
        slicer->self, track,
        &(struct linked_slice){name, cursor_over(slicer->values.items, slicer->values.count),
                               span->start_ns + shift_ns, span->end_ns + shift_ns, is_wait(span),
                               flows});
}

/* Returns the span after its last. */
static size_t put_track(struct lock_slicer *slicer, size_t index)
{
    const struct lock_span *spans = slicer->locks.spans.items, *first = &spans[index];
    struct slice_thread track = slice_thread_of(slicer->locks.source.trace, first->user.thread);
    uint64_t start_ns = first->start_ns + slicer->shifts_ns[track.run];

    /* The thread may have no calls. */
    slicer->writer->start_thread(slicer->self, &track, start_ns);
    slicer->writer->end_thread(slicer->self, &track);
    track.side = 2 * first->row + (is_wait(first) ? 1 : 2);
    track.name = is_wait(first) ? "waits" : "holds and wakes";
    slicer->writer->start_thread(slicer->self, &track, start_ns);
    for (; index < slicer->locks.spans.count && is_same_row(first, &spans[index]); index++)
        put_span(slicer, &track, &spans[index]);
    slicer->writer->end_thread(slicer->self, &track);
    return index;
}

void write_lock_slices(struct export_job *job, const struct slice_writer *writer, void *self,
                       const uint64_t *shifts_ns)
{
    struct lock_slicer slicer = {writer, self, .shifts_ns = shifts_ns};
    const struct lock_spans *locks = &slicer.locks;

    if (!trace_has_resources(job->trace, BLOCK_LOCKS))
        return;
    lock_spans_init(&slicer.locks, job->trace, job->filters, job->names, MOST_WAITS);
    slicer.flows = allocate(locks->spans.count + 1, sizeof *slicer.flows);
    for (size_t i = 0; i < locks->links.count; i++) {
        array_add(&slicer.flows[locks->links.items[i].wait], i + 1);
        array_add(&slicer.flows[locks->links.items[i].cause], i + 1);
    }
    for (size_t index = 0; index < locks->spans.count && !ferror(job->file);)
        index = put_track(&slicer, index);
    if (locks->least_wait_ns)
        texts_add(&job->remarks,
                  "left out the waits for locks under %s; for all of a stretch, export it with -r",
                  brief_duration_text(locks->least_wait_ns).text);
    for (size_t i = 0; i < locks->spans.count; i++)
        array_free(&slicer.flows[i]);
    free(slicer.flows);
    array_free(&slicer.values);
    lock_spans_deinit(&slicer.locks);
}
