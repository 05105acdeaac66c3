#include "cmd/view/html/timeline_data.h"

#include "cmd/view/html/lock_data.h"
#include "cmd/view/html/timeline.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"
#include "utils/trace/read/changes.h"
#include "utils/trace/resources/reader.h"

enum {
    PAGE_LANES = 1000,
    PAGE_LONG_CALLS = 100000,
    PAGE_CALLS_WITH_VALUES = 30000,
    PAGE_INSTANTS = 10000,
    PAGE_WAITS = 20000,
    PAGE_DETAILED_FUNCTIONS = 1000,
};

static int compare_run_times(const void *left, const void *right, void *threads)
{
    const struct thread_stats *all = threads;

    return COMPARE(all[*(const uint32_t *)right].run_ns, all[*(const uint32_t *)left].run_ns);
}

static int compare_places(const void *left, const void *right, void *threads)
{
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const struct thread_stats *all = threads, *a = &all[first], *b = &all[second];

    if (a->run != b->run)
        return COMPARE(a->run, b->run);
    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(first, second);
}

/* A holder has a lane even if it has no calls, or a filter has left it none. */
static void read_locks(struct lane_layout *layout, const struct html_page *page,
                       const struct export_job *job, bool *has_locks)
{
    layout->locks = allocate(1, sizeof *layout->locks);
    lock_spans_init(layout->locks, job->trace, job->filters, job->names,
                    page_room(page, PAGE_WAITS));
    array_for_each(span, &layout->locks->spans)
        has_locks[span->user.thread] = true;
}

void lane_layout_init(struct lane_layout *layout, const struct html_page *page,
                      const struct export_job *job, const struct profile *profile)
{
    const struct trace *trace = job->trace;
    AUTO_FREE bool *has_locks = allocate(trace->threads.count + 1, sizeof *has_locks);
    size_t room = page_room(page, PAGE_LANES);

    *layout =
        (struct lane_layout){trace, allocate(trace->threads.count, sizeof *layout->lanes),
                             .origins_ns = allocate(trace->runs.count, sizeof *layout->origins_ns)};
    if (trace_has_resources(trace, BLOCK_LOCKS))
        read_locks(layout, page, job, has_locks);
    for (size_t run = 1; run < trace->runs.count; run++)
        layout->origins_ns[run] =
            layout->origins_ns[run - 1] + run_length_ns(&trace->runs.items[run - 1]);
    for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
        const struct thread_stats *stats = &profile->threads.items[thread];

        layout->lanes[thread] = NO_LANE;
        if (has_locks[thread] ||
            (!trace->threads.items[thread].is_hidden && stats->first_ns <= stats->last_ns))
            array_add(&layout->threads, thread);
    }
    layout->left_out = layout->threads.count - MIN(layout->threads.count, room);
    array_order(&layout->threads, room, compare_run_times, profile->threads.items);
    array_order(&layout->threads, SIZE_MAX, compare_places, profile->threads.items);
    array_for_each(thread, &layout->threads)
        layout->lanes[*thread] = thread - layout->threads.items;
}

void lane_layout_deinit(struct lane_layout *layout)
{
    if (layout->locks)
        lock_spans_deinit(layout->locks);
    free(layout->locks);
    free(layout->lanes);
    free(layout->origins_ns);
    array_free(&layout->threads);
}

uint64_t page_time(const struct lane_layout *layout, uint32_t thread, uint64_t time_ns)
{
    uint32_t run = layout->trace->threads.items[thread].run;

    return layout->origins_ns[run] + time_ns -
           MIN(layout->trace->runs.items[run].start.start_ns, time_ns);
}

void page_add_slowest(json_t *list, const struct lane_layout *layout, const struct slowest *slowest)
{
    for (const struct noted_call *call = slowest->calls; call < slowest->calls + slowest->count;
         call++) {
        json_t *object = json_add_object(list);

        if (layout->lanes[call->thread] != NO_LANE)
            json_set_count(object, "lane", layout->lanes[call->thread]);
        json_set_count(object, "tid", layout->trace->threads.items[call->thread].entry.tid);
        json_set_count(object, "depth", call->depth);
        json_set_count(object, "start", page_time(layout, call->thread, call->start_ns));
        json_set_count(object, "end", page_time(layout, call->thread, call->end_ns));
        json_set_count(object, "total", call->total_ns);
        json_set_text(object, "values", call->values ? call->values : "");
    }
}

/* Returns the sum of their lengths. */
static uint64_t add_lanes(json_t *object, const struct lane_layout *layout,
                          const struct profile *profile)
{
    json_t *list = json_add_list(object, "lanes");
    uint64_t sum_ns = 0;

    array_for_each(thread, &layout->threads) {
        const struct thread_stats *stats = &profile->threads.items[*thread];
        json_t *lane = json_add_object(list);

        page_set_text(lane, "name", "%s", *stats->name ? stats->name : "thread");
        json_set_count(lane, "pid", stats->pid);
        json_set_count(lane, "tid", stats->tid);
        json_set_count(lane, "run", stats->run);
        json_set_count(lane, "origin", layout->origins_ns[stats->run]);
        if (!profile->lacks_calls)
            json_set_count(lane, "calls", stats->calls);
        sum_ns = MIN(sum_ns + stats->last_ns - MIN(stats->first_ns, stats->last_ns), MAX_TIME_NS);
    }
    return sum_ns;
}

static bool starts_row(const struct span *spans, size_t i)
{
    return !i || spans[i].lane != spans[i - 1].lane || spans[i].depth != spans[i - 1].depth;
}

static void add_rows(struct html_page *page, json_t *object, const struct timeline *timeline)
{
    json_t *table = json_set_object(object, "rows");
    const struct span *spans = timeline->spans.items;
    ARRAY(size_t) firsts = {0};

    for (size_t i = 0; i < timeline->spans.count; i++)
        if (starts_row(spans, i))
            array_add(&firsts, i);
    array_add(&firsts, timeline->spans.count);
    page_add_column(page, table, "lane", firsts.count - 1, spans[firsts.items[i]].lane);
    page_add_column(page, table, "depth", firsts.count - 1, spans[firsts.items[i]].depth);
    page_add_column(page, table, "count", firsts.count - 1, firsts.items[i + 1] - firsts.items[i]);
    array_free(&firsts);
}

static void add_spans(struct html_page *page, json_t *object, const struct lane_layout *layout,
                      const struct timeline *timeline, const uint32_t *places)
{
    json_t *table = json_set_object(object, "spans"), *values = json_add_list(object, "values");
    const struct function_entry *functions = layout->trace->functions.items;
    struct span *spans = timeline->spans.items;
    size_t count = timeline->spans.count;

    array_for_each(span, &timeline->spans) {
        span->start_ns = page_time(layout, layout->threads.items[span->lane], span->start_ns);
        span->end_ns = page_time(layout, layout->threads.items[span->lane], span->end_ns);
        span->total_ns = MIN(span->total_ns, span->end_ns - span->start_ns);
        if (span->values)
            json_add_text(values, span->values);
    }
    page_add_column(page, table, "lead", count,
                    spans[i].start_ns - (starts_row(spans, i) ? 0 : spans[i - 1].end_ns));
    page_add_column(page, table, "length", count, spans[i].end_ns - spans[i].start_ns);
    page_add_column(page, table, "uncharged", count,
                    spans[i].end_ns - spans[i].start_ns - spans[i].total_ns);
    page_add_column(page, table, "self", count, spans[i].merged ? 0 : spans[i].self_ns);
    page_add_column(page, table, "merged", count, spans[i].merged);
    page_add_column(page, table, "off_cpu", count, spans[i].off_cpu_ns);
    page_add_column(page, table, "kernel", count, spans[i].kernel_ns);
    page_add_column(page, table, "function", count,
                    places[timeline->job->indexes[spans[i].function]]);
    page_add_column(page, table, "kind", count,
                    spans[i].merged ? 0 : functions[spans[i].function].kind);
    page_add_column(page, table, "origin", count, spans[i].origin);
    page_add_column(page, table, "end", count, spans[i].end);
    page_add_column(page, table, "is_sampled", count,
                    !spans[i].merged &&
                        is_sampled_call(&layout->trace->traits.items[spans[i].function],
                                        spans[i].origin, spans[i].end));
    page_add_column(page, table, "has_values", count, spans[i].values != NULL);
}

/* As marks in the first lane of their run. */
static void add_changes(const struct lane_layout *layout, struct timeline *timeline)
{
    const struct trace *trace = layout->trace;
    uint32_t last_run = UINT32_MAX;

    array_for_each(thread, &layout->threads) {
        uint32_t run = trace->threads.items[*thread].run;
        changes_t changes =
            run == last_run ? (changes_t){0} : run_changes(trace, &trace->runs.items[run]);

        array_for_each(change, &changes) {
            AUTO_FREE char *words = change_words(*change);

            array_add(&timeline->instants, {INSTANT_MARK, layout->lanes[*thread], (*change)->number,
                                            1, format_text("ftr control: %s", words)});
        }
        array_free(&changes);
        last_run = run;
    }
}

static void add_instants(json_t *parent, const struct lane_layout *layout,
                         const struct timeline *timeline)
{
    static const char *const kinds[] = {"mark", "gap", "stall"};
    json_t *list = json_add_list(parent, "instants");

    array_for_each(instant, &timeline->instants) {
        json_t *object = json_add_object(list);

        json_set_text(object, "kind", kinds[instant->kind]);
        json_set_count(object, "lane", instant->lane);
        json_set_count(object, "time",
                       page_time(layout, layout->threads.items[instant->lane], instant->time_ns));
        json_set_count(object, "count", instant->count);
        page_set_text(object, "text", "%s", instant->text);
    }
}

static void add_words(json_t *object)
{
    json_t *kinds = json_add_list(object, "kinds"), *ends = json_add_list(object, "ends");
    json_t *origins = json_add_list(object, "origins");

    for (int kind = 0; kind < FUNCTION_KINDS; kind++)
        json_add_text(kinds, kind_term(kind));
    for (int origin = 0; origin <= CALL_CONTEXT; origin++)
        json_add_text(origins, origin_words[origin].remark);
    for (int end = 0; end <= CALL_CONTINUES; end++)
        json_add_text(ends, end_words[end].remark);
}

static void add_note(json_t *object, const struct lane_layout *layout,
                     const struct timeline *timeline, bool is_deeper, bool has_samples)
{
    AUTO_FREE char *text = NULL;
    struct printout printout;
    FILE *note = printout_start(&printout);

    if (has_samples)
        fputs("Counted calls are not drawn. A pale box is where samples found the thread, and may "
              "stand for many calls. ",
              note);
    if (timeline->merged_calls)
        fprintf(note,
                "%s calls%s are merged into grey boxes:", count_text(timeline->merged_calls).text,
                has_samples ? " and sampled frames" : "");
    else if (!layout->left_out && timeline->spans.count)
        fprintf(note, "Every %scall is drawn.", has_samples ? "timed " : "");
    if (timeline->merged_calls && timeline->least_ns)
        fprintf(note, " those under %s, except around each function's slowest calls%s",
                duration_text(timeline->least_ns).text, is_deeper ? ", and" : ".");
    if (timeline->merged_calls && is_deeper)
        fprintf(note, " those more than %d deep.", TIMELINE_ROWS);
    if (timeline->least_with_values_ns)
        fprintf(note, " Calls under %s are without their arguments.",
                duration_text(timeline->least_with_values_ns).text);
    if (timeline->merges_instants)
        fputs(" Marks that are close together are merged.", note);
    if (layout->locks)
        fputs(" An arrow leads from a wait for a lock to its holder.", note);
    if (layout->locks && layout->locks->least_wait_ns)
        fprintf(note, " Waits under %s are left out.",
                duration_text(layout->locks->least_wait_ns).text);
    if (layout->left_out)
        fprintf(note, " Left out: the %s thread%s with the least time.",
                count_text(layout->left_out).text, plural(layout->left_out));
    if (timeline->merged_calls && timeline->least_ns)
        fputs(" For all of a stretch, export it with -r.", note);
    text = printout_finish(&printout);
    page_set_text(object, "note", "%s", text);
}

void page_add_timeline(struct html_page *page, const struct lane_layout *layout,
                       const struct export_job *job, const struct profile *profile,
                       struct survey *survey, const uint32_t *places)
{
    json_t *object = json_set_object(page->document, "timeline");
    AUTO_FREE bool *detailed = allocate(survey->function_count, sizeof *detailed);
    AUTO_FREE char *replay = replay_command_start(job->trace->path);
    struct timeline timeline = {
        .job = job,
        .survey = survey,
        .limits = {page_room(page, PAGE_LONG_CALLS), page_room(page, PAGE_CALLS),
                   page_room(page, PAGE_CALLS_WITH_VALUES), page_room(page, PAGE_INSTANTS)},
        .lanes = layout->lanes,
        .lanes_ns = add_lanes(object, layout, profile),
        .detailed = detailed,
    };

    for (size_t index = 0; index < survey->function_count; index++)
        detailed[index] = places[index] < page_room(page, PAGE_DETAILED_FUNCTIONS);
    timeline_build(&timeline);
    add_rows(page, object, &timeline);
    add_spans(page, object, layout, &timeline, places);
    add_changes(layout, &timeline);
    add_instants(object, layout, &timeline);
    add_words(object);
    if (layout->locks)
        page_add_locks(page, object, layout);
    json_set_count(object, "lanes_left_out", layout->left_out);
    page_set_text(object, "replay", "%s", replay);
    add_note(object, layout, &timeline, survey->is_deeper, profile->has_estimates);
    timeline_deinit(&timeline);
}
