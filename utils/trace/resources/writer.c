#include "utils/trace/resources/writer.h"

/* With the bounds on a file's size, which count the operations of calls. */
enum { OPERATIONS_PER_EVENT = MAX_BLOCK_EVENTS / MOST_RESOURCE_EVENTS, EVENTS_AT_ONCE = 32 };

void resource_writer_init(struct resource_writer *out, struct trace_writer *writer,
                          enum block_type type, uint32_t thread, struct image_ids ids)
{
    *out = (struct resource_writer){writer, .header = {.type = type, .thread = thread}};
    bytes_put_varint(&out->columns[COLUMN_IMAGE], ids.image);
    bytes_put_varint(&out->columns[COLUMN_IMAGE], ids.program);
}

void resource_writer_deinit(struct resource_writer *out)
{
    resource_writer_flush(out);
    for (int i = 0; i < RESOURCE_COLUMNS; i++)
        array_free(&out->columns[i]);
}

/* Before so many events. A quiet thread's columns stay small. */
static __attribute__((noinline)) void make_room(struct resource_writer *out)
{
    for (int i = COLUMN_KINDS; i < RESOURCE_COLUMNS; i++)
        array_reserve(&out->columns[i],
                      out->columns[i].count + (size_t)EVENTS_AT_ONCE * LONGEST_VARINT);
}

static inline void put(bytes_t *column, uint64_t number)
{
    uint8_t *start = column->items;

    column->count = store_varint(start + column->count, number) - start;
}

void resource_writer_add(struct resource_writer *out, const struct resource_event *event)
{
    uint64_t time_ns = MAX(event->time_ns, out->header.end_ns);

    if (unlikely(out->count % EVENTS_AT_ONCE == 0))
        make_room(out);
    if (unlikely(!out->count))
        out->header.begin_ns = out->header.end_ns = time_ns;
    put(&out->columns[COLUMN_KINDS], event->kind);
    put(&out->columns[COLUMN_KINDS], event->detail);
    put(&out->columns[COLUMN_STEPS], time_ns - out->header.end_ns);
    put(&out->columns[COLUMN_ADDRESSES], zigzag(event->address - out->address));
    put(&out->columns[COLUMN_STACKS], event->stack);
    put(&out->columns[COLUMN_VALUES], event->value);
    out->header.end_ns = time_ns;
    out->address = event->address;
    if (++out->count * OPERATIONS_PER_EVENT >= out->writer->block_events)
        resource_writer_flush(out);
}

void resource_writer_flush(struct resource_writer *out)
{
    if (!out->count)
        return;
    trace_writer_begin_block(out->writer);
    for (int i = 0; i < RESOURCE_COLUMNS; i++) {
        trace_writer_add_section(out->writer, i == COLUMN_STEPS ? SECTION_NOISE : SECTION_VALUES,
                                 out->columns[i].items, out->columns[i].count);
        if (i != COLUMN_IMAGE)
            out->columns[i].count = 0;
    }
    trace_writer_end_block(out->writer, out->header);
    out->header.sequence++;
    out->address = out->count = 0;
}
