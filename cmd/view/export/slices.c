#include "cmd/view/export/slices.h"

#include <inttypes.h>

#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"
#include "utils/trace/read/changes.h"

/* Perfetto drops a slice more than 255 deep, and then gives its end to the wrong one. */
enum { DEEPEST_SLICE = 250 };

struct sliced_thread {
    struct slice_thread thread;
    bool is_started;
    uint64_t shift_ns;
    uint64_t last_ns;
    ARRAY(uint64_t) counters;
};

struct slicer {
    const struct trace *trace;
    const struct slice_writer *writer;
    void *self;
    struct slice_name *names;
    struct sliced_thread *threads;
    bytes_t values;
    uint64_t too_deep;
};

bool is_plain_number(const struct field *field)
{
    char digits[sizeof(struct number_text)];

    snprintf(digits, sizeof digits, "%" PRId64, field->number);
    return field->is_number && same_text(digits, field->text);
}

/* Names the fields that have no name, and adds one if there is a `text`. */
static struct cursor named_values(struct slicer *slicer, struct cursor values, const char *unnamed,
                                  const char *name, const char *text)
{
    struct field field;

    slicer->values.count = 0;
    for (uint32_t count = 1; field_read(&values, &field); count++) {
        char made[sizeof(struct number_text)];

        snprintf(made, sizeof made, "arg%" PRIu32,
                 field.position && field.position < FLOAT_POSITIONS ? field.position : count);
        if (!*field.name)
            field.name = unnamed ? unnamed : made;
        field_put(&slicer->values, field);
    }
    if (text)
        field_put(&slicer->values, (struct field){.name = name, .text = text});
    return cursor_over(slicer->values.items, slicer->values.count);
}

static void put_counters(const struct slicer *slicer, struct sliced_thread *thread,
                         struct cursor increases, uint64_t time_ns)
{
    struct id_range facts = slicer->trace->runs.items[thread->thread.run].facts;
    uint32_t counter = 0;

    for (uint32_t i = 0; i < facts.count && increases.left && counter < MOST_SLICE_COUNTERS; i++) {
        const struct fact_entry *fact = &slicer->trace->facts.items[facts.first + i];
        uint64_t increase;

        if (!same_text(fact->topic, "counter"))
            continue;
        increase = cursor_varint(&increases);
        array_extend(&thread->counters, counter + 1);
        thread->counters.items[counter] += increase;
        if (increase)
            slicer->writer->count(slicer->self, &thread->thread, time_ns, counter, fact->name,
                                  thread->counters.items[counter]);
        counter++;
    }
}

static void put_gap(struct slicer *slicer, struct slice_thread *thread, uint64_t time_ns,
                    uint64_t records)
{
    AUTO_FREE char *digits = format_text("%" PRIu64, records);

    slicer->values.count = 0;
    if (records)
        field_put(&slicer->values, (struct field){"lost", digits, 0, true, records});
    slicer->writer->instant(slicer->self, thread, time_ns, "ftr:gap",
                            cursor_over(slicer->values.items, slicer->values.count));
}

static void end_thread(const struct slicer *slicer, struct sliced_thread *thread)
{
    if (thread->is_started)
        slicer->writer->end_thread(slicer->self, &thread->thread);
    thread->is_started = false;
}

static void take_rare(struct slicer *slicer, struct sliced_thread *thread,
                      const struct call_event *event, uint64_t time_ns)
{
    const struct slice_writer *writer = slicer->writer;
    struct cursor values = event->values;
    struct field name;

    if (event->kind == EVENT_STALL || (event->kind == EVENT_PAUSE && event->depth)) {
        writer->begin(slicer->self, &thread->thread,
                      time_ns - MIN(event->amount, time_ns - thread->last_ns),
                      &slicer->names[slicer->trace->functions.count], (struct cursor){0});
        writer->end(slicer->self, &thread->thread, time_ns, (struct cursor){0});
    } else if (event->kind == EVENT_NOTE && event->note_type == NOTE_MARK &&
               field_read(&values, &name)) {
        writer->instant(slicer->self, &thread->thread, time_ns, name.text,
                        named_values(slicer, values, NULL, NULL, NULL));
    } else if (event->kind == EVENT_NOTE && event->note_type == NOTE_COUNTERS) {
        put_counters(slicer, thread, values, time_ns);
    } else if (event->kind == EVENT_GAP) {
        put_gap(slicer, &thread->thread, time_ns, event->amount);
    } else if (event->kind == EVENT_THREAD_END) {
        end_thread(slicer, thread);
    }
}

static void take_call(struct slicer *slicer, struct slice_thread *thread,
                      const struct call_event *event, uint64_t time_ns)
{
    const struct open_call *call = event->call;
    enum call_end end = event->end;

    if (event->depth >= DEEPEST_SLICE)
        slicer->too_deep += event->kind == EVENT_ENTER;
    else if (event->kind == EVENT_ENTER)
        slicer->writer->begin(slicer->self, thread, time_ns, &slicer->names[call->function],
                              named_values(slicer, event->values, NULL, "ftr:origin",
                                           call->origin ? origin_words[call->origin].term : NULL));
    else
        slicer->writer->end(slicer->self, thread, time_ns,
                            named_values(slicer, event->values, "result", "ftr:end",
                                         end ? end_words[end].term : NULL));
}

static __attribute__((noinline)) void take_any(struct slicer *slicer, struct sliced_thread *thread,
                                               struct call_event copy, uint64_t time_ns)
{
    const struct call_event *event = &copy;

    if (!thread->is_started && event->kind != EVENT_THREAD_END) {
        thread->is_started = true;
        thread->last_ns =
            time_ns -
            (event->kind == EVENT_STALL ? MIN(event->amount, time_ns - thread->last_ns) : 0);
        slicer->writer->start_thread(slicer->self, &thread->thread, thread->last_ns);
    }
    if (event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE)
        take_call(slicer, &thread->thread, event, time_ns);
    else
        take_rare(slicer, thread, event, time_ns);
}

ALWAYS_INLINE void take(struct slicer *slicer, const struct call_event *event)
{
    static const struct cursor none;
    struct sliced_thread *thread = &slicer->threads[event->thread];
    uint64_t time_ns = event->time_ns + thread->shift_ns;
    bool is_plain = thread->is_started && !event->values.left && event->depth < DEEPEST_SLICE;

    if (event->kind == EVENT_ENTER && likely(is_plain && event->call->origin == CALL_ENTERED))
        slicer->writer->begin(slicer->self, &thread->thread, time_ns,
                              &slicer->names[event->call->function], none);
    else if (likely(event->kind == EVENT_LEAVE && is_plain && event->end == CALL_RETURNED))
        slicer->writer->end(slicer->self, &thread->thread, time_ns, none);
    else
        take_any(slicer, thread, *event, time_ns);
    thread->last_ns = time_ns;
}

static struct slice_name *name_slices(const struct export_job *job)
{
    uint32_t count = job->trace->functions.count;
    struct slice_name *names = allocate(count + 1, sizeof *names);

    for (uint32_t id = 0; id < count; id++) {
        const char *kind = kind_term(job->trace->functions.items[id].kind);

        names[id] = (struct slice_name){id, job_function(job, job->indexes[id])->label,
                                        same_text(kind, kind_term(FUNCTION_PG)) ? NULL : kind};
    }
    names[count] = (struct slice_name){count, "ftr:stall", "tracer"};
    return names;
}

/* A run from another boot or machine may overlap the one before; it is moved behind that. */
static uint64_t *shift_runs(const struct trace *trace)
{
    uint64_t *shifts_ns = allocate(trace->runs.count, sizeof *shifts_ns), free_ns = 0;

    array_for_each(run, &trace->runs) {
        uint64_t start_ns = MAX(run->start.start_ns, MIN(free_ns, MAX_TIME_NS));

        shifts_ns[run - trace->runs.items] = start_ns - run->start.start_ns;
        free_ns = start_ns + run_extent_ns(run);
    }
    return shifts_ns;
}

struct slice_thread slice_thread_of(const struct trace *trace, uint32_t index)
{
    const struct trace_thread *thread = &trace->threads.items[index];

    return (struct slice_thread){index, thread->run, thread->entry.pid, thread->entry.tid,
                                 .name = thread->entry.name};
}

static struct sliced_thread *place_threads(const struct trace *trace, const uint64_t *shifts_ns)
{
    struct sliced_thread *threads = allocate(trace->threads.count, sizeof *threads);

    for (uint32_t index = 0; index < trace->threads.count; index++) {
        threads[index].thread = slice_thread_of(trace, index);
        threads[index].shift_ns = shifts_ns[threads[index].thread.run];
    }
    return threads;
}

/* They are of no thread, so each run's get a track like that of an idle CPU. */
static void put_changes(struct slicer *slicer, uint32_t run, uint64_t shift_ns)
{
    enum { NO_CPU = 1 << 24 };
    const struct trace *trace = slicer->trace;
    const struct run *whole = &trace->runs.items[run];
    changes_t changes = run_changes(trace, whole);
    struct slice_thread track = {UINT32_MAX - run, run, .name = "ftr control", .is_idle = true,
                                 .idle_cpu = NO_CPU};

    if (!changes.count)
        return;
    track.pid = whole->threads.count ? trace->threads.items[whole->threads.first].entry.pid : 0;
    slicer->writer->start_thread(slicer->self, &track, changes.items[0]->number + shift_ns);
    array_for_each(change, &changes) {
        AUTO_FREE char *name = format_text("ftr:%s", (*change)->name);

        slicer->writer->instant(slicer->self, &track, (*change)->number + shift_ns, name,
                                named_values(slicer, (struct cursor){0}, NULL, "options",
                                             *(*change)->text ? (*change)->text : NULL));
    }
    slicer->writer->end_thread(slicer->self, &track);
    array_free(&changes);
}

void write_slices(struct export_job *job, const struct slice_writer *writer, void *self)
{
    AUTO_FREE struct slice_name *names = name_slices(job);
    AUTO_FREE uint64_t *shifts_ns = shift_runs(job->trace);
    AUTO_FREE struct sliced_thread *threads = place_threads(job->trace, shifts_ns);
    struct slicer slicer = {job->trace, writer, self, names, .threads = threads};
    /* A hidden cost is not shown, but its time places the pause before it. */
    struct reader reader = reader_open(
        job->trace, IN_FILE_ORDER,
        WITH_HIDDEN_COSTS | WITH_VALUES | WITH_COUNTERS | WITH_PAUSES | WITH_THREAD_ENDS, NULL);

    for (struct call_event event = {0};
         !ferror_unlocked(job->file) && reader_next(&reader, &event);)
        take(&slicer, &event);
    reader_close(&reader);
    for (size_t i = 0; i < job->trace->threads.count; i++) {
        end_thread(&slicer, &threads[i]);
        array_free(&threads[i].counters);
    }
    for (uint32_t run = 0; run < job->trace->runs.count; run++)
        put_changes(&slicer, run, shifts_ns[run]);
    write_kernel_slices(job, writer, self, shifts_ns);
    if (writer->put_linked)
        write_lock_slices(job, writer, self, shifts_ns);
    if (slicer.too_deep)
        texts_add(&job->remarks,
                  "left out %s call%s more than %d deep, which Perfetto "
                  "cannot nest; the time is in the callers",
                  count_text(slicer.too_deep).text, plural(slicer.too_deep), DEEPEST_SLICE);
    array_free(&slicer.values);
}
