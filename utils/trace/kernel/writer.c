#include "utils/trace/kernel/writer.h"

enum { FULL_SECTION = 1 << 20, FULL_HELD_SECTION = 64 << 10 };

void kernel_writer_init(struct kernel_writer *out, struct trace_writer *writer, uint64_t start_ns)
{
    *out = (struct kernel_writer){
        .writer = writer,
        .header = {.type = BLOCK_KERNEL, .begin_ns = start_ns, .end_ns = start_ns}};
}

size_t kernel_events_in(const bytes_t *times)
{
    size_t count = 0;

    for (struct cursor steps = cursor_over(times->items, times->count); steps.left; count++)
        cursor_varint(&steps);
    return count;
}

size_t kernel_samples_in(const bytes_t *events)
{
    enum { NUMBERS_AFTER_KIND = 8 };
    size_t count = 0;

    for (struct cursor rest = cursor_over(events->items, events->count); rest.left;) {
        count += cursor_varint(&rest) == KERNEL_SAMPLE;
        for (int i = 0; i < NUMBERS_AFTER_KIND; i++)
            cursor_varint(&rest);
        cursor_sized(&rest);
        for (uint64_t frames = cursor_varint(&rest); frames && rest.left; frames--)
            cursor_varint(&rest);
    }
    return count;
}

static void write_block(struct kernel_writer *out, struct block_header header,
                        const bytes_t *sections)
{
    trace_writer_begin_block(out->writer);
    for (int i = 0; i < KERNEL_SECTIONS; i++)
        if (i != SECTION_SITES || sections[i].count)
            trace_writer_add_section(out->writer,
                                     i == SECTION_TIMES ? SECTION_NOISE : SECTION_REPETITIVE,
                                     sections[i].items, sections[i].count);
    header.sequence = out->written++;
    out->writer->kernel_events += kernel_events_in(&sections[SECTION_TIMES]);
    out->writer->samples += kernel_samples_in(&sections[SECTION_EVENTS]);
    trace_writer_end_block(out->writer, header);
}

static void hold_block(struct kernel_writer *out)
{
    struct kernel_block block = {.header = out->header};

    for (int i = 0; i < KERNEL_SECTIONS; i++) {
        bytes_put(&block.sections[i], out->sections[i].items, out->sections[i].count);
        out->held_size += block.sections[i].capacity;
    }
    array_add(&out->held, block);
}

static void drop_oldest(struct kernel_writer *out)
{
    for (int i = 0; i < KERNEL_SECTIONS; i++) {
        out->held_size -= out->held.items->sections[i].capacity;
        array_free(&out->held.items->sections[i]);
    }
    memmove(out->held.items, out->held.items + 1, --out->held.count * sizeof *out->held.items);
}

void kernel_writer_trim(struct kernel_writer *out, uint64_t since_ns, size_t most_size)
{
    while (out->held.count &&
           (out->held.items->header.end_ns < since_ns || out->held_size > most_size))
        drop_oldest(out);
}

bool kernel_writer_release(struct kernel_writer *out)
{
    if (!out->held.count)
        return false;
    write_block(out, out->held.items->header, out->held.items->sections);
    drop_oldest(out);
    return true;
}

static void end_block(struct kernel_writer *out)
{
    if (out->holds_blocks)
        hold_block(out);
    else
        write_block(out, out->header, out->sections);
    for (int i = 0; i < KERNEL_SECTIONS; i++)
        out->sections[i].count = 0;
    out->header.sequence++;
    out->header.begin_ns = out->header.end_ns;
    out->threads = out->symbols = 0;
}

void kernel_writer_flush(struct kernel_writer *out)
{
    if (out->sections[SECTION_EVENTS].count)
        end_block(out);
}

void kernel_writer_finish(struct kernel_writer *out, uint64_t end_ns)
{
    out->header.end_ns = MAX(out->header.end_ns, end_ns);
    if (out->sections[SECTION_EVENTS].count ||
        (out->has_events && out->header.end_ns > out->header.begin_ns))
        end_block(out);
}

void kernel_writer_deinit(struct kernel_writer *out)
{
    kernel_writer_trim(out, UINT64_MAX, 0);
    array_free(&out->held);
    for (int i = 0; i < KERNEL_SECTIONS; i++)
        array_free(&out->sections[i]);
}

static void put_text(bytes_t *bytes, const char *text)
{
    bytes_put_sized(bytes, text, MIN(strlen(text), MAX_TEXT_LENGTH));
}

/* Returns whether the slot is new. */
static bool claim(const struct kernel_writer *out, struct block_slot *slot, uint32_t *count)
{
    if (slot->block == out->header.sequence + 1)
        return false;
    *slot = (struct block_slot){out->header.sequence + 1, ++*count};
    return true;
}

/* These two count from 1, and give 0 for none. */
static uint32_t thread_number(struct kernel_writer *out, struct kernel_thread *thread)
{
    bytes_t *section = &out->sections[SECTION_THREADS];

    if (thread && claim(out, &thread->slot, &out->threads)) {
        bytes_put_varint(section, thread->pid);
        bytes_put_varint(section, thread->tid);
        bytes_put_varint(section, thread->is_kernel);
        put_text(section, thread->name);
    }
    return thread ? thread->slot.index : 0;
}

static uint32_t symbol_number(struct kernel_writer *out, struct kernel_symbol *symbol)
{
    bytes_t *section = &out->sections[SECTION_SYMBOLS];

    if (symbol && claim(out, &symbol->slot, &out->symbols)) {
        put_text(section, symbol->name);
        put_text(section, symbol->module);
        bytes_put_varint(section, symbol->address);
        bytes_put_varint(section, symbol->size);
    }
    return symbol ? symbol->slot.index : 0;
}

void kernel_writer_add(struct kernel_writer *out, const struct kernel_event *event)
{
    bytes_t *events = &out->sections[SECTION_EVENTS];

    bytes_put_varint(&out->sections[SECTION_TIMES], event->time_ns - out->header.end_ns);
    out->header.end_ns = event->time_ns;
    bytes_put_varint(events, event->kind);
    bytes_put_varint(events, event->mode);
    bytes_put_varint(events, event->flags);
    bytes_put_varint(events, event->cpu);
    bytes_put_varint(events, thread_number(out, event->thread));
    bytes_put_varint(events, symbol_number(out, event->symbol));
    bytes_put_signed(events, event->id);
    bytes_put_signed(events, event->value);
    bytes_put_signed(events, event->address);
    bytes_put_sized(events, event->fields.next, event->fields.left);
    bytes_put_varint(events, event->stack_size);
    for (size_t i = 0; i < event->stack_size; i++)
        bytes_put_varint(events, symbol_number(out, event->stack[i]));
    for (size_t i = 0; event->sites && i < event->stack_size; i++)
        bytes_put_varint(&out->sections[SECTION_SITES], event->sites[i]);
    out->has_events = true;
    if (MAX(events->count, out->sections[SECTION_SYMBOLS].count) >=
        (out->holds_blocks ? FULL_HELD_SECTION : FULL_SECTION))
        end_block(out);
}
