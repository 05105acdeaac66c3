#include "utils/analysis/explain/wait_chain.h"

#include "utils/analysis/explain/cause.h"
#include "utils/analysis/locks/wait_log.h"
#include "utils/trace/resources/reader.h"

/* Of the call's extra time. */
#define NOTABLE_SHARE 0.2

enum { MOST_WAITS = 1 << 18, MOST_LINKS = 8 };

struct name_times {
    uint64_t own_ns;
    uint64_t typical_ns; /* of all the sampled calls together */
};

struct chain_search {
    struct wait_chain *chain;
    const struct whole_call *call;
    periods_t *typical; /* for each thread */
    ARRAY(struct name_times) times;
    struct wait_log log;
    bool is_own_run;
};

static void take_wait(void *context, const struct lock_wait *wait)
{
    struct chain_search *search = context;
    struct name_times *times;

    array_extend(&search->times, wait->lock.name + 1);
    times = &search->times.items[wait->lock.name];
    times->typical_ns +=
        periods_part(&search->typical[wait->waiter.thread], wait->start_ns, wait->end_ns);
    if (wait->waiter.thread == search->call->thread)
        times->own_ns += window_part(search->log.window, wait->start_ns, wait->end_ns);
    if (search->is_own_run)
        wait_log_add_wait(&search->log, wait);
}

static void take_hold(void *context, const struct lock_hold *hold)
{
    struct chain_search *search = context;

    if (search->is_own_run)
        wait_log_add_hold(&search->log, hold);
}

static void read_waits(struct chain_search *search, const struct slow_calls *calls)
{
    const struct trace *trace = calls->trace;
    struct lock_observer observer = {search, .take_wait = take_wait, .take_hold = take_hold};
    AUTO_FREE periods_t *typical = allocate(trace->threads.count, sizeof *typical);

    array_for_each(call, &calls->typical_samples)
        periods_add(&typical[call->thread], call->start_ns, call->end_ns);
    search->typical = typical;
    array_for_each(run, &trace->runs) {
        search->is_own_run = run == run_of_thread(trace, search->call->thread);
        track_locks(&search->chain->source, run, (struct window){0, UINT64_MAX}, &observer);
    }
    wait_log_finish(&search->log);
    for (size_t i = 0; i < trace->threads.count; i++)
        array_free(&typical[i]);
    search->typical = NULL;
}

/* Returns the name for which the call waited most beyond the usual, and sets that excess. */
static uint32_t find_excess(const struct chain_search *search, size_t samples)
{
    uint32_t name = 0;

    array_for_each(times, &search->times) {
        uint64_t usual_ns = MIN(times->typical_ns / MAX(samples, 1), times->own_ns);

        if (times->own_ns - usual_ns > search->chain->excess_ns) {
            search->chain->excess_ns = times->own_ns - usual_ns;
            name = times - search->times.items;
        }
    }
    return name;
}

/* False unless the thread waited for one name for much of the periods. */
static bool find_main_wait(const struct chain_search *search, uint32_t thread,
                           const periods_t *periods, uint32_t *name)
{
    AUTO_FREE uint64_t *sums_ns = allocate(search->times.count, sizeof *sums_ns);

    array_for_each(wait, &search->log.waits) {
        if (wait->waiter.thread != thread)
            continue;
        sums_ns[wait->lock.name] += periods_part(periods, wait->start_ns, wait->end_ns);
        if (sums_ns[wait->lock.name] > sums_ns[*name])
            *name = wait->lock.name;
    }
    return sums_ns[*name] > LEADING_SHARE * periods_length_ns(periods);
}

static void gather_parts(const struct chain_search *search, const periods_t *periods,
                         struct chain_link *link, wait_parts_t *parts)
{
    uint64_t longest_ns = 0;

    array_for_each(wait, &search->log.waits) {
        uint64_t wait_ns =
            wait->waiter.thread == link->waiter.thread && wait->lock.name == link->name
                ? periods_part(periods, wait->start_ns, wait->end_ns)
                : 0;

        if (wait_ns > longest_ns) {
            longest_ns = wait_ns;
            link->waiter = wait->waiter;
            link->is_contention = wait->is_contention;
        }
        link->wait_ns += wait_ns;
        if (wait_ns)
            split_wait(&search->log, wait, parts);
    }
    array_sort_by(parts, start_ns);
    array_for_each(part, parts)
        if (part->is_handover)
            link->handover_ns += periods_part(periods, part->start_ns, part->end_ns);
    link->is_handover = link->handover_ns > link->wait_ns / 2;
}

static uint32_t path_of_part(struct lock_source *source, const struct wait_part *part)
{
    return path_without_lines(&source->tree, path_of_user(source, part->user).path);
}

/* Adds the times that the part and the periods have in common. */
static void add_overlap(periods_t *into, const periods_t *periods, const struct wait_part *part)
{
    for (size_t i = array_count_up_to(periods, end_ns, part->start_ns);
         i < periods->count && periods->items[i].start_ns < part->end_ns; i++)
        periods_add(into, MAX(periods->items[i].start_ns, part->start_ns),
                    MIN(periods->items[i].end_ns, part->end_ns));
}

struct ranking {
    struct map sums_ns;
    uint64_t best_ns;
    size_t count;
};

/* Returns whether the key is now ahead of all others. */
static bool ranking_add(struct ranking *ranking, uint32_t key, uint64_t time_ns)
{
    uint64_t *sum_ns = map_intern(&ranking->sums_ns, key, sizeof *sum_ns);

    ranking->count += !*sum_ns && time_ns;
    *sum_ns += time_ns;
    if (*sum_ns <= ranking->best_ns)
        return false;
    ranking->best_ns = *sum_ns;
    return true;
}

/* The path comes first, as the workers of a pool take turns at the same work. */
static periods_t find_holder(struct lock_source *source, const wait_parts_t *parts,
                             const periods_t *periods, struct chain_link *link)
{
    struct ranking paths = {0}, threads = {0};
    periods_t of_path = {0}, of_thread = {0};
    uint32_t path = EMPTY_PATH;

    array_for_each(part, parts)
        if (ranking_add(&paths, path_of_part(source, part),
                        periods_part(periods, part->start_ns, part->end_ns)))
            path = path_of_part(source, part);
    array_for_each(part, parts) {
        if (path_of_part(source, part) != path)
            continue;
        add_overlap(&of_path, periods, part);
        if (ranking_add(&threads, part->user.thread,
                        periods_part(periods, part->start_ns, part->end_ns)))
            link->holder = part->user;
    }
    array_for_each(part, parts)
        if (part->user.thread == link->holder.thread && path_of_part(source, part) == path)
            add_overlap(&of_thread, periods, part);
    link->blocking_ns = periods_length_ns(&of_path);
    link->holder_count = threads.count;
    map_clear(&paths.sums_ns, free);
    map_clear(&threads.sums_ns, free);
    array_free(&of_path);
    return of_thread;
}

static bool is_among_waiters(const struct wait_chain *chain, uint32_t thread)
{
    array_for_each(link, &chain->links)
        if (link->waiter.thread == thread)
            return true;
    return false;
}

static void follow_chain(const struct chain_search *search, uint32_t name)
{
    struct wait_chain *chain = search->chain;
    uint32_t thread = search->call->thread;
    periods_t periods = {0};
    bool has_holder;

    periods_add(&periods, search->call->start_ns, search->call->end_ns);
    do {
        struct chain_link link = {name, .waiter.thread = thread, .holder = UNKNOWN_USER};
        wait_parts_t parts = {0};
        periods_t held;

        gather_parts(search, &periods, &link, &parts);
        held = find_holder(&chain->source, &parts, &periods, &link);
        array_add(&chain->links, link);
        array_free(&parts);
        array_free(&periods);
        periods = held;
        thread = link.holder.thread;
        has_holder = periods.count && !link.is_handover && !is_among_waiters(chain, thread);
    } while (has_holder && chain->links.count < MOST_LINKS &&
             find_main_wait(search, thread, &periods, &name));
    if (has_holder) {
        chain->activity = find_activity(chain->source.trace, thread, &periods);
        chain->window = (struct window){periods.items[0].start_ns, array_last(&periods)->end_ns};
    }
    array_free(&periods);
}

struct wait_chain *wait_chain_create(const struct slow_calls *calls, size_t rank,
                                     enum name_style style)
{
    const struct whole_call *call = &calls->slowest.items[rank].call;
    struct chain_search search = {
        .call = call, .log = {{call->start_ns, call->end_ns}, .most_waits = MOST_WAITS}};
    double excess_ns = excess_total_ns(calls, 0);
    struct wait_chain *chain;
    uint32_t name;

    /* Between the pieces of a call, the thread's waits are those of other coroutines. */
    if (call->key || excess_ns <= 0 || !trace_has_resources(calls->trace, BLOCK_LOCKS))
        return NULL;
    search.chain = chain = allocate(1, sizeof *chain);
    lock_source_init(&chain->source, calls->trace, NULL, style);
    read_waits(&search, calls);
    name = find_excess(&search, calls->typical_samples.count);
    if (chain->excess_ns > NOTABLE_SHARE * excess_ns) {
        /* A stall is in no call's time, but may be in a wait's. */
        chain->excess_ns = MIN(chain->excess_ns, (uint64_t)excess_ns);
        follow_chain(&search, name);
    } else {
        wait_chain_destroy(chain);
        chain = NULL;
    }
    array_free(&search.times);
    wait_log_deinit(&search.log);
    return chain;
}

void wait_chain_destroy(struct wait_chain *chain)
{
    if (!chain)
        return;
    array_free(&chain->activity.path);
    array_free(&chain->links);
    lock_source_deinit(&chain->source);
    free(chain);
}
