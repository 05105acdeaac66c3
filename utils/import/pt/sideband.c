#include "utils/import/pt/sideband.h"

#include <inttypes.h>

#include "utils/import/pt/vdso.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define TSC_PACKET_BITS ((UINT64_C(1) << 56) - 1)

enum { PIECE_PADDING = 8 };

static const char *build_id_of(const struct sideband *sideband, const char *path)
{
    array_for_each(build, &sideband->builds)
        if (same_text(build->path, path))
            return build->build_id;
    return "";
}

/* perf keeps a copy of what it traced. */
static void add_places(struct code_file *file, const char *symfs)
{
    const char *home = getenv("HOME"), *id = file->build_id;

    if (symfs || file->name[0] == '/')
        texts_add(&file->places, "%s%s%s", symfs ?: "", file->name[0] == '/' ? "" : "/",
                  file->name);
    if (strlen(id) > 2 && (symfs || home))
        texts_add(&file->places, "%s/.debug/.build-id/%.2s/%s/%s", symfs ?: home, id, id + 2,
                  file->name[0] == '[' ? "vdso" : "elf");
}

static void note_mapping(const struct sideband *sideband, struct capture *capture,
                         const struct perf_record *record)
{
    struct cursor body = record->body, identity = {0};
    uint32_t pid = cursor_word(&body);
    struct space_mapping mapping = {.start = cursor_word(&body), .time_ns = record->time_ns};
    AUTO_FREE char *name = NULL, *build_id = NULL;
    struct code_file *file;

    mapping.end = mapping.start + cursor_word(&body);
    mapping.offset = cursor_word(&body);
    if (record->type == PERF_RECORD_MMAP2)
        identity = cursor_take(&body, 32);
    name = cursor_text(body);
    build_id =
        record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID
            ? cursor_hex(cursor_take(&identity, cursor_fixed(&identity, 4) & UINT8_MAX))
            : copy_text(build_id_of(sideband, starts_with(name, KERNEL_NAME) ? KERNEL_NAME : name));
    if (starts_with(name, KERNEL_NAME)) {
        /* Its "offset" is the address of the symbol that follows the name. */
        capture->kernel_text = mapping.offset;
        if (*build_id)
            capture->kernel_build_id = capture_keep(capture, copy_text(build_id));
    }
    if (record->misc & PERF_RECORD_MISC_MMAP_DATA || is_kernel_address(mapping.start) || !*name)
        return;
    mapping.file = file = code_file_of(&capture->code, name, build_id);
    if (!file->places.count)
        add_places(file, capture->request->symfs);
    /* A 32-bit process has another one, under the same name. */
    if (same_text(name, "[vdso]") && mapping.start > UINT32_MAX)
        offer_own_vdso(capture, file);
    array_add(&space_at(&capture->spaces, pid, record->time_ns)->mappings, mapping);
}

static void begin_slice(struct pt_stream *stream, uint64_t time_ns, uint32_t pid, uint32_t tid)
{
    if (!stream->slices.count || array_last(&stream->slices)->tid != tid)
        array_add(&stream->slices, {stream->left_ns ?: time_ns, time_ns, pid, tid});
    stream->left_ns = 0;
}

static void note_slice(struct pt_stream *stream, const struct perf_record *record)
{
    bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;

    if (record->type == PERF_RECORD_EXIT ||
        (is_switch && record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        if (!stream->slices.count)
            begin_slice(stream, 0, record->pid, record->tid);
        stream->left_ns = record->time_ns;
    } else if (is_switch || record->type == PERF_RECORD_ITRACE_START) {
        begin_slice(stream, record->time_ns, record->pid, record->tid);
    }
}

static uint64_t stream_key(uint32_t cpu, uint32_t tid)
{
    return cpu == NO_CPU ? UINT64_C(1) << 32 | tid : cpu;
}

/* A stream while its pieces are joined. */
struct joining {
    size_t stream;
    ARRAY(uint64_t) losses; /* the offsets at which the kernel's buffer was full */
    size_t losses_passed;
    uint64_t end;
    size_t padding; /* as much of the last piece as may be padding */
};

static void note_loss(struct joining *joining, const struct perf_record *record)
{
    struct cursor body = record->body;
    uint64_t end = cursor_word(&body);

    end += cursor_word(&body);
    if (cursor_word(&body) & PERF_AUX_FLAG_TRUNCATED)
        array_add(&joining->losses, end);
}

static void note_record(const struct sideband *sideband, struct capture *capture,
                        struct map *joinings, const struct perf_record *record)
{
    struct joining *joining = map_get(joinings, record->cpu);
    struct cursor body = record->body;
    uint32_t pid = cursor_fixed(&body, 4), parent_pid = cursor_fixed(&body, 4);

    tasks_note(&capture->tasks, record);
    if (joining)
        note_slice(&capture->streams.items[joining->stream], record);
    else
        joining = map_get(joinings, stream_key(NO_CPU, record->tid));
    if (record->type == PERF_RECORD_AUX && joining)
        note_loss(joining, record);
    else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        note_mapping(sideband, capture, record);
    else if (record->type == PERF_RECORD_FORK && pid != parent_pid)
        spaces_fork(&capture->spaces, pid, parent_pid, record->time_ns);
    else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        spaces_exec(&capture->spaces, pid, record->time_ns);
}

/* Until all are joined, a stretch holds only the size of its packets. */
static void add_packets(struct pt_stream *stream, struct cursor packets)
{
    bytes_put(&stream->joined, packets.next, packets.left);
    array_last(&stream->stretches)->packets.left += packets.left;
}

/*
 * A packet can lie across two pieces, so they are joined. Padding looks like PAD packets, and only
 * the next piece's offset shows how much of it there was.
 */
static void join_piece(struct capture *capture, struct joining *joining, struct aux_piece piece)
{
    struct pt_stream *stream = &capture->streams.items[joining->stream];
    uint64_t padding = joining->end - piece.offset;

    if (stream->stretches.count && padding <= joining->padding) {
        stream->joined.count -= padding;
        array_last(&stream->stretches)->packets.left -= padding;
    } else {
        array_add(&stream->stretches, {piece.offset, {0}, stream->stretches.count > 0});
    }
    joining->end = piece.offset + piece.packets.left;
    for (; joining->losses_passed < joining->losses.count; joining->losses_passed++) {
        uint64_t loss = joining->losses.items[joining->losses_passed];

        if (loss > joining->end)
            break;
        if (loss < piece.offset)
            continue;
        add_packets(stream, cursor_take(&piece.packets, loss - piece.offset));
        array_add(&stream->stretches, {loss, {0}, true});
        piece.offset = loss;
    }
    joining->padding = MIN(piece.packets.left, PIECE_PADDING - 1);
    add_packets(stream, piece.packets);
}

static void add_stream(struct capture *capture, struct map *joinings, const struct aux_piece *piece)
{
    struct joining *joining =
        map_intern(joinings, stream_key(piece->cpu, piece->tid), sizeof *joining);

    joining->stream = capture->streams.count;
    array_add(&capture->streams,
              {.name = piece->cpu == NO_CPU ? format_text("thread %" PRIu32, piece->tid)
                                            : format_text("CPU %" PRIu32, piece->cpu),
               .cpu = piece->cpu,
               .tid = piece->tid,
               .tsc_top = piece->tsc & ~TSC_PACKET_BITS});
}

void sideband_apply(struct sideband *sideband, struct capture *capture)
{
    struct map joinings = {0};

    array_for_each(piece, &sideband->pieces)
        if (!map_get(&joinings, stream_key(piece->cpu, piece->tid)))
            add_stream(capture, &joinings, piece);
    perf_records_sort(&sideband->records);
    array_for_each(record, &sideband->records)
        note_record(sideband, capture, &joinings, record);
    array_for_each(piece, &sideband->pieces)
        join_piece(capture, map_get(&joinings, stream_key(piece->cpu, piece->tid)), *piece);
    array_for_each(stream, &capture->streams) {
        struct cursor joined = cursor_over(stream->joined.items, stream->joined.count);

        array_for_each(stretch, &stream->stretches)
            stretch->packets = cursor_take(&joined, stretch->packets.left);
    }
    for (struct joining *joining; (joining = map_pop(&joinings)); free(joining))
        array_free(&joining->losses);
    capture->start.has_switches = capture->tasks.has_switches;
    if (!capture->tasks.has_switches && capture->streams.items[0].cpu != NO_CPU)
        import_warn(capture->import, "the recording has no switch events, so threads that share a "
                                     "CPU may be mixed up: record with --switch-events");
    if (capture->tasks.has_losses)
        import_warn(capture->import, "perf lost some records of mappings or context switches");
}

void sideband_deinit(struct sideband *sideband)
{
    array_for_each(build, &sideband->builds) {
        free(build->path);
        free(build->build_id);
    }
    array_free(&sideband->builds);
    array_free(&sideband->records);
    array_free(&sideband->pieces);
}
