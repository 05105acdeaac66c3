#include "utils/analysis/heap/heap_profile.h"

#include "utils/analysis/heap/library_data.h"
#include "utils/analysis/heap/live_blocks.h"
#include "utils/base/activity.h"
#include "utils/trace/resources/reader.h"

const char *const heap_weight_names[] = {"allocations", "bytes",       "peak",
                                         "leaked",      "short-lived", NULL};

struct heap_image {
    struct live_blocks blocks;
    uint64_t gap_serial; /* the blocks up to this one may have been freed unseen */
    uint64_t pid;        /* of the process that it belongs to */
    bool has_executed;
};

struct heap_thread {
    uint64_t last_serial;
    struct live_block resized; /* until it is known that the resizing has not failed */
};

/* The reading of one run. */
struct heap_reading {
    struct heap_profile *profile;
    struct path_finder *finder;
    const struct run *run;
    struct window window;
    bool is_in_window;
    struct library_data library_data;
    struct heap_thread *threads;
    struct map images;
    struct heap_image *image; /* of the last event, unless that ended it */
    uint32_t image_id;
    uint64_t serial;
    uint64_t live_bytes;
};

void heap_profile_init(struct heap_profile *profile)
{
    *profile = (struct heap_profile){0};
    path_tree_init(&profile->tree);
}

void heap_profile_deinit(struct heap_profile *profile)
{
    array_free(&profile->paths);
    path_tree_deinit(&profile->tree);
    catalog_deinit(&profile->catalog);
}

static uint32_t unknown_path(struct heap_profile *profile)
{
    struct function unknown = {
        .module = "", .module_path = "", .build_id = "", .symbol = "[unknown]", .file = ""};

    if (!profile->unknown_path)
        profile->unknown_path = path_extend(
            &profile->tree, EMPTY_PATH,
            (struct path_frame){catalog_intern(&profile->catalog, &unknown), .file = ""});
    return profile->unknown_path;
}

/*
 * A heap that grows has a new peak at every allocation, so a peak copies nothing. A path notes what
 * it had at the last peak only when it next changes, as each does by the end of its run.
 */
static void change_live_bytes(struct heap_reading *reading, uint32_t index, int64_t bytes)
{
    struct heap_profile *profile = reading->profile;
    struct heap_path *path = &profile->paths.items[index];

    if (path->peak != profile->peaks) {
        path->peak = profile->peaks;
        path->sums.of[HEAP_PEAK_BYTES] = path->live_bytes;
    }
    path->live_bytes += bytes;
    path->most_live_bytes = MAX(path->most_live_bytes, path->live_bytes);
    reading->live_bytes += bytes;
    if (profile->history)
        history_change(profile->history, profile->tree.nodes.items[index]->frame.function, bytes);
}

static void note_peak(struct heap_reading *reading, uint64_t time_ns)
{
    struct heap_profile *profile = reading->profile;

    if (!reading->is_in_window)
        return;
    if (reading->live_bytes > profile->total.of[HEAP_PEAK_BYTES]) {
        profile->total.of[HEAP_PEAK_BYTES] = reading->live_bytes;
        profile->peak_ns = time_ns - MIN(reading->run->start.start_ns, time_ns);
        profile->peaks++;
    }
    if (profile->history)
        history_note(profile->history);
}

static void add_to_sums(struct heap_profile *profile, const struct live_block *block,
                        enum heap_measure measure, int64_t amount)
{
    if (block->is_counted) {
        profile->paths.items[block->path].sums.of[measure] += amount;
        profile->total.of[measure] += amount;
    }
}

static void release(struct heap_reading *reading, const struct live_block *block)
{
    if (block->is_kept)
        change_live_bytes(reading, block->path, -(int64_t)block->size);
}

static void hold(struct heap_reading *reading, struct live_block block, uint64_t time_ns)
{
    struct live_block *slot =
        live_blocks_claim(&reading->image->blocks, block.address, block.allocator);

    /* Its free was missed. */
    if (slot->serial)
        release(reading, slot);
    *slot = block;
    if (block.is_kept) {
        change_live_bytes(reading, block.path, block.size);
        note_peak(reading, time_ns);
    }
}

static void take_allocation(struct heap_reading *reading, struct heap_thread *thread,
                            const struct resource_event *event)
{
    struct heap_profile *profile = reading->profile;
    struct event_path found = path_of_event(reading->finder, reading->run, event);
    struct live_block block = {event->address,
                               ++reading->serial,
                               event->stack,
                               found.path ?: unknown_path(profile),
                               MIN(event->value, LARGEST_BLOCK),
                               event->detail,
                               found.is_kept,
                               found.is_kept && reading->is_in_window};

    array_extend(&profile->paths, block.path + 1);
    thread->last_serial = block.serial;
    thread->resized.serial = 0;
    add_to_sums(profile, &block, HEAP_ALLOCATIONS, 1);
    add_to_sums(profile, &block, HEAP_BYTES, block.size);
    profile->library_allocations += block.is_counted && found.goes_on_in_library;
    if (profile->history)
        profile->history->allocations[profile->history->step] += block.is_counted;
    hold(reading, block, event->time_ns);
}

static void take_free(struct heap_reading *reading, struct heap_thread *thread,
                      const struct resource_event *event)
{
    struct live_block block = {0};

    if (live_blocks_take(&reading->image->blocks, event->address, event->detail, &block)) {
        add_to_sums(reading->profile, &block, HEAP_SHORT_LIVED,
                    block.serial == thread->last_serial);
        release(reading, &block);
    }
    if (event->kind == HEAP_RESIZE)
        thread->resized = block;
}

static void take_restoring(struct heap_reading *reading, struct heap_thread *thread,
                           uint64_t time_ns)
{
    if (!thread->resized.serial)
        return;
    add_to_sums(reading->profile, &thread->resized, HEAP_SHORT_LIVED,
                -(thread->resized.serial == thread->last_serial));
    hold(reading, thread->resized, time_ns);
    thread->resized.serial = 0;
}

static void count_unfreed(struct heap_reading *reading, const struct heap_image *image,
                          const struct live_block *block)
{
    struct heap_profile *profile = reading->profile;

    if (is_library_data(&reading->library_data, block->stack)) {
        add_to_sums(profile, block, HEAP_LIBRARY_BYTES, block->size);
    } else if (block->serial <= image->gap_serial) {
        profile->doubtful_bytes += block->size;
    } else {
        add_to_sums(profile, block, HEAP_LEAKED_BYTES, block->size);
        add_to_sums(profile, block, HEAP_LEAKED_BLOCKS, 1);
    }
}

static void end_image(struct heap_reading *reading, struct heap_image *image)
{
    for (size_t slot = 0; slot < image->blocks.capacity; slot++) {
        const struct live_block *block = &image->blocks.slots[slot];

        if (!block->serial)
            continue;
        if (block->is_counted && !image->has_executed)
            count_unfreed(reading, image, block);
        release(reading, block);
    }
    live_blocks_deinit(&image->blocks);
    free(image);
    reading->image = NULL;
}

/* What is in use at the start of the range may be its peak. */
static void reach_time(struct heap_reading *reading, uint64_t time_ns)
{
    struct window window = reading->window;

    if (unlikely(!reading->is_in_window && window.from_ns <= window.to_ns &&
                 time_ns >= window.from_ns)) {
        reading->is_in_window = true;
        note_peak(reading, window.from_ns);
    }
    if (!reading->is_in_window)
        return;
    if (reading->profile->history)
        history_reach(reading->profile->history, window_clamp(window, time_ns) - window.from_ns);
    if (unlikely(time_ns > window.to_ns)) {
        reading->is_in_window = false;
        reading->window = (struct window){1, 0};
    }
}

/* A child of vfork only borrows its parent's image, which outlives the child's exec. */
static void note_process(struct heap_image *image, const struct thread_entry *thread, bool executes)
{
    if (unlikely(image->pid != thread->pid) && (!image->pid || image->pid != thread->parent_pid)) {
        image->pid = thread->pid;
        image->has_executed = false;
    }
    image->has_executed |= executes && image->pid == thread->pid;
}

static void take_event(struct heap_reading *reading, const struct resource_event *event)
{
    struct heap_thread *thread = &reading->threads[event->thread - reading->run->threads.first];

    reach_time(reading, event->time_ns);
    if (unlikely(!reading->image || reading->image_id != event->ids.image)) {
        reading->image_id = event->ids.image;
        reading->image = map_intern(&reading->images, reading->image_id, sizeof *reading->image);
    }
    if (event->kind != RESOURCE_IMAGE_END)
        note_process(reading->image,
                     &reading->finder->stacks.trace->threads.items[event->thread].entry,
                     event->kind == RESOURCE_THREAD_END && event->value == THREAD_EXECUTED);
    switch (event->kind) {
    case HEAP_ALLOCATE:
        take_allocation(reading, thread, event);
        break;
    case HEAP_FREE:
    case HEAP_RESIZE:
        take_free(reading, thread, event);
        break;
    case HEAP_RESTORE:
        take_restoring(reading, thread, event->time_ns);
        break;
    case RESOURCE_GAP:
        reading->image->gap_serial = reading->serial;
        break;
    case RESOURCE_IMAGE_END:
        end_image(reading, map_remove(&reading->images, reading->image_id));
        break;
    }
}

struct window heap_window(const struct trace *trace, const struct run *run)
{
    struct window range = trace_window(trace, run);

    return (struct window){MAX(range.from_ns, run->start.start_ns),
                           MIN(range.to_ns, run->start.start_ns + run_length_ns(run))};
}

static void read_run(struct heap_profile *profile, struct path_finder *finder,
                     const struct run *run)
{
    const struct trace *trace = finder->stacks.trace;
    struct window window = heap_window(trace, run);
    struct heap_reading reading = {profile,
                                   finder,
                                   run,
                                   window,
                                   .library_data = {.stacks = &finder->stacks, .run = run},
                                   .threads =
                                       allocate(run->threads.count + 1, sizeof *reading.threads)};
    struct resource_reader reader;

    resource_reader_init(&reader, trace, run, BLOCK_HEAP);
    for (struct resource_event event; resource_reader_next(&reader, &event);)
        take_event(&reading, &event);
    for (struct heap_image *image; (image = map_pop(&reading.images));)
        end_image(&reading, image);
    reach_time(&reading, UINT64_MAX);
    if (profile->history)
        profile->history->run_start_ns += window_length_ns(window);
    resource_reader_deinit(&reader);
    library_data_deinit(&reading.library_data);
    free(reading.threads);
}

void heap_profile_add(struct heap_profile *profile, const struct trace *trace,
                      struct filters *filters)
{
    struct path_finder finder;

    path_finder_init(&finder, trace, &profile->catalog, &profile->tree, filters);
    activity_begin("reading allocations", trace->size);
    array_for_each(run, &trace->runs) {
        if (!run_has_resources(trace, run, BLOCK_HEAP))
            continue;
        read_run(profile, &finder, run);
        profile->runs++;
        profile->unfinished_runs += !run->ended || run->end.outcome == RUN_UNKNOWN;
        profile->killed_runs += run->end.outcome == RUN_KILLED;
    }
    /* These had nothing at the last peak, which was in a later run than their blocks. */
    array_for_each(path, &profile->paths)
        if (path->peak != profile->peaks)
            path->sums.of[HEAP_PEAK_BYTES] = 0;
    path_finder_deinit(&finder);
}
