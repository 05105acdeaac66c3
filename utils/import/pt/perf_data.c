/* The container that `perf record` writes: tools/perf/Documentation/perf.data-file-format.txt. */
#include <stdio.h>

#include "utils/import/pt/sideband.h"

#define PERF_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */

enum {
    PIPE_HEADER_SIZE = 16,
    SECTION_SIZE = 16,
    FEATURE_WORDS = 4,
    AUXTRACE_INTEL_PT = 1,
    BUILD_ID_HAS_SIZE = 1 << 15,
    ATTR_SAMPLE_ID_ALL = 1 << 18,
};

/* The types that perf adds to the kernel's. */
enum {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_2 = 83,
};

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_RELEASE = 4,
    FEATURE_CPUS = 7,
    FEATURE_CPUID = 9,
    FEATURE_COMMAND = 11,
};

/* The words of an AUXTRACE_INFO, as `perf report -D` labels them. Older perfs wrote fewer. */
enum {
    INFO_PMU_TYPE,
    INFO_TIME_SHIFT,
    INFO_TIME_MULTIPLIER,
    INFO_TIME_ZERO,
    INFO_HAS_TIME_ZERO,
    INFO_SNAPSHOT = 8,
    INFO_MTC_PERIOD_BITS = 11,
    INFO_TSC_TICKS,
    INFO_CRYSTAL_TICKS,
    INFO_NOMINAL_RATIO = 15,
    INFO_WORDS,
};

struct perf_event_kind {
    uint32_t type;
    uint64_t config;
    uint64_t sample_type; /* 0 if its records have no sample_id */
};

struct perf_file {
    struct capture *capture;
    ARRAY(struct perf_event_kind) kinds;
    struct map kinds_by_id; /* an index plus 1 */
    struct sideband sideband;
    uint64_t info[INFO_WORDS];
    bool has_pt;
    bool is_compressed;
};

bool is_perf_data(struct cursor bytes)
{
    uint64_t magic = cursor_word(&bytes);

    return magic == PERF_MAGIC || magic == __builtin_bswap64(PERF_MAGIC);
}

static struct cursor take_section(const struct foreign_file *file, struct cursor *from)
{
    uint64_t offset = cursor_word(from);

    return foreign_part(file, offset, cursor_word(from));
}

static void add_kind(struct perf_file *perf, struct cursor attr, struct cursor ids)
{
    struct perf_event_kind kind = {.type = cursor_fixed(&attr, 4)};

    cursor_skip(&attr, 4);
    kind.config = cursor_word(&attr);
    cursor_skip(&attr, 8);
    kind.sample_type = cursor_word(&attr);
    cursor_skip(&attr, 8);
    if (!(cursor_word(&attr) & ATTR_SAMPLE_ID_ALL))
        kind.sample_type = 0;
    array_add(&perf->kinds, kind);
    while (ids.left)
        map_put(&perf->kinds_by_id, cursor_word(&ids), (void *)perf->kinds.count);
}

/* Where events differ, each record ends with its event's id. Those that perf made up have none. */
static uint64_t sample_type_of(struct perf_file *perf, struct cursor body)
{
    uintptr_t number = 0;

    if (!perf->kinds.count)
        return 0;
    if (perf->kinds.items[0].sample_type & PERF_SAMPLE_IDENTIFIER) {
        cursor_skip(&body, body.left - 8);
        number = (uintptr_t)map_get(&perf->kinds_by_id, cursor_word(&body));
    }
    return perf->kinds.items[number ? number - 1 : 0].sample_type;
}

static void add_build(struct perf_file *perf, struct perf_record record)
{
    struct cursor id;
    size_t size;

    cursor_skip(&record.body, 4);
    id = cursor_take(&record.body, BUILD_ID_SIZE);
    size = cursor_fixed(&record.body, 4) & UINT8_MAX;
    if (record.misc & BUILD_ID_HAS_SIZE)
        id = cursor_take(&id, size);
    array_add(&perf->sideband.builds, {cursor_text(record.body), cursor_hex(id)});
}

static char *take_text(struct cursor *cursor)
{
    return cursor_text(cursor_take(cursor, cursor_fixed(cursor, 4)));
}

static char *take_command(struct cursor data)
{
    texts_t words = {0};
    char *command;

    for (uint32_t left = cursor_fixed(&data, 4); left && data.left; left--)
        array_add(&words, take_text(&data));
    array_add(&words, NULL);
    command = shell_words(words.items);
    texts_free(&words);
    return command;
}

static void take_feature(struct perf_file *perf, uint64_t feature, struct cursor data)
{
    struct capture *capture = perf->capture;
    struct processor_facts *processor = &capture->processor;
    struct perf_record record;

    if (feature == FEATURE_BUILD_ID) {
        while (perf_record_read(&data, &record))
            add_build(perf, record);
    } else if (feature == FEATURE_HOSTNAME) {
        capture->start.host = capture_keep(capture, take_text(&data));
    } else if (feature == FEATURE_RELEASE) {
        capture->start.kernel = capture_keep(capture, take_text(&data));
    } else if (feature == FEATURE_CPUS) {
        capture->start.cpus = cursor_fixed(&data, 4);
    } else if (feature == FEATURE_COMMAND) {
        capture->start.command = capture_keep(capture, take_command(data));
    } else if (feature == FEATURE_CPUID) {
        sscanf(capture_keep(capture, take_text(&data)), "GenuineIntel%*c%u%*c%u%*c%u",
               &processor->family, &processor->model, &processor->stepping);
    }
}

static void take_piece(struct perf_file *perf, struct cursor body, struct cursor *records)
{
    uint64_t size = cursor_word(&body);
    struct aux_piece piece = {.offset = cursor_word(&body)};

    piece.tsc = cursor_word(&body);
    cursor_skip(&body, 4);
    piece.tid = cursor_fixed(&body, 4);
    piece.cpu = cursor_fixed(&body, 4);
    piece.packets = cursor_take(records, MIN(size, records->left));
    if (piece.packets.left < size)
        cursor_fail(records);
    if (piece.packets.left)
        array_add(&perf->sideband.pieces, piece);
}

static void take_record(struct perf_file *perf, struct perf_record record, struct cursor *records)
{
    struct cursor body = record.body, attr;

    switch (record.type) {
    case RECORD_ATTR:
        cursor_skip(&body, 4);
        attr = cursor_take(&record.body, cursor_fixed(&body, 4));
        add_kind(perf, attr, record.body);
        break;
    case RECORD_TRACING_DATA:
        cursor_skip(records, cursor_fixed(&body, 4));
        break;
    case RECORD_BUILD_ID:
        add_build(perf, record);
        break;
    case RECORD_AUXTRACE_INFO:
        perf->has_pt = (uint32_t)cursor_word(&body) == AUXTRACE_INTEL_PT;
        for (size_t i = 0; i < INFO_WORDS; i++)
            perf->info[i] = cursor_word(&body);
        break;
    case RECORD_AUXTRACE:
        take_piece(perf, body, records);
        break;
    case RECORD_FEATURE:
        cursor_skip(&record.body, 8);
        take_feature(perf, cursor_word(&body), record.body);
        break;
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED_2:
        perf->is_compressed = true;
        break;
    default:
        if (record.type < RECORD_ATTR && record.type != PERF_RECORD_SAMPLE) {
            perf_record_identify(&record, sample_type_of(perf, body));
            array_add(&perf->sideband.records, record);
        }
    }
}

/* Gives the records. */
static struct cursor read_header(struct perf_file *perf, const struct foreign_file *file)
{
    struct cursor header = foreign_bytes(file), attrs, records, rest = header;
    uint64_t attr_size, size;

    cursor_skip(&header, 8);
    if (cursor_word(&header) == PIPE_HEADER_SIZE)
        return header;
    attr_size = cursor_word(&header);
    for (attrs = take_section(file, &header); attrs.left;) {
        struct cursor attr = cursor_take(&attrs, attr_size - SECTION_SIZE);

        add_kind(perf, attr, take_section(file, &attrs));
    }
    cursor_skip(&rest, cursor_word(&header));
    size = cursor_word(&header);
    /* perf writes the size last of all. */
    if (!size || size > rest.left) {
        perf->capture->is_damaged = true;
        return rest;
    }
    records = cursor_take(&rest, size);
    cursor_skip(&header, SECTION_SIZE);
    for (size_t word = 0; word < FEATURE_WORDS; word++)
        for (uint64_t bits = cursor_word(&header); bits; bits &= bits - 1)
            take_feature(perf, 64 * word + __builtin_ctzll(bits), take_section(file, &rest));
    return records;
}

static void describe_clock(struct perf_file *perf)
{
    struct capture *capture = perf->capture;
    const uint64_t *info = perf->info, period_bits = info[INFO_MTC_PERIOD_BITS];

    if (info[INFO_HAS_TIME_ZERO] && info[INFO_TIME_SHIFT] < 64)
        capture->conversion = (struct tsc_conversion){
            info[INFO_TIME_SHIFT], info[INFO_TIME_MULTIPLIER], info[INFO_TIME_ZERO]};
    capture->processor.tsc_ticks = info[INFO_TSC_TICKS];
    capture->processor.crystal_ticks = info[INFO_CRYSTAL_TICKS];
    capture->processor.nominal_ratio = info[INFO_NOMINAL_RATIO];
    capture->is_snapshot = info[INFO_SNAPSHOT];
    array_for_each(kind, &perf->kinds)
        if (kind->type == info[INFO_PMU_TYPE] && period_bits)
            capture->processor.mtc_period =
                (kind->config & period_bits) >> __builtin_ctzll(period_bits);
}

static bool read_file(struct perf_file *perf, const struct foreign_file *file, const char *path,
                      struct error *error)
{
    struct capture *capture = perf->capture;
    struct cursor records = read_header(perf, file);
    struct perf_record record;

    while (perf_record_read(&records, &record))
        take_record(perf, record, &records);
    capture->is_damaged |= records.failed;
    if (perf->is_compressed)
        return fail(error, "%s is compressed, which ftr does not read: record without -z", path);
    if (!perf->has_pt || !perf->sideband.pieces.count)
        return fail(error, "%s has no Intel Processor Trace in it%s", path,
                    capture->is_damaged ? " before it is damaged or cut short"
                                        : ": record with 'perf record -e intel_pt//u'");
    if (capture->is_damaged)
        import_warn(capture->import, "%s is damaged or cut short: this is what comes before", path);
    capture->start.recorder = "perf, Intel PT";
    describe_clock(perf);
    sideband_apply(&perf->sideband, capture);
    return true;
}

bool perf_data_read(struct capture *capture, const struct foreign_file *file, const char *path,
                    struct error *error)
{
    struct perf_file perf = {.capture = capture};
    bool is_read = read_file(&perf, file, path, error);

    map_clear(&perf.kinds_by_id, NULL);
    array_free(&perf.kinds);
    sideband_deinit(&perf.sideband);
    return is_read;
}
