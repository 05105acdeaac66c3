#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include "utils/trace/block.h"

#include <libdeflate.h>
#include <unistd.h>

#if ZSTD_VERSION_NUMBER < 10501
#define ZSTD_ps_enable ZSTD_lcm_huffman
#define ZSTD_ps_disable ZSTD_lcm_uncompressed
#endif

/* Below this, zstd's own framing costs more than it saves. */
enum { SMALLEST_COMPRESSED = 64 };

/* zlib gives the same, ten times more slowly. */
static uint32_t checksum(const uint8_t *data, size_t size)
{
    return libdeflate_crc32(0, data, size);
}

void block_put(bytes_t *out, struct block_header header, const bytes_t *payload)
{
    size_t start = out->count;

    bytes_put(out, TRACE_MAGIC, TRACE_MAGIC_SIZE);
    bytes_put_fixed(out, version_of_block(header.type), 2);
    bytes_put_fixed(out, header.type, 2);
    bytes_put_fixed(out, header.run, 4);
    bytes_put_fixed(out, header.number, 4);
    bytes_put_fixed(out, header.thread, 4);
    bytes_put_fixed(out, header.sequence, 4);
    bytes_put_fixed(out, header.begin_ns, 8);
    bytes_put_fixed(out, header.end_ns, 8);
    bytes_put_fixed(out, payload->count, 4);
    bytes_put_fixed(out, checksum(payload->items, payload->count), 4);
    bytes_put_fixed(out, checksum(out->items + start, out->count - start), 4);
    bytes_put(out, payload->items, payload->count);
}

bool block_parse_header(const uint8_t *bytes, struct block_header *header)
{
    struct cursor cursor = cursor_over(bytes, BLOCK_HEADER_SIZE);
    bool has_magic =
        memcmp(cursor_take(&cursor, TRACE_MAGIC_SIZE).next, TRACE_MAGIC, TRACE_MAGIC_SIZE) == 0;
    uint32_t expected = checksum(bytes, BLOCK_HEADER_SIZE - 4);

    header->version = cursor_fixed(&cursor, 2);
    header->type = cursor_fixed(&cursor, 2);
    header->run = cursor_fixed(&cursor, 4);
    header->number = cursor_fixed(&cursor, 4);
    header->thread = cursor_fixed(&cursor, 4);
    header->sequence = cursor_fixed(&cursor, 4);
    header->begin_ns = cursor_fixed(&cursor, 8);
    header->end_ns = cursor_fixed(&cursor, 8);
    header->size = cursor_fixed(&cursor, 4);
    header->checksum = cursor_fixed(&cursor, 4);
    return has_magic && cursor_fixed(&cursor, 4) == expected;
}

bool block_read_payload(int descriptor, uint64_t header_offset, const struct block_header *header,
                        bytes_t *payload)
{
    array_reserve(payload, header->size);
    payload->count = header->size;
    return pread(descriptor, payload->items, header->size, header_offset + BLOCK_HEADER_SIZE) ==
               header->size &&
           checksum(payload->items, payload->count) == header->checksum;
}

static ZSTD_CCtx *create_compressor(enum section_kind kind)
{
    ZSTD_CCtx *compressor = allocated(ZSTD_createCCtx());

    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    /* Short matches take time, and save next to nothing. */
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, ZSTD_MINMATCH_MAX);
    if (kind == SECTION_NOISE) {
        /* Huffman coding alone is four times faster on time steps, and smaller. */
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    } else if (kind == SECTION_VALUES) {
        /* These take half of the recorder's time, so some room is traded for speed. */
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_disable);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN + 7);
    }
    return compressor;
}

void compressors_init(struct compressors *compressors)
{
    for (int kind = 0; kind < SECTION_KINDS; kind++)
        compressors->by_kind[kind] = create_compressor(kind);
}

void compressors_deinit(struct compressors *compressors)
{
    for (int kind = 0; kind < SECTION_KINDS; kind++)
        ZSTD_freeCCtx(compressors->by_kind[kind]);
}

void section_put(bytes_t *out, ZSTD_CCtx *compressor, const void *data, size_t size)
{
    const size_t stored_size_bytes = 4;
    size_t start, stored = size;
    uint8_t *place;

    bytes_put_varint(out, size);
    if (size == 0)
        return;
    start = out->count;
    array_reserve(out, start + stored_size_bytes + size);
    place = out->items + start + stored_size_bytes;
    if (compressor && size >= SMALLEST_COMPRESSED)
        stored = ZSTD_compress2(compressor, place, size - 1, data, size);
    if (ZSTD_isError(stored) || stored == size) {
        stored = size;
        memcpy(place, data, size);
    }
    bytes_put_fixed(out, stored, stored_size_bytes);
    out->count += stored;
}

bool section_read(struct cursor *payload, ZSTD_DCtx *decompressor, size_t limit, bytes_t *data)
{
    uint64_t size = cursor_varint(payload);
    struct cursor stored = cursor_take(payload, size ? cursor_fixed(payload, 4) : 0);

    data->count = 0;
    if (stored.failed || size > limit)
        return false;
    if (stored.left == size) {
        bytes_put(data, stored.next, size);
        return true;
    }
    array_reserve(data, size);
    if (ZSTD_decompressDCtx(decompressor, data->items, size, stored.next, stored.left) != size)
        return false;
    data->count = size;
    return true;
}
