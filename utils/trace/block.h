/* The framing of a trace: checksummed blocks, whose payloads are made of compressed sections. */
#ifndef FTR_UTILS_TRACE_BLOCK_H
#define FTR_UTILS_TRACE_BLOCK_H

#include <zstd.h>

#include "utils/base/bytes.h"
#include "utils/trace/format.h"

struct block_header {
    uint16_t version;
    uint16_t type;
    uint32_t run;      /* a random number that the blocks of one run share */
    uint32_t number;   /* counts the blocks of the run, from 0 */
    uint32_t thread;   /* for calls */
    uint32_t sequence; /* counts the blocks of the thread, from 0 */
    uint64_t begin_ns;
    uint64_t end_ns;
    uint32_t size; /* of the payload */
    uint32_t checksum;
};

/* Appends a whole block, and fills in the header's version, size and checksum. */
void block_put(bytes_t *out, struct block_header header, const bytes_t *payload);
/* False if the BLOCK_HEADER_SIZE bytes are not an intact header. Sets the version regardless. */
bool block_parse_header(const uint8_t *bytes, struct block_header *header);
/* False if the payload cannot be read, or is not as it was written. */
bool block_read_payload(int descriptor, uint64_t header_offset, const struct block_header *header,
                        bytes_t *payload);

/* Noise has no repeats worth a search, only bytes that are more common than others. */
enum section_kind { SECTION_REPETITIVE, SECTION_NOISE, SECTION_VALUES, SECTION_KINDS };

struct compressors {
    ZSTD_CCtx *by_kind[SECTION_KINDS];
};

void compressors_init(struct compressors *compressors);
void compressors_deinit(struct compressors *compressors);

/* With a null compressor, the data is stored as it is. */
void section_put(bytes_t *out, ZSTD_CCtx *compressor, const void *data, size_t size);
/* False if the section is malformed or has more than `limit` bytes. */
bool section_read(struct cursor *payload, ZSTD_DCtx *decompressor, size_t limit, bytes_t *data);

#endif
