#include "utils/trace/read/scanner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { SEARCH_WINDOW = 64 << 10 };

void damage_add(struct damage *damage, uint64_t offset)
{
    if (!damage->places++ || offset < damage->first_offset)
        damage->first_offset = offset;
}

static bool has_magic_at(int descriptor, uint64_t offset)
{
    char magic[TRACE_MAGIC_SIZE];

    return pread(descriptor, magic, sizeof magic, offset) == sizeof magic &&
           memcmp(magic, TRACE_MAGIC, sizeof magic) == 0;
}

bool starts_as_trace(int descriptor)
{
    return has_magic_at(descriptor, 0);
}

bool is_trace_file(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_trace;

    if (descriptor < 0)
        return false;
    is_trace = starts_as_trace(descriptor);
    close(descriptor);
    return is_trace;
}

/* The offset of the first intact header at or after `offset`, or the size of the file. */
static uint64_t find_header(const struct scanner *scanner, uint64_t offset)
{
    AUTO_FREE uint8_t *window = allocate(SEARCH_WINDOW, 1);
    struct block_header header;
    ssize_t size;

    while (offset < scanner->size && (size = pread(scanner->descriptor, window, SEARCH_WINDOW,
                                                   offset)) >= BLOCK_HEADER_SIZE) {
        const uint8_t *last = window + size - BLOCK_HEADER_SIZE;

        for (const uint8_t *next = window;
             (next = memmem(next, window + size - next, TRACE_MAGIC, TRACE_MAGIC_SIZE)) &&
             next <= last;
             next++)
            if (block_parse_header(next, &header))
                return MIN(offset + (next - window), scanner->size);
        offset += last - window + 1;
    }
    return scanner->size;
}

static bool is_acceptable(struct scanner *scanner, const struct block_header *header)
{
    if (header->version > TRACE_VERSION)
        return fail(&scanner->refusal,
                    "is in trace format %u, and this ftr reads up to %u: use a newer ftr",
                    header->version, TRACE_VERSION);
    if (header->size > MAX_BLOCK_SIZE)
        return fail(&scanner->refusal,
                    "has a block of %" PRIu32 " bytes at byte %" PRIu64 ", past the limit of %d",
                    header->size, scanner->offset, MAX_BLOCK_SIZE);
    return true;
}

static bool belongs(struct scanner *scanner, const struct block_header *header)
{
    if (header->number == 0)
        scanner->runs++;
    else if (!scanner->runs || header->run != scanner->previous.run ||
             header->number <= scanner->previous.number)
        return false;
    else if (header->number != scanner->previous.number + 1 && !scanner->damage.places)
        damage_add(&scanner->damage, scanner->offset);
    scanner->previous = *header;
    return true;
}

/* A run that was cut short may have another appended to it, inside what its last block claims. */
static uint64_t block_end(const struct scanner *scanner, const struct block_header *header)
{
    uint64_t end = scanner->offset + BLOCK_HEADER_SIZE + header->size;

    if (end == scanner->size || (end < scanner->size && has_magic_at(scanner->descriptor, end)))
        return end;
    return MIN(end, find_header(scanner, scanner->offset + BLOCK_HEADER_SIZE));
}

bool scanner_next(struct scanner *scanner, struct block *block)
{
    while (scanner->offset < scanner->size) {
        struct block_header *header = &block->header;
        uint8_t bytes[BLOCK_HEADER_SIZE];
        uint64_t end;
        bool wanted;

        if (scanner->size - scanner->offset < sizeof bytes) {
            scanner->damage.cut_short = true;
            break;
        }
        if (pread(scanner->descriptor, bytes, sizeof bytes, scanner->offset) != sizeof bytes ||
            !block_parse_header(bytes, header)) {
            damage_add(&scanner->damage, scanner->offset);
            scanner->offset = find_header(scanner, scanner->offset + 1);
            continue;
        }
        scanner->refused = !is_acceptable(scanner, header);
        if (scanner->refused)
            break;
        end = block_end(scanner, header);
        wanted = end - scanner->offset - sizeof bytes == header->size && belongs(scanner, header);
        if (!wanted && end == scanner->size && end - scanner->offset - sizeof bytes < header->size)
            scanner->damage.cut_short = true;
        else if (!wanted)
            damage_add(&scanner->damage, scanner->offset);
        block->offset = scanner->offset;
        block->run = scanner->runs - 1;
        scanner->offset = end;
        if (wanted)
            return true;
    }
    return false;
}
