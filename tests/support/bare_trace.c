#include "tests/support/bare_trace.h"

#include "utils/trace/block.h"

enum { MOST_SECTIONS = 8 };

bytes_t trace_to_bare(const bytes_t *file)
{
    ZSTD_DCtx *decompressor = allocated(ZSTD_createDCtx());
    struct cursor rest = cursor_over(file->items, file->count);
    bytes_t bare = {0}, section = {0};
    struct block_header header;

    while (rest.left && block_parse_header(cursor_take(&rest, BLOCK_HEADER_SIZE).next, &header)) {
        const uint64_t fields[] = {header.type,     header.number,   header.thread,
                                   header.sequence, header.begin_ns, header.end_ns};
        struct cursor payload = cursor_take(&rest, header.size);
        size_t count_at;

        for (size_t i = 0; i < COUNT_OF(fields); i++)
            bytes_put_varint(&bare, fields[i]);
        count_at = bare.count;
        bytes_put_varint(&bare, 0);
        while (payload.left && section_read(&payload, decompressor, MAX_BLOCK_SIZE, &section)) {
            bytes_put_sized(&bare, section.items, section.count);
            bare.items[count_at]++;
        }
    }
    array_free(&section);
    ZSTD_freeDCtx(decompressor);
    return bare;
}

bytes_t trace_from_bare(const void *data, size_t size)
{
    ZSTD_CCtx *compressor = allocated(ZSTD_createCCtx());
    struct cursor rest = cursor_over(data, size);
    bytes_t file = {0}, payload = {0};

    while (rest.left) {
        struct block_header header = {0};

        header.type = cursor_varint(&rest);
        header.number = cursor_varint(&rest);
        header.thread = cursor_varint(&rest);
        header.sequence = cursor_varint(&rest);
        header.begin_ns = cursor_varint(&rest);
        header.end_ns = cursor_varint(&rest);
        payload.count = 0;
        for (uint64_t left = cursor_varint(&rest) % MOST_SECTIONS; left; left--) {
            struct cursor section = cursor_sized(&rest);

            section_put(&payload, compressor, section.next, section.left);
        }
        block_put(&file, header, &payload);
    }
    array_free(&payload);
    ZSTD_freeCCtx(compressor);
    return file;
}
