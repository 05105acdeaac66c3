#include "utils/import/uftrace/records.h"

#include "utils/import/uftrace/values.h"

enum { RECORD_SIZE = 16, FIRST_EVENT = 100000, LAST_EVENT = 2000000 };

void record_reader_init(struct record_reader *reader, struct uftrace_recording *recording,
                        uint32_t pid, struct cursor bytes)
{
    *reader =
        (struct record_reader){.recording = recording,
                               .bytes = bytes,
                               .pid = pid,
                               .time_ns = recording->history.start_ns,
                               .cache = allocate(1 << CACHED_ADDRESS_BITS, sizeof *reader->cache)};
}

void record_reader_deinit(struct record_reader *reader)
{
    free(reader->cache);
}

/* For a search through unknown bytes, which can look like a record by chance. */
static bool surely_starts_with_record(const struct record_reader *reader, struct cursor bytes)
{
    struct uftrace_recording *recording = reader->recording;
    uint64_t time_ns, word, address;

    if (!starts_with_record(reader, bytes))
        return false;
    time_ns = cursor_word(&bytes);
    word = cursor_word(&bytes);
    address = word >> WORD_ADDRESS_SHIFT;
    if ((word & WORD_TYPE) == UFTRACE_LOST)
        return starts_with_record(reader, bytes);
    if ((word & WORD_TYPE) == UFTRACE_EVENT)
        return address >= FIRST_EVENT && address <= LAST_EVENT;
    return uftrace_has_symbol_at(
        &recording->modules,
        mapping_at(space_at(&recording->history.spaces, reader->pid, time_ns), address, time_ns),
        address);
}

static void skip_to_record(struct record_reader *reader, size_t step)
{
    while (reader->bytes.left && !surely_starts_with_record(reader, reader->bytes))
        cursor_skip(&reader->bytes, MIN(step, reader->bytes.left));
}

static void follow_mappings(struct record_reader *reader)
{
    if (reader->time_ns < reader->cache_end_ns)
        return;
    if (reader->space)
        memset(reader->cache, 0, sizeof *reader->cache << CACHED_ADDRESS_BITS);
    reader->space = space_at(&reader->recording->history.spaces, reader->pid, reader->time_ns);
    reader->cache_end_ns =
        MIN(reader->space->end_ns, space_next_change_ns(reader->space, reader->time_ns));
}

static const struct uftrace_function *function_at(struct record_reader *reader, uint64_t address)
{
    struct cached_address *cached = cache_place(reader->cache, address);
    struct uftrace_modules *modules = &reader->recording->modules;

    if (cached->key != address + 1) {
        const struct space_mapping *mapping = mapping_at(reader->space, address, reader->time_ns);

        *cached = (struct cached_address){
            .key = address + 1, .function = uftrace_function_at(modules, mapping, address)->id};
    }
    return modules->by_id.items[cached->function];
}

static const value_specs_t *known_specs(struct uftrace_recording *recording,
                                        const struct uftrace_function *function,
                                        enum value_side side)
{
    struct known_specs *known;

    array_extend(&recording->specs, function->id + 1);
    known = &recording->specs.items[function->id];
    if (!known->is_known[side])
        known->specs[side] = specs_of(&recording->rules, function, side);
    known->is_known[side] = true;
    return &known->specs[side];
}

size_t record_values_size(const struct record_reader *reader, struct cached_address *cached,
                          enum value_side side, const uint8_t *bytes, size_t size)
{
    struct cursor after = cursor_over(bytes, size);
    const value_specs_t *specs;
    size_t fixed_size;

    if (cached->function >= reader->recording->specs.count)
        return 0;
    specs = &reader->recording->specs.items[cached->function].specs[side];
    fixed_size = uftrace_fixed_size(specs);
    cached->values_size[side] = fixed_size <= UINT16_MAX ? fixed_size : 0;
    uftrace_read_values(&after, specs, NULL);
    return after.failed ? 0 : size - after.left;
}

/* Values are believed only if a record follows where their specs say that they end. */
static void take_values(struct record_reader *reader, struct uftrace_record *record)
{
    const value_specs_t *specs = known_specs(reader->recording, record->function,
                                             record->type == UFTRACE_ENTRY ? ARGUMENTS : RESULT);
    struct cursor after = reader->bytes;

    uftrace_read_values(&after, specs, NULL);
    if (specs->count && (after.left < RECORD_SIZE || starts_with_record(reader, after))) {
        record->data = reader->bytes;
        record->specs = after.failed ? NULL : specs;
        reader->bytes = after;
    } else {
        record->has_unknown_values = true;
        skip_to_record(reader, 8);
    }
}

/* Past 1023, a depth wraps round. It is then the deepest that can follow the one before. */
static uint32_t true_depth(const struct record_reader *reader, uint32_t depth)
{
    uint32_t deepest = reader->depth + 1;

    if (reader->recording->info.max_depth <= WORD_DEPTHS || depth > deepest)
        return depth;
    return deepest - (deepest - depth) % WORD_DEPTHS;
}

bool record_reader_next(struct record_reader *reader, struct uftrace_record *record)
{
    uint64_t time_ns, word;

    if (!reader->bytes.left && !reader->bytes.failed)
        return false;
    if (!starts_with_record(reader, reader->bytes)) {
        *record = (struct uftrace_record){
            .type = UFTRACE_DAMAGE, .time_ns = reader->time_ns, .number = reader->bytes.left};
        reader->bytes.failed = false;
        skip_to_record(reader, 1);
        return true;
    }
    time_ns = cursor_word(&reader->bytes);
    word = cursor_word(&reader->bytes);
    reader->time_ns = MAX(reader->time_ns, time_ns);
    follow_mappings(reader);
    *record = (struct uftrace_record){
        .type = word & WORD_TYPE, .time_ns = reader->time_ns, .number = word >> WORD_ADDRESS_SHIFT};
    if (record->type == UFTRACE_EVENT && word & WORD_HAS_DATA)
        record->data = uftrace_take_event_data(&reader->bytes);
    if (record->type != UFTRACE_ENTRY && record->type != UFTRACE_EXIT)
        return true;

    reader->depth = record->depth = true_depth(reader, (word >> WORD_DEPTH_SHIFT) % WORD_DEPTHS);
    /* What did not fit was carried into the address. */
    record->function = function_at(reader, record->number - record->depth / WORD_DEPTHS);
    if (word & WORD_HAS_DATA)
        take_values(reader, record);
    return true;
}
