#include "utils/trace/kernel/writer.h"

enum { FULL_SECTION = 1 << 20 };

void kernel_writer_init(struct kernel_writer *out, struct trace_writer *writer, uint64_t start_ns)
{
    *out = (struct kernel_writer){
        .writer = writer,
        .header = {.type = BLOCK_KERNEL, .begin_ns = start_ns, .end_ns = start_ns}};
}

static void write_block(struct kernel_writer *out)
{
    trace_writer_begin_block(out->writer);
    for (int i = 0; i < KERNEL_SECTIONS; i++) {
        trace_writer_add_section(out->writer,
                                 i == SECTION_TIMES ? SECTION_NOISE : SECTION_REPETITIVE,
                                 out->sections[i].items, out->sections[i].count);
        out->sections[i].count = 0;
    }
    trace_writer_end_block(out->writer, out->header);
    out->header.sequence++;
    out->header.begin_ns = out->header.end_ns;
    out->threads = out->symbols = 0;
}

void kernel_writer_flush(struct kernel_writer *out)
{
    if (out->sections[SECTION_EVENTS].count)
        write_block(out);
}

void kernel_writer_finish(struct kernel_writer *out, uint64_t end_ns)
{
    out->header.end_ns = MAX(out->header.end_ns, end_ns);
    if (out->sections[SECTION_EVENTS].count ||
        (out->events && out->header.end_ns > out->header.begin_ns))
        write_block(out);
}

void kernel_writer_deinit(struct kernel_writer *out)
{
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
    out->events++;
    if (MAX(events->count, out->sections[SECTION_SYMBOLS].count) >= FULL_SECTION)
        write_block(out);
}
