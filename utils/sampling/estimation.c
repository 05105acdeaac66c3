#include "utils/sampling/estimation.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "utils/base/scratch.h"
#include "utils/base/text.h"
#include "utils/sampling/placing.h"

struct run_estimates {
    struct placed_run placed;
    frame_kinds_t frames; /* of its functions */
};
typedef ARRAY(struct run_estimates) estimates_t;

static uint64_t period_of(const struct trace *trace, const struct run *run)
{
    const struct fact_entry *fact = trace_fact(trace, run, PROFILE_TOPIC, NULL);

    return fact ? fact->number : 0;
}

static void copy_names(const struct run_samples *samples, struct trace_writer *writer)
{
    const struct trace *trace = samples->trace;
    const struct run *run = samples->run;

    for (uint32_t i = 0; i < run->modules.count; i++)
        trace_writer_add_module(writer, trace->modules.items[run->modules.first + i]);
    array_for_each(module, &samples->new_modules)
        trace_writer_add_module(writer, *module);
    for (uint32_t i = 0; i < run->functions.count; i++) {
        struct function_entry function = trace->functions.items[run->functions.first + i];

        function.module -= run->modules.first;
        trace_writer_add_function(writer, function);
    }
    array_for_each(function, &samples->new_functions)
        trace_writer_add_function(writer, *function);
    for (uint32_t i = 0; i < run->threads.count + samples->new_threads.count; i++)
        trace_writer_add_thread(writer, *run_samples_thread(samples, i));
}

static void copy_facts(const struct trace *trace, const struct run *run,
                       struct trace_writer *writer)
{
    for (uint32_t i = 0; i < run->facts.count; i++)
        trace_writer_add(writer, ENTRY_FACT, &trace->facts.items[run->facts.first + i]);
    for (int kind = 0; kind < FUNCTION_KINDS; kind++)
        if (run->hook_costs[kind].kind)
            trace_writer_add(writer, ENTRY_HOOK_COST, &run->hook_costs[kind]);
    array_for_each(pattern, &run->patterns)
        trace_writer_add(writer, ENTRY_PATTERN, pattern);
}

/* The runs' blocks follow each other, so one scanner serves them all. */
static void copy_kernel_blocks(const struct trace *trace, struct scanner *scanner, uint32_t run,
                               struct trace_writer *writer)
{
    struct block block;

    trace_writer_begin_block(writer);
    for (struct scanner ahead = *scanner; scanner_next(&ahead, &block) && block.run <= run;
         *scanner = ahead) {
        if (block.header.type != BLOCK_KERNEL)
            continue;
        if (block_read_payload(trace->descriptor, block.offset, &block.header, &writer->payload))
            trace_writer_end_block(writer, block.header);
        writer->payload.count = 0;
    }
}

/* Returns 0, or the number of the error in writing. */
static int write_copy(const struct trace *trace, bool compensates, enum frame_kind finest,
                      int descriptor, estimates_t *estimates)
{
    struct scanner scanner = trace_scan(trace);
    struct kernel_reader reader;
    struct kernel_event event;
    bool has_event;
    int failure = 0;

    kernel_reader_init(&reader, trace);
    has_event = kernel_reader_next(&reader, &event);
    for (uint32_t index = 0; index < trace->runs.count && !failure; index++) {
        const struct run *run = &trace->runs.items[index];
        uint64_t period_ns = period_of(trace, run);
        struct trace_writer writer;
        struct run_samples samples;

        run_samples_init(&samples, trace, index, finest);
        for (; has_event && reader.run <= index; has_event = kernel_reader_next(&reader, &event))
            if (period_ns)
                run_samples_add(&samples, &event);
        add_call_sites(&samples);
        trace_writer_init(&writer, descriptor, &run->start);
        writer.has_sites = trace->sites == SITES_SHOWN;
        copy_names(&samples, &writer);
        copy_facts(trace, run, &writer);
        copy_kernel_blocks(trace, &scanner, index, &writer);
        array_add(estimates,
                  {place_samples(&samples, period_ns, compensates, &writer), samples.source.kinds});
        samples.source.kinds = (frame_kinds_t){0};
        trace_writer_deinit(&writer, run->ended ? &run->end : NULL);
        failure = writer.failure;
        run_samples_deinit(&samples);
    }
    kernel_reader_deinit(&reader);
    return failure;
}

static void renumber(const struct trace *copy, const struct trace *trace, uint64_t *thread,
                     uint64_t *function)
{
    uint32_t run = trace->threads.items[*thread].run;

    *thread += copy->runs.items[run].threads.first - trace->runs.items[run].threads.first;
    *function += copy->runs.items[run].functions.first - trace->runs.items[run].functions.first;
}

static void set_traits(struct trace *copy, const struct trace *trace, uint32_t run,
                       const struct run_estimates *found)
{
    const uint8_t *estimates = found->placed.estimates;
    struct id_range old = trace->runs.items[run].functions, new = copy->runs.items[run].functions;
    uint64_t period_ns = period_of(trace, &trace->runs.items[run]);

    for (uint32_t i = 0; i < new.count; i++) {
        struct function_traits *traits = &copy->traits.items[new.first + i];

        if (i < old.count)
            *traits = trace->traits.items[old.first + i];
        else
            traits->lacks_calls = true;
        if (!period_ns)
            continue;
        traits->frame = i < found->frames.count ? found->frames.items[i] : FRAME_CALL;
        /* It was open at the attach, and has no hook. */
        traits->lacks_calls |= copy->functions.items[new.first + i].kind == FUNCTION_OTHER;
        traits->lacks_durations |= i >= old.count || estimates[i] & ESTIMATED_TOTAL;
        traits->lacks_averages = estimates[i] & EXCEEDS_CALLS;
        if (traits->lacks_durations || estimates[i])
            traits->sample_ns = period_ns;
        traits->muted = false;
    }
}

static void move_sites(struct run *copy, struct run *run)
{
    const struct run empty = *copy;

    copy->sites = run->sites;
    copy->call_sites = run->call_sites;
    copy->call_lines = run->call_lines;
    run->sites = empty.sites;
    run->call_sites = empty.call_sites;
    run->call_lines = empty.call_lines;
}

static void move_resources(struct run *copy, struct run *run)
{
    const struct run empty = *copy;

    copy->stacks = run->stacks;
    copy->variables = run->variables;
    copy->resource_blocks = run->resource_blocks;
    run->stacks = empty.stacks;
    run->variables = empty.variables;
    run->resource_blocks = empty.resource_blocks;
}

/* What has no place in the blocks, or had a place that is gone. */
static void move_findings(struct trace *copy, struct trace *trace, const estimates_t *estimates)
{
    for (uint32_t run = 0; run < estimates->count; run++) {
        set_traits(copy, trace, run, &estimates->items[run]);
        move_sites(&copy->runs.items[run], &trace->runs.items[run]);
        move_resources(&copy->runs.items[run], &trace->runs.items[run]);
        copy->runs.items[run].counting_ns = estimates->items[run].placed.counting_ns;
    }
    array_for_each(call, &trace->early_calls) {
        renumber(copy, trace, &call->thread, &call->function);
        array_add(&copy->early_calls, *call);
    }
    array_for_each(count, &trace->counts) {
        renumber(copy, trace, &count->thread, &count->function);
        array_add(&copy->counts, *count);
        copy->threads.items[count->thread].is_hidden = false;
    }
    array_for_each(loss, &trace->losses)
        array_add(&copy->losses, *loss);
    trace->losses.count = 0;
    copy->damage = trace_damage(trace);
    copy->timing = trace->timing;
    copy->sites = trace->sites;
}

static bool has_samples(const struct trace *trace)
{
    array_for_each(run, &trace->runs)
        if (period_of(trace, run))
            return true;
    return false;
}

static bool open_copy(struct trace *copy, const struct trace *trace, enum frame_kind finest,
                      estimates_t *estimates, struct error *error)
{
    struct trace whole = *trace;
    int descriptor = open_scratch_file(error), failure;

    if (descriptor < 0)
        return false;
    whole.timing = (struct timing){0};
    whole.sites = MAX(trace->sites, SITES_READ);
    failure = write_copy(&whole, trace->timing.compensate, finest, descriptor, estimates);
    if (!failure)
        return trace_open_descriptor(copy, descriptor, trace->path, NULL, error);
    close(descriptor);
    errno = failure;
    return fail(error,
                "cannot keep the profile of %s in a temporary file: %m; set TMPDIR to a "
                "folder with room",
                trace->path);
}

static bool has_sites(const struct trace *trace)
{
    array_for_each(run, &trace->runs)
        array_for_each(site, &run->sites)
            if (site->line || *site->symbol)
                return true;
    return false;
}

static bool fail_without_sites(const struct trace *trace, struct error *error)
{
    if (!has_samples(trace))
        return fail(
            error,
            "%s has no samples to find lines and inlined functions by; record with --profile",
            trace->path);
    return fail(error,
                "%s has no lines or inlined functions; build the program with -g, and let 'ftr "
                "record --profile' run to its end",
                trace->path);
}

bool trace_add_estimates(struct trace *trace, enum frame_kind finest, struct error *error)
{
    estimates_t estimates = {0};
    struct trace copy;
    bool is_open;

    if (finest != FRAME_CALL && !has_sites(trace))
        return fail_without_sites(trace, error);
    if (!has_samples(trace))
        return true;
    is_open = open_copy(&copy, trace, finest, &estimates, error);
    if (is_open) {
        if (has_sites(trace))
            copy.lines_descriptor = fcntl(trace->descriptor, F_DUPFD_CLOEXEC, 1);
        copy.resources_descriptor = fcntl(trace->descriptor, F_DUPFD_CLOEXEC, 1);
        move_findings(&copy, trace, &estimates);
        trace_close(trace);
        *trace = copy;
    }
    array_for_each(each, &estimates) {
        free(each->placed.estimates);
        array_free(&each->frames);
    }
    array_free(&estimates);
    return is_open;
}

bool trace_open_lines(struct trace *lines, const struct trace *profile, struct error *error)
{
    int descriptor;

    if (!profile->lines_descriptor)
        return fail_without_sites(profile, error);
    descriptor = fcntl(profile->lines_descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return fail(error, "cannot open %s again for its lines: %m", profile->path);
    if (!trace_open_descriptor(lines, descriptor, profile->path, &profile->timing, error))
        return false;
    if (trace_add_estimates(lines, FRAME_LINE, error))
        return true;
    trace_close(lines);
    return false;
}
