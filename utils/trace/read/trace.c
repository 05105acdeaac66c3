#include "utils/trace/read/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/trace/read/loader.h"

/* A later format may lay out its headers in another way: only the magic and version stay. */
static bool check_start(const struct trace *trace, struct error *error)
{
    uint8_t start[BLOCK_HEADER_SIZE] = {0};
    struct block_header header;

    if (trace->size == 0)
        return fail(error, "%s is empty, not a trace; make one with 'ftr record PROGRAM'",
                    trace->path);
    if (!starts_as_trace(trace->descriptor))
        return fail(error,
                    "%s is not an ftr trace; 'ftr record PROGRAM' makes one, and 'ftr import' "
                    "converts others",
                    trace->path);
    if (pread(trace->descriptor, start, sizeof start, 0) < 0)
        return fail(error, "cannot read %s: %m", trace->path);
    if (!block_parse_header(start, &header) && header.version > TRACE_VERSION)
        return fail(error,
                    "%s is damaged, or in trace format %u and needs a newer ftr: this one reads up "
                    "to %u",
                    trace->path, header.version, TRACE_VERSION);
    return true;
}

static bool check_file(struct trace *trace, struct error *error)
{
    struct stat status;

    if (fstat(trace->descriptor, &status))
        return fail(error, "cannot read %s: %m", trace->path);
    if (S_ISDIR(status.st_mode))
        return fail(error, "%s is a folder, not an ftr trace; name a file in it", trace->path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file: save the trace to one first", trace->path);
    trace->size = trace->calls_size = status.st_size;
    return check_start(trace, error);
}

bool trace_open_descriptor_through(struct trace *trace, int descriptor, const char *name,
                                   const struct lens *lens, struct error *error)
{
    *trace = (struct trace){.path = copy_text(name),
                            .descriptor = descriptor,
                            .calls_descriptor = descriptor,
                            .lens = *lens};
    if (!check_file(trace, error) || !trace_load(trace, error)) {
        trace_close(trace);
        return false;
    }
    trace_set_lens(trace, lens);
    array_for_each(thread, &trace->threads)
        thread->is_hidden =
            !thread->last_offset && !trace->damage.places && trace->runs.items[thread->run].ended;
    return true;
}

bool trace_open_descriptor(struct trace *trace, int descriptor, const char *name,
                           struct error *error)
{
    return trace_open_descriptor_through(trace, descriptor, name, &(struct lens){0}, error);
}

bool trace_open(struct trace *trace, const char *path, struct error *error)
{
    return trace_open_through(trace, path, &(struct lens){0}, error);
}

bool trace_open_through(struct trace *trace, const char *path, const struct lens *lens,
                        struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0)
        return fail(error, "cannot open %s: %m%s", path,
                    errno == ENOENT ? "; make a trace with 'ftr record PROGRAM'" : "");
    return trace_open_descriptor_through(trace, descriptor, path, lens, error);
}

static void free_blocks(void *blocks)
{
    array_free((blocks_t *)blocks);
    free(blocks);
}

static void forget_blocks(struct trace *trace)
{
    map_clear(&trace->continuations, free_blocks);
    map_clear(&trace->flaws, NULL);
    map_clear(&trace->restarts, free);
}

void trace_set_lens(struct trace *trace, const struct lens *lens)
{
    trace->lens = *lens;
    array_for_each(run, &trace->runs)
        run->window = lens_window(lens, run->start.start_ns);
    if (lens->compensate && !trace->debts)
        trace->debts = allocate(trace->functions.count, sizeof *trace->debts);
}

void trace_add_functions(struct trace *trace, uint32_t run, const struct function_entry *functions,
                         uint32_t count)
{
    struct id_range *range = &trace->runs.items[run].functions;
    size_t place = range->first + range->count, later = trace->functions.count - place;

    array_extend(&trace->functions, trace->functions.count + count);
    array_extend(&trace->traits, trace->functions.count);
    memmove(trace->functions.items + place + count, trace->functions.items + place,
            later * sizeof *functions);
    memmove(trace->traits.items + place + count, trace->traits.items + place,
            later * sizeof *trace->traits.items);
    for (uint32_t i = 0; i < count; i++) {
        trace->functions.items[place + i] = functions[i];
        trace->traits.items[place + i] = (struct function_traits){0};
    }
    range->count += count;
    while (++run < trace->runs.count)
        trace->runs.items[run].functions.first += count;
    free(trace->debts);
    trace->debts = NULL;
    trace_set_lens(trace, &trace->lens);
}

void trace_replace_calls(struct trace *trace, int descriptor)
{
    struct block block;

    forget_blocks(trace);
    trace->calls_descriptor = descriptor;
    trace->calls_size = lseek(descriptor, 0, SEEK_END);
    array_for_each(thread, &trace->threads) {
        thread->is_hidden = true;
        thread->first_offset = 0;
    }
    for (struct scanner scanner = trace_scan(trace); scanner_next(&scanner, &block);) {
        struct trace_thread *thread;

        if (!has_calls(&block))
            continue;
        thread =
            &trace->threads.items[trace->runs.items[block.run].threads.first + block.header.thread];
        thread_add_block(trace, thread, &block);
        thread->is_hidden = false;
    }
}

void trace_close(struct trace *trace)
{
    array_for_each(run, &trace->runs) {
        entry_free(ENTRY_RUN_START, &run->start);
        array_for_each(pattern, &run->patterns)
            entry_free(ENTRY_PATTERN, pattern);
        array_free(&run->patterns);
    }
    array_for_each(module, &trace->modules)
        entry_free(ENTRY_MODULE, module);
    array_for_each(function, &trace->functions)
        entry_free(ENTRY_FUNCTION, function);
    array_for_each(thread, &trace->threads)
        entry_free(ENTRY_THREAD, &thread->entry);
    array_for_each(loss, &trace->losses)
        entry_free(ENTRY_LOSS, loss);
    array_for_each(fact, &trace->facts)
        entry_free(ENTRY_FACT, fact);
    array_free(&trace->facts);
    array_free(&trace->early_calls);
    array_free(&trace->traits);
    array_free(&trace->runs);
    array_free(&trace->modules);
    array_free(&trace->functions);
    array_free(&trace->threads);
    array_free(&trace->losses);
    forget_blocks(trace);
    if (trace->calls_descriptor != trace->descriptor)
        close(trace->calls_descriptor);
    close(trace->descriptor);
    free(trace->debts);
    free(trace->path);
}

bool trace_next_calls(struct trace *trace, struct scanner *scanner, struct calls_block *calls)
{
    const struct block *block = &calls->block;

    while (scanner_next(scanner, &calls->block)) {
        uintptr_t flaws = flaws_at(trace, block->offset);
        uint64_t end_ns;

        /* The last two tests matter only if the file has changed since it was opened. */
        if (block->header.type != BLOCK_CALLS || flaws & FLAW_DAMAGED ||
            block->run >= trace->runs.count ||
            block->header.thread >= trace->runs.items[block->run].threads.count)
            continue;
        calls->continuations = map_get(&trace->continuations, block->offset);
        end_ns = (calls->continuations ? array_last(calls->continuations) : block)->header.end_ns;
        if (is_out_of_range(&trace->runs.items[block->run], block->header.begin_ns, end_ns))
            continue;
        calls->thread = trace->runs.items[block->run].threads.first + block->header.thread;
        if (trace->threads.items[calls->thread].is_hidden)
            continue;
        calls->is_first = trace->threads.items[calls->thread].first_offset == block->offset;
        calls->restart = map_get(&trace->restarts, block->offset);
        calls->follows_damage = flaws & FLAW_FOLLOWS_DAMAGE;
        calls->is_last = flaws & FLAW_PRECEDES_DAMAGE ||
                         end_ns > trace->runs.items[block->run].window.to_ns ||
                         trace->threads.items[calls->thread].last_offset == block->offset;
        if (trace->watcher.notify)
            trace->watcher.notify(trace->watcher.context, block->offset);
        return true;
    }
    return false;
}

const struct fact_entry *trace_fact(const struct trace *trace, const struct run *run,
                                    const char *topic, const char *name)
{
    for (uint32_t i = 0; i < run->facts.count; i++) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];

        if (same_text(fact->topic, topic) && (!name || same_text(fact->name, name)))
            return fact;
    }
    return NULL;
}

bool trace_knows_hook_costs(const struct trace *trace)
{
    array_for_each(run, &trace->runs)
        if (run->last_ns && !run->hook_costs[FUNCTION_PG].kind &&
            !run->hook_costs[FUNCTION_PAIRED].kind)
            return false;
    return true;
}

uint64_t trace_lost_records(const struct trace *trace)
{
    uint64_t records = 0;

    array_for_each(loss, &trace->losses)
        records = MIN(records + loss->records, MAX_TIME_NS);
    return records;
}

bool trace_is_cut_short(const struct trace *trace)
{
    array_for_each(run, &trace->runs)
        if (!run->ended)
            return true;
    return trace->damage.cut_short;
}

bool trace_is_complete(const struct trace *trace)
{
    return !trace->damage.places && !trace->losses.count && !trace_is_cut_short(trace);
}
