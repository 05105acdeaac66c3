#include "utils/trace/resources/reader.h"

#include "utils/base/activity.h"

struct open_block {
    const struct resource_block *block;
    bytes_t columns[RESOURCE_COLUMNS];
    struct cursor cursors[RESOURCE_COLUMNS];
    struct resource_event next;
    bool is_last; /* that event */
};

void resource_reader_init(struct resource_reader *reader, const struct trace *trace,
                          const struct run *run, enum block_type type)
{
    *reader = (struct resource_reader){
        trace, run, .sequences = allocate(run->threads.count + 1, sizeof *reader->sequences),
        .decompressor = allocated(ZSTD_createDCtx())};
    array_for_each(each, &run->resource_blocks) {
        if (each->block.header.type != type)
            continue;
        array_add(&reader->blocks, *each);
        ++*(size_t *)map_intern(&reader->blocks_left, each->ids.image, sizeof(size_t));
    }
    array_sort_by(&reader->blocks, block.header.begin_ns);
}

static void close_block(struct open_block *open)
{
    for (int i = 0; open && i < RESOURCE_COLUMNS; i++)
        array_free(&open->columns[i]);
    free(open);
}

void resource_reader_deinit(struct resource_reader *reader)
{
    close_block(reader->current);
    array_for_each(entry, &reader->open)
        close_block(entry->value);
    array_free(&reader->open);
    array_free(&reader->blocks);
    array_free(&reader->payload);
    map_clear(&reader->blocks_left, free);
    free(reader->sequences);
    ZSTD_freeDCtx(reader->decompressor);
}

static void give_gap(struct open_block *open)
{
    open->next.kind = RESOURCE_GAP;
    open->next.value = open->next.stack = open->next.detail = 0;
}

static void give_up(const struct resource_reader *reader, struct open_block *open)
{
    trace_note_malformed(reader->trace, open->block->block.offset);
    open->cursors[COLUMN_KINDS].left = 0;
    give_gap(open);
}

/* False if the block has no more. An event of a later release gets the kind 0. */
static bool decode(const struct resource_reader *reader, struct open_block *open)
{
    struct cursor *cursors = open->cursors;
    struct resource_event *event = &open->next;
    uint64_t kind, step_ns, stack;
    bool failed = false;

    if (!cursors[COLUMN_KINDS].left)
        return false;
    kind = cursor_varint(&cursors[COLUMN_KINDS]);
    event->kind = kind < RESOURCE_EVENT_KINDS ? kind : 0;
    event->detail = cursor_varint(&cursors[COLUMN_KINDS]);
    step_ns = cursor_varint(&cursors[COLUMN_STEPS]);
    event->address += cursor_signed(&cursors[COLUMN_ADDRESSES]);
    event->stack = stack = cursor_varint(&cursors[COLUMN_STACKS]);
    event->value = cursor_varint(&cursors[COLUMN_VALUES]);
    for (int i = COLUMN_KINDS; i < RESOURCE_COLUMNS; i++)
        failed |= cursors[i].failed;
    if (failed || stack > UINT32_MAX || step_ns > open->block->block.header.end_ns - event->time_ns)
        give_up(reader, open);
    else
        event->time_ns += step_ns;
    return true;
}

static bool read_columns(struct resource_reader *reader, struct open_block *open)
{
    const struct block *block = &open->block->block;
    struct cursor payload;

    if (!block_read_payload(reader->trace->resources_descriptor ?: reader->trace->descriptor,
                            block->offset, &block->header, &reader->payload))
        return false;
    payload = cursor_over(reader->payload.items, reader->payload.count);
    for (int i = 0; i < RESOURCE_COLUMNS; i++) {
        if (!section_read(&payload, reader->decompressor,
                          (size_t)MOST_RESOURCE_EVENTS * LONGEST_VARINT, &open->columns[i]))
            return false;
        open->cursors[i] = cursor_over(open->columns[i].items, open->columns[i].count);
    }
    return true;
}

static void push(struct resource_reader *reader, struct open_block *open)
{
    heap_push(&reader->open,
              (struct heap_entry){open->next.time_ns, open->block->block.offset, open});
}

static void open_next_block(struct resource_reader *reader)
{
    struct open_block *open = allocate(1, sizeof *open);
    const struct resource_block *block = &reader->blocks.items[reader->next_block++];
    const struct block_header *header = &block->block.header;
    uint32_t *expected = &reader->sequences[header->thread];

    activity_reach(block->block.offset);
    open->block = block;
    /* Its first event, of the kind 0, only stands for its start. */
    open->next = (struct resource_event){header->begin_ns, .ids = block->ids,
                                         .thread = reader->run->threads.first + header->thread};
    if (!read_columns(reader, open))
        give_up(reader, open);
    else if (header->sequence != *expected && (*expected || reader->trace->damage.places))
        give_gap(open);
    *expected = header->sequence + 1;
    push(reader, open);
}

static uint64_t next_start_ns(const struct resource_reader *reader)
{
    return reader->next_block < reader->blocks.count
               ? reader->blocks.items[reader->next_block].block.header.begin_ns
               : UINT64_MAX;
}

/* Moves the block on to its next event. False if it has none, not even the end of its image. */
static bool advance(struct resource_reader *reader, struct open_block *open)
{
    if (decode(reader, open))
        return true;
    if (open->is_last || --*(size_t *)map_get(&reader->blocks_left, open->next.ids.image))
        return false;
    give_gap(open);
    open->next.kind = RESOURCE_IMAGE_END;
    return open->is_last = true;
}

/* The block with the earliest event; null if there is none. */
static struct open_block *find_earliest(struct resource_reader *reader)
{
    struct open_block *open = reader->current;

    if (open && !advance(reader, open))
        close_block(open);
    else if (open && open->next.time_ns < MIN(heap_least_key(&reader->open), next_start_ns(reader)))
        return open;
    else if (open)
        push(reader, open);
    while (reader->next_block < reader->blocks.count &&
           next_start_ns(reader) <= heap_least_key(&reader->open))
        open_next_block(reader);
    return reader->open.count ? heap_pop(&reader->open).value : NULL;
}

bool resource_reader_next(struct resource_reader *reader, struct resource_event *event)
{
    while ((reader->current = find_earliest(reader))) {
        *event = reader->current->next;
        if (event->kind)
            return true;
    }
    return false;
}

bool run_has_resources(const struct trace *trace, const struct run *run, enum block_type type)
{
    return trace_fact(trace, run, RESOURCES_TOPIC,
                      type == BLOCK_HEAP ? RESOURCES_HEAP : RESOURCES_LOCKS);
}

bool trace_has_resources(const struct trace *trace, enum block_type type)
{
    array_for_each(run, &trace->runs)
        if (run_has_resources(trace, run, type))
            return true;
    return false;
}
