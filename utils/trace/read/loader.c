#include "utils/trace/read/loader.h"

#include "utils/base/activity.h"
#include "utils/base/text.h"
#include "utils/trace/read/wall_clock.h"

enum {
    /* Bounds the memory that a damaged file can claim. */
    MAX_STAND_INS = 1 << 17,
    MAX_LOSS_CAUSES = 64,
};

struct loader {
    struct trace *trace;
    ZSTD_DCtx *decompressor;
    bytes_t payload;
    bytes_t entries;
    uint64_t stand_ins;
};

static void add_flaw(struct trace *trace, uint64_t offset, enum flaw flaw)
{
    map_put(&trace->flaws, offset, (void *)(flaws_at(trace, offset) | flaw));
}

static union any_entry empty_entry(enum entry_type type)
{
    const uint8_t no_fields[] = {type, 0};
    struct cursor cursor = cursor_over(no_fields, sizeof no_fields);
    union any_entry entry;

    entry_read(&cursor, &entry);
    return entry;
}

static void append(struct trace *trace, enum entry_type type, union any_entry entry)
{
    struct run *run = array_last(&trace->runs);

    if (type == ENTRY_MODULE) {
        array_add(&trace->modules, entry.module);
        run->modules.count++;
    } else if (type == ENTRY_FUNCTION) {
        entry.function.module += run->modules.first;
        if (entry.function.kind >= FUNCTION_KINDS)
            entry.function.kind = FUNCTION_OTHER;
        array_add(&trace->functions, entry.function);
        array_add(&trace->traits, {0});
        run->functions.count++;
    } else {
        array_add(&trace->threads, {.entry = entry.thread, .run = trace->runs.count - 1});
        run->threads.count++;
    }
}

/* Makes sure that there are `count` entries in the range, which only damage can have prevented. */
static bool fill_up_to(struct loader *loader, enum entry_type type, const struct id_range *range,
                       uint64_t count)
{
    if (count <= range->count)
        return true;
    if (!loader->trace->damage.places || count - range->count > MAX_STAND_INS - loader->stand_ins)
        return false;
    if (type == ENTRY_FUNCTION &&
        !fill_up_to(loader, ENTRY_MODULE, &array_last(&loader->trace->runs)->modules, 1))
        return false;
    while (range->count < count) {
        union any_entry entry = empty_entry(type);

        /* No two stand-ins may be taken for one function. */
        if (type == ENTRY_FUNCTION)
            entry.function.address = LOST_FUNCTION_ADDRESS + loader->trace->functions.count;
        append(loader->trace, type, entry);
        loader->stand_ins++;
    }
    return true;
}

static bool define(struct loader *loader, enum entry_type type, const struct id_range *range,
                   uint64_t id, const union any_entry *entry)
{
    if (id < range->count || !fill_up_to(loader, type, range, id))
        return false;
    append(loader->trace, type, *entry);
    return true;
}

static bool add_loss(struct trace *trace, struct loss_entry *loss)
{
    loss->records = MIN(loss->records, MAX_TIME_NS);
    array_for_each(known, &trace->losses) {
        if (same_text(known->cause, loss->cause)) {
            known->records = MIN(known->records + loss->records, MAX_TIME_NS);
            entry_free(ENTRY_LOSS, loss);
            return true;
        }
    }
    if (trace->losses.count == MAX_LOSS_CAUSES)
        return false;
    array_add(&trace->losses, *loss);
    return true;
}

static bool add_trait(struct trace *trace, const struct run *run, const struct trait_entry *entry)
{
    struct function_traits *traits;

    if (entry->function >= run->functions.count)
        return trace->damage.places;
    traits = &trace->traits.items[run->functions.first + entry->function];
    traits->muted |= entry->trait == TRAIT_MUTED;
    if (entry->trait == TRAIT_COLOR && entry->value < MARK_COLORS)
        traits->color = entry->value;
    return true;
}

static void add_fact(struct trace *trace, struct run *run, const struct fact_entry *fact)
{
    bool counts_dropped = same_text(fact->topic, DROPPED_TOPIC);

    run_add_clock_step(run, fact);
    run->is_excerpt |= same_text(fact->topic, EXCERPT_TOPIC);
    if (counts_dropped && run->has_dropped) {
        entry_free(ENTRY_FACT, &trace->facts.items[run->dropped_fact]);
        trace->facts.items[run->dropped_fact] = *fact;
        return;
    }
    if (counts_dropped) {
        run->has_dropped = true;
        run->dropped_fact = trace->facts.count;
    }
    array_add(&trace->facts, *fact);
    run->facts.count++;
}

static bool add_early_call(struct trace *trace, const struct run *run, struct early_call_entry call)
{
    if (call.thread >= run->threads.count || call.function >= run->functions.count ||
        call.age_ns >= MAX_TIME_NS)
        return trace->damage.places;
    call.thread += run->threads.first;
    call.function += run->functions.first;
    array_add(&trace->early_calls, call);
    return true;
}

static bool add_count(struct trace *trace, const struct run *run, struct count_entry count)
{
    if (count.thread >= run->threads.count || count.function >= run->functions.count ||
        count.calls >= MAX_TIME_NS)
        return trace->damage.places;
    count.thread += run->threads.first;
    count.function += run->functions.first;
    array_add(&trace->counts, count);
    return true;
}

static bool add_call_site(struct run *run, struct call_site_entry *site)
{
    struct call_site_entry *known;

    if (!run->call_sites.count || site->id > array_last(&run->call_sites)->id) {
        array_add(&run->call_sites, *site);
        return true;
    }
    /* The entry that it replaces may have been lost. */
    known = array_at_or_below(&run->call_sites, id, site->id);
    if (known && known->id == site->id) {
        entry_free(ENTRY_CALL_SITE, known);
        *known = *site;
    } else {
        entry_free(ENTRY_CALL_SITE, site);
    }
    return true;
}

/* On success, the entry's texts are the trace's. */
static bool take_entry(struct loader *loader, enum entry_type type, union any_entry *entry)
{
    struct run *run = array_last(&loader->trace->runs);

    switch (type) {
    case ENTRY_RUN_START:
        entry_free(type, &run->start);
        run->start = entry->run_start;
        return true;
    case ENTRY_RUN_END:
        run->end = entry->run_end;
        run->ended = true;
        return true;
    case ENTRY_MODULE:
        return define(loader, type, &run->modules, entry->module.id, entry);
    case ENTRY_FUNCTION:
        return entry->function.module < UINT32_MAX &&
               fill_up_to(loader, ENTRY_MODULE, &run->modules, entry->function.module + 1) &&
               define(loader, type, &run->functions, entry->function.id, entry);
    case ENTRY_THREAD:
        if (entry->thread.id < run->threads.count) {
            struct thread_entry *known =
                &loader->trace->threads.items[run->threads.first + entry->thread.id].entry;

            entry_free(type, known);
            *known = entry->thread;
            return true;
        }
        return define(loader, type, &run->threads, entry->thread.id, entry);
    case ENTRY_HOOK_COST:
        if (entry->hook_cost.kind < FUNCTION_KINDS)
            run->hook_costs[entry->hook_cost.kind] = entry->hook_cost;
        return (entry->hook_cost.inside_ps | entry->hook_cost.outside_ps |
                entry->hook_cost.nested_ps) <= UINT32_MAX;
    case ENTRY_LOSS:
        return add_loss(loader->trace, &entry->loss);
    case ENTRY_FACT:
        add_fact(loader->trace, run, &entry->fact);
        return true;
    case ENTRY_EARLY_CALL:
        return add_early_call(loader->trace, run, entry->early_call);
    case ENTRY_COUNT:
        return add_count(loader->trace, run, entry->count);
    case ENTRY_TRAIT:
        return add_trait(loader->trace, run, &entry->trait);
    case ENTRY_SITE:
        if (run->sites.count && entry->site.id < array_last(&run->sites)->id)
            return false;
        array_add(&run->sites, entry->site);
        return true;
    case ENTRY_CALL_SITE:
        return add_call_site(run, &entry->call_site);
    case ENTRY_CALL_LINE:
        array_add(&run->call_lines, entry->site);
        return true;
    case ENTRY_STACK:
        if (entry->stack.parent >= entry->stack.id ||
            (run->stacks.count && entry->stack.id <= array_last(&run->stacks)->id))
            return false;
        array_add(&run->stacks, entry->stack);
        return true;
    case ENTRY_VARIABLE:
        array_add(&run->variables, entry->variable);
        return true;
    case ENTRY_PATTERN:
        if (run->patterns.count && entry->pattern.id <= array_last(&run->patterns)->id)
            return false;
        array_add(&run->patterns, entry->pattern);
        return true;
    }
    return false;
}

static bool load_entries(struct loader *loader)
{
    struct cursor payload = cursor_over(loader->payload.items, loader->payload.count), entries;

    if (!section_read(&payload, loader->decompressor, MAX_BLOCK_SIZE, &loader->entries))
        return false;
    entries = cursor_over(loader->entries.items, loader->entries.count);
    while (entries.left) {
        union any_entry entry;
        enum entry_type type = entry_read(&entries, &entry);

        if (type && !take_entry(loader, type, &entry)) {
            entry_free(type, &entry);
            return false;
        }
    }
    return !entries.failed;
}

static void thread_add_block(struct trace *trace, struct trace_thread *thread,
                             const struct block *block)
{
    blocks_t *continuations;

    thread->last_sequence = block->header.sequence;
    thread->end_ns = block->header.end_ns;
    if (block->header.type == BLOCK_CALLS) {
        thread->first_offset = thread->first_offset ? thread->first_offset : block->offset;
        thread->last_offset = block->offset;
        return;
    }
    continuations = map_intern(&trace->continuations, thread->last_offset, sizeof *continuations);
    array_add(continuations, *block);
}

/* Of a block that belongs to a thread. */
static bool has_sound_header(struct loader *loader, const struct block_header *header)
{
    return header->number && header->begin_ns <= header->end_ns && header->end_ns < MAX_TIME_NS &&
           fill_up_to(loader, ENTRY_THREAD, &array_last(&loader->trace->runs)->threads,
                      header->thread + UINT64_C(1));
}

static bool note_calls(struct loader *loader, const struct block *block)
{
    const struct block_header *header = &block->header;
    struct trace *trace = loader->trace;
    struct run *run = array_last(&trace->runs);
    struct trace_thread *thread;

    if (!has_sound_header(loader, header))
        return false;
    thread = &trace->threads.items[run->threads.first + header->thread];
    /* Readers rely on a thread's time never going back. */
    if (header->begin_ns < thread->end_ns)
        return false;
    /* Without the block before, its open calls are not known. */
    if (header->type == BLOCK_CONTINUATION &&
        (!thread->last_offset || header->sequence != thread->last_sequence + 1))
        return false;
    if (header->sequence != (thread->last_offset ? thread->last_sequence + 1 : 0)) {
        add_flaw(trace, block->offset, FLAW_FOLLOWS_DAMAGE);
        thread->restart = *block;
        if (thread->last_offset)
            add_flaw(trace, thread->last_offset, FLAW_PRECEDES_DAMAGE);
        if (!trace->damage.places && !run->has_dropped && (thread->last_offset || !run->is_excerpt))
            damage_add(&trace->damage, block->offset);
    }
    if (thread->restart.offset)
        map_put(&trace->restarts, block->offset,
                memcpy(allocate(1, sizeof *block), &thread->restart, sizeof *block));
    thread_add_block(trace, thread, block);
    run->last_ns = MAX(run->last_ns, header->end_ns);
    run->has_calls = true;
    return true;
}

static void note_kernel_events(struct run *run, const struct block_header *header)
{
    if (header->end_ns < MAX_TIME_NS)
        run->kernel_end_ns = MAX(run->kernel_end_ns, header->end_ns);
}

static bool note_resource_events(struct loader *loader, const struct block *block)
{
    struct cursor payload = cursor_over(loader->payload.items, loader->payload.count), ids;
    struct run *run = array_last(&loader->trace->runs);
    struct resource_block noted = {.block = *block};

    if (!has_sound_header(loader, &block->header) ||
        !section_read(&payload, loader->decompressor, MAX_BLOCK_SIZE, &loader->entries))
        return false;
    ids = cursor_over(loader->entries.items, loader->entries.count);
    noted.ids.image = cursor_varint(&ids);
    noted.ids.program = cursor_varint(&ids);
    array_add(&run->resource_blocks, noted);
    run->last_ns = MAX(run->last_ns, block->header.end_ns);
    return true;
}

static void mark_counted_functions(struct trace *trace, const struct run *run)
{
    const struct fact_entry *profile = trace_fact(trace, run, PROFILE_TOPIC, NULL);

    for (uint32_t i = 0; profile && i < run->functions.count; i++) {
        struct function_traits *traits = &trace->traits.items[run->functions.first + i];

        traits->lacks_durations = traits->muted;
        traits->lacks_calls = traits->muted && !same_text(profile->name, PROFILE_WITH_COUNTS);
    }
}

static int compare_ids(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE(((const struct site_entry *)a)->id, ((const struct site_entry *)b)->id);
}

/* No later id shows that a run's last functions were lost, but its calls may still use them. */
static void finish_run(struct loader *loader)
{
    struct run *run;

    if (!loader->trace->runs.count)
        return;
    run = array_last(&loader->trace->runs);
    mark_counted_functions(loader->trace, run);
    array_order(&run->call_lines, SIZE_MAX, compare_ids, NULL);
    array_sort_by(&run->variables, address);
    run->may_lack_functions =
        fill_up_to(loader, ENTRY_FUNCTION, &run->functions, run->functions.count + UINT64_C(1));
}

static void load_block(struct loader *loader, const struct block *block)
{
    const struct block_header *header = &block->header;
    struct trace *trace = loader->trace;
    bool intact;

    if (block->run == trace->runs.count) {
        finish_run(loader);
        array_add(&trace->runs, {.start = empty_entry(ENTRY_RUN_START).run_start,
                                 .modules.first = trace->modules.count,
                                 .functions.first = trace->functions.count,
                                 .threads.first = trace->threads.count,
                                 .facts.first = trace->facts.count});
    }
    intact = (has_calls(block) && !window_overlaps(trace_window(trace, array_last(&trace->runs)),
                                                   header->begin_ns, header->end_ns)) ||
             block_read_payload(trace->descriptor, block->offset, header, &loader->payload);
    if (intact && header->type == BLOCK_ENTRIES)
        intact = load_entries(loader);
    else if (intact && has_calls(block))
        intact = note_calls(loader, block);
    else if (intact && header->type == BLOCK_KERNEL)
        note_kernel_events(array_last(&trace->runs), header);
    else if (intact && has_resource_events(block))
        intact = note_resource_events(loader, block);
    if (!intact) {
        add_flaw(trace, block->offset, FLAW_DAMAGED);
        damage_add(&trace->damage, block->offset);
    }
}

bool trace_load(struct trace *trace, struct error *error)
{
    struct loader loader = {.trace = trace, .decompressor = allocated(ZSTD_createDCtx())};
    struct scanner scanner = trace_scan(trace);
    struct block block;

    activity_begin("opening", trace->size);
    for (bool more = true; more;) {
        activity_reach(scanner.offset);
        scanner.damage = trace->damage;
        more = scanner_next(&scanner, &block);
        trace->damage = scanner.damage;
        if (more)
            load_block(&loader, &block);
    }
    activity_end();
    finish_run(&loader);
    ZSTD_freeDCtx(loader.decompressor);
    array_free(&loader.payload);
    array_free(&loader.entries);
    if (scanner.refused)
        return fail(error, "%s %s", trace->path, scanner.refusal.text);
    if (!trace->runs.count)
        return fail(
            error,
            "%s is %s before the end of its first block, so nothing can be read; record it again",
            trace->path, trace->damage.places ? "damaged" : "cut short");
    return true;
}
