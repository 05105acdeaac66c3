#include "utils/trace/read/pass.h"

#include "utils/base/activity.h"
#include "utils/trace/read/loader.h"

void pass_init(struct pass *pass, const struct trace *trace, uint32_t run, const bool *threads)
{
    *pass = (struct pass){trace, run, allocate(trace->threads.count, sizeof(bool)),
                          .scanner = trace_scan(trace)};
    for (size_t i = 0; i < trace->threads.count; i++)
        pass->skips_thread[i] = trace->threads.items[i].is_hidden || (threads && !threads[i]);
    if (trace->filter && !trace->filter->is_cached)
        pass->filter_state = trace->filter->start(trace);
    activity_begin("reading", trace->size);
}

void pass_deinit(struct pass *pass)
{
    if (pass->filter_state)
        pass->trace->filter->end(pass->filter_state);
    free(pass->skips_thread);
    activity_end();
}

static bool next_in_file(struct pass *pass, struct calls_block *calls)
{
    const struct trace *trace = pass->trace;
    struct block block;

    while (scanner_next(&pass->scanner, &block)) {
        uintptr_t flaws = flaws_at(trace, block.offset);
        uint32_t thread;

        /* The last two tests matter only if the file has changed since it was opened. */
        if (block.header.type != BLOCK_CALLS || flaws & FLAW_DAMAGED ||
            block.run >= trace->runs.count ||
            block.header.thread >= trace->runs.items[block.run].threads.count)
            continue;
        thread = trace->runs.items[block.run].threads.first + block.header.thread;
        *calls = (struct calls_block){
            .block = block,
            .continuations = map_get(&trace->continuations, block.offset),
            .thread = thread,
            .restart = map_get(&trace->restarts, block.offset),
            .is_first = trace->threads.items[thread].first_offset == block.offset,
            .follows_damage = flaws & FLAW_FOLLOWS_DAMAGE,
            .is_last = flaws & FLAW_PRECEDES_DAMAGE ||
                       trace->threads.items[thread].last_offset == block.offset};
        return true;
    }
    return false;
}

static bool next_in_queue(const struct block_queue *queue, size_t *next, struct calls_block *block)
{
    if (*next == queue->blocks.count)
        return false;
    *block = queue->blocks.items[(*next)++];
    return true;
}

/* Returns whether the block reaches into the range. A thread ends where the range does. */
static bool apply_range(struct pass *pass, struct calls_block *calls)
{
    const struct trace *trace = pass->trace;
    const struct block *block = &calls->block;
    struct window window = trace_window(trace, &trace->runs.items[block->run]);
    uint64_t end_ns = calls_block_end_ns(calls);

    calls->is_last |= end_ns > window.to_ns;
    return window_overlaps(window, block->header.begin_ns, end_ns);
}

bool pass_next_source(struct pass *pass, struct calls_block *block)
{
    const struct block_filter *filter = pass->trace->filter;

    /* A running filter needs the blocks before the range too, to know what is open. */
    while (filter && filter->is_cached ? next_in_queue(&filter->cache, &pass->next_cached, block)
                                       : next_in_file(pass, block))
        if ((pass->run == EVERY_RUN || pass->run == block->block.run) &&
            !pass->skips_thread[block->thread] && (pass->filter_state || apply_range(pass, block)))
            return true;
    return false;
}

static bool next_filtered(struct pass *pass, struct block_queue *queue, struct calls_block *block)
{
    while (next_in_queue(queue, &queue->next, block)) {
        bool is_in_range = apply_range(pass, block);

        /* Nothing after that is worth filtering. */
        pass->skips_thread[block->thread] |= block->is_last;
        if (is_in_range)
            return true;
        array_free(&block->payload);
    }
    queue->next = queue->blocks.count = 0;
    return false;
}

static bool next_input(struct pass *pass, struct pass_input *input, struct calls_block *block)
{
    if (input->is_listed)
        return next_in_queue(&input->listed, &input->listed.next, block) &&
               !pass->skips_thread[block->thread];
    return pass->filter_state ? pass->trace->filter->next_source(pass->filter_state, pass, block)
                              : pass_next_source(pass, block);
}

bool pass_next(struct pass *pass, struct pass_input *input, struct calls_block *block)
{
    while (!next_filtered(pass, &input->filtered, block)) {
        if (!next_input(pass, input, block))
            return false;
        activity_reach(block->block.offset);
        if (!pass->filter_state) {
            bytes_t cached = block->payload;

            block->payload = (bytes_t){0};
            if (cached.count)
                bytes_put(&block->payload, cached.items, cached.count);
            return true;
        }
        pass->trace->filter->take(pass->filter_state, block, &input->filtered);
    }
    return true;
}

uint64_t pass_next_begin_ns(struct pass *pass, struct pass_input *input)
{
    struct calls_block block;

    if (!pass->filter_state)
        return input->listed.blocks.items[input->listed.next].block.header.begin_ns;
    if (!pass_next(pass, input, &block))
        return 0;
    input->filtered.next--;
    return block.block.header.begin_ns;
}

void pass_input_deinit(struct pass_input *input)
{
    array_free(&input->listed.blocks);
    block_queue_free(&input->filtered);
}

void block_queue_free(struct block_queue *queue)
{
    for (; queue->next < queue->blocks.count; queue->next++)
        array_free(&queue->blocks.items[queue->next].payload);
    array_free(&queue->blocks);
    queue->next = 0;
}
