#include "utils/trace/read/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/trace/read/loader.h"
#include "utils/trace/read/pass.h"
#include "utils/trace/read/wall_clock.h"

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

bool trace_open_descriptor(struct trace *trace, int descriptor, const char *name,
                           const struct timing *timing, struct error *error)
{
    *trace = (struct trace){.path = copy_text(name),
                            .descriptor = descriptor,
                            .malformed = allocate(1, sizeof *trace->malformed)};
    if (timing)
        trace->timing = *timing;
    pthread_mutex_init(&trace->malformed->lock, NULL);
    if (!check_file(trace, error) || !trace_load(trace, error) ||
        !trace_settle_range(trace, error)) {
        trace_close(trace);
        return false;
    }
    array_for_each(thread, &trace->threads)
        thread->is_hidden =
            !thread->last_offset && !trace->damage.places && trace->runs.items[thread->run].ended;
    array_for_each(count, &trace->counts)
        trace->threads.items[count->thread].is_hidden = false;
    return true;
}

bool trace_open(struct trace *trace, const char *path, const struct timing *timing,
                struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0)
        return fail(error, "cannot open %s: %m%s", path,
                    errno == ENOENT ? "; make a trace with 'ftr record PROGRAM'" : "");
    return trace_open_descriptor(trace, descriptor, path, timing, error);
}

static void free_blocks(void *blocks)
{
    array_free((blocks_t *)blocks);
    free(blocks);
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
    array_for_each(early, &trace->early_calls)
        early->function += early->function >= place ? count : 0;
    array_for_each(counted, &trace->counts)
        counted->function += counted->function >= place ? count : 0;
}

void trace_drop_counts(struct trace *trace)
{
    array_for_each(traits, &trace->traits)
        traits->lacks_calls |= traits->lacks_durations;
    trace->counts.count = 0;
}

void trace_close(struct trace *trace)
{
    if (trace->filter)
        trace->filter->destroy(trace->filter);
    array_for_each(run, &trace->runs) {
        entry_free(ENTRY_RUN_START, &run->start);
        array_for_each(pattern, &run->patterns)
            entry_free(ENTRY_PATTERN, pattern);
        array_free(&run->patterns);
        array_for_each(site, &run->sites)
            entry_free(ENTRY_SITE, site);
        array_free(&run->sites);
        array_for_each(site, &run->call_sites)
            entry_free(ENTRY_CALL_SITE, site);
        array_free(&run->call_sites);
        array_for_each(line, &run->call_lines)
            entry_free(ENTRY_CALL_LINE, line);
        array_free(&run->call_lines);
        array_free(&run->stacks);
        array_for_each(variable, &run->variables)
            entry_free(ENTRY_VARIABLE, variable);
        array_free(&run->variables);
        array_free(&run->clock_steps);
        array_free(&run->resource_blocks);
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
    array_free(&trace->counts);
    array_free(&trace->traits);
    array_free(&trace->runs);
    array_free(&trace->modules);
    array_free(&trace->functions);
    array_free(&trace->threads);
    array_free(&trace->losses);
    map_clear(&trace->continuations, free_blocks);
    map_clear(&trace->flaws, NULL);
    map_clear(&trace->restarts, free);
    map_clear(&trace->malformed->offsets, NULL);
    free(trace->malformed);
    close(trace->descriptor);
    if (trace->lines_descriptor)
        close(trace->lines_descriptor);
    if (trace->resources_descriptor)
        close(trace->resources_descriptor);
    free(trace->path);
}

void trace_note_malformed(const struct trace *trace, uint64_t offset)
{
    struct malformed_blocks *malformed = trace->malformed;

    /* Each pass finds it again. */
    pthread_mutex_lock(&malformed->lock);
    if (!map_put(&malformed->offsets, offset, malformed))
        damage_add(&malformed->damage, offset);
    pthread_mutex_unlock(&malformed->lock);
}

struct damage trace_damage(const struct trace *trace)
{
    struct damage all = trace->damage, found = trace->malformed->damage;

    if (found.places) {
        damage_add(&all, found.first_offset);
        all.places += found.places - 1;
    }
    return all;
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

bool trace_has_calls(const struct trace *trace)
{
    array_for_each(run, &trace->runs)
        if (run->has_calls)
            return true;
    return false;
}

bool run_has_only_samples(const struct trace *trace, const struct run *run)
{
    return trace_fact(trace, run, PROFILE_TOPIC, PROFILE_OF_SAMPLES);
}

bool trace_has_call_sites(const struct trace *trace)
{
    array_for_each(run, &trace->runs)
        if (run->call_sites.count)
            return true;
    return false;
}

bool trace_knows_hook_costs(const struct trace *trace)
{
    array_for_each(run, &trace->runs)
        if (run->has_calls && !run->hook_costs[FUNCTION_PG].kind &&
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
    return !trace_damage(trace).places && !trace->losses.count && !trace_is_cut_short(trace);
}
