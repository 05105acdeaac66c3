#include "utils/trace/kernel/reader.h"

#include "utils/base/activity.h"

/* Of threads or symbols: more than a block that is written can have. */
enum { MOST_ROWS = 1 << 19 };

void kernel_reader_init(struct kernel_reader *reader, const struct trace *trace)
{
    *reader = (struct kernel_reader){
        .trace = trace, .scanner = trace_scan(trace), .decompressor = allocated(ZSTD_createDCtx())};
    activity_begin("reading", trace->size);
}

void kernel_reader_deinit(struct kernel_reader *reader)
{
    ZSTD_freeDCtx(reader->decompressor);
    kernel_symbols_deinit(&reader->symbols);
    array_free(&reader->payload);
    for (int i = 0; i < KERNEL_SECTIONS; i++)
        array_free(&reader->sections[i]);
    array_free(&reader->threads);
    array_free(&reader->block_symbols);
}

static struct cursor section(const struct kernel_reader *reader, enum kernel_section which)
{
    return cursor_over(reader->sections[which].items, reader->sections[which].count);
}

static bool load_threads(struct kernel_reader *reader)
{
    struct cursor rows = section(reader, SECTION_THREADS);

    reader->threads.count = 0;
    while (rows.left && reader->threads.count < MOST_ROWS) {
        struct kernel_thread thread = {0};
        struct cursor name;

        thread.pid = cursor_varint(&rows);
        thread.tid = cursor_varint(&rows);
        thread.is_kernel = cursor_varint(&rows) & 1;
        name = cursor_sized(&rows);
        kernel_thread_rename(&thread, name.next, name.left);
        array_add(&reader->threads, thread);
    }
    return !rows.failed && !rows.left;
}

static char *read_text(struct cursor *rows)
{
    struct cursor text = cursor_sized(rows);

    return cursor_text(cursor_take(&text, MIN(text.left, MAX_TEXT_LENGTH)));
}

static bool load_symbols(struct kernel_reader *reader)
{
    struct cursor rows = section(reader, SECTION_SYMBOLS);

    reader->block_symbols.count = 0;
    while (rows.left && reader->block_symbols.count < MOST_ROWS) {
        AUTO_FREE char *name = read_text(&rows);
        AUTO_FREE char *module = read_text(&rows);
        struct kernel_symbol symbol = {.name = name, .module = module};

        symbol.address = cursor_varint(&rows);
        symbol.size = cursor_varint(&rows);
        array_add(&reader->block_symbols, kernel_symbol_add(&reader->symbols, symbol));
    }
    return !rows.failed && !rows.left;
}

static bool load_sections(struct kernel_reader *reader, const struct block_header *header)
{
    struct cursor payload = cursor_over(reader->payload.items, reader->payload.count);

    reader->sections[SECTION_SITES].count = 0;
    for (int i = 0; i < SECTION_SITES || (i == SECTION_SITES && payload.left); i++)
        if (!section_read(&payload, reader->decompressor, MAX_BLOCK_SIZE, &reader->sections[i]))
            return false;
    reader->events = section(reader, SECTION_EVENTS);
    reader->times = section(reader, SECTION_TIMES);
    reader->sites = section(reader, SECTION_SITES);
    return header->begin_ns <= header->end_ns && header->end_ns < MAX_TIME_NS &&
           load_threads(reader) && load_symbols(reader);
}

static struct window window_of(const struct kernel_reader *reader, uint32_t run)
{
    return reader->ignores_range ? (struct window){0, UINT64_MAX}
                                 : trace_window(reader->trace, &reader->trace->runs.items[run]);
}

static bool load_next_block(struct kernel_reader *reader)
{
    const struct trace *trace = reader->trace;
    struct block block;

    while (scanner_next(&reader->scanner, &block)) {
        const struct block_header *header = &block.header;

        activity_reach(block.offset);
        /* Opening the trace has counted the blocks that cannot be read. */
        if (header->type != BLOCK_KERNEL || block.run >= trace->runs.count ||
            !window_overlaps(window_of(reader, block.run), header->begin_ns, header->end_ns) ||
            !block_read_payload(trace->descriptor, block.offset, header, &reader->payload))
            continue;
        if (!load_sections(reader, header)) {
            trace_note_malformed(trace, block.offset);
            continue;
        }
        reader->must_stop = reader->started && (block.run != reader->block.run ||
                                                header->begin_ns != reader->covered_ns);
        reader->block = block;
        reader->now_ns = header->begin_ns;
        return true;
    }
    reader->must_stop = reader->started;
    return false;
}

static uint64_t read_up_to(struct cursor *cursor, uint64_t most)
{
    uint64_t number = cursor_varint(cursor);

    return number <= most ? number : cursor_fail(cursor);
}

static struct kernel_symbol *read_symbol(struct kernel_reader *reader)
{
    uint64_t number = read_up_to(&reader->events, reader->block_symbols.count);

    return number ? reader->block_symbols.items[number - 1] : NULL;
}

/* False if it is malformed. An event of a later release gets the kind 0. */
static bool read_event(struct kernel_reader *reader, struct kernel_event *event)
{
    struct cursor *events = &reader->events;
    uint64_t kind = cursor_varint(events), mode = cursor_varint(events), thread;

    reader->now_ns += read_up_to(&reader->times, reader->block.header.end_ns - reader->now_ns);
    event->time_ns = reader->now_ns;
    event->kind = kind < KERNEL_EVENT_KINDS && mode < STORED_MODES ? kind : 0;
    event->mode = mode < STORED_MODES ? mode : MODE_NONE;
    event->flags = cursor_varint(events);
    event->cpu = read_up_to(events, MOST_CPUS - 1);
    thread = read_up_to(events, reader->threads.count);
    event->thread = thread ? &reader->threads.items[thread - 1] : NULL;
    event->symbol = read_symbol(reader);
    event->id = cursor_signed(events);
    event->value = cursor_signed(events);
    event->address = cursor_signed(events);
    event->fields = cursor_sized(events);
    event->stack = reader->stack;
    event->stack_size = read_up_to(events, MOST_STACK_FRAMES);
    for (size_t i = 0; i < event->stack_size; i++)
        if (!(reader->stack[i] = read_symbol(reader)))
            return false;
    event->sites = kind == KERNEL_SAMPLE && reader->sites.left ? reader->stack_sites : NULL;
    for (size_t i = 0; event->sites && i < event->stack_size; i++)
        reader->stack_sites[i] = read_up_to(&reader->sites, UINT32_MAX);
    if (event->kind == KERNEL_ENTER && (!event->symbol || !event->mode))
        return false;
    return !events->failed && !reader->times.failed && !reader->sites.failed &&
           (event->thread || !event->kind || event->kind == KERNEL_LOST);
}

static bool give_edge(struct kernel_reader *reader, struct kernel_event *event, bool is_start,
                      uint64_t time_ns)
{
    reader->started = is_start;
    reader->must_stop = false;
    *event =
        (struct kernel_event){.kind = is_start ? KERNEL_START : KERNEL_STOP,
                              .time_ns = window_clamp(window_of(reader, reader->run), time_ns)};
    return true;
}

bool kernel_reader_next(struct kernel_reader *reader, struct kernel_event *event)
{
    for (;;) {
        if (!reader->has_block)
            reader->has_block = load_next_block(reader);
        if (reader->must_stop)
            return give_edge(reader, event, false, reader->covered_ns);
        if (!reader->has_block)
            return false;
        if (!reader->started) {
            reader->run = reader->block.run;
            return give_edge(reader, event, true, reader->covered_ns = reader->now_ns);
        }
        if (!reader->events.left) {
            reader->covered_ns = reader->block.header.end_ns;
            reader->has_block = false;
        } else if (!read_event(reader, event)) {
            trace_note_malformed(reader->trace, reader->block.offset);
            reader->has_block = false;
            return give_edge(reader, event, false, reader->covered_ns);
        } else {
            reader->covered_ns = event->time_ns;
            if (event->kind && window_has(window_of(reader, reader->block.run), event->time_ns))
                return true;
        }
    }
}
