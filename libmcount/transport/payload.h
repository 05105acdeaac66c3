/* Builds, on the stack, the data that goes in front of a record: see RECORD_DATA. */
#ifndef FTR_LIBMCOUNT_TRANSPORT_PAYLOAD_H
#define FTR_LIBMCOUNT_TRANSPORT_PAYLOAD_H

#include "libmcount/transport/transport.h"

struct payload {
    struct record *records;
    unsigned char *next;
    unsigned char *end;
    uint64_t start_ticks;
};

/* Rounds up, and leaves room for the RECORD_DATA in front. */
static inline size_t records_for(size_t size)
{
    return 1 + (size + RECORD_SIZE - 1) / RECORD_SIZE;
}

/* Room for a part's bytes, or null. */
static inline void *payload_add(struct payload *payload, enum payload_part part, size_t size)
{
    struct part_header *header = (struct part_header *)payload->next;
    size_t whole = sizeof *header + (size + PART_ALIGNMENT - 1) / PART_ALIGNMENT * PART_ALIGNMENT;

    if (size > MAX_PAYLOAD_SIZE || whole > (size_t)(payload->end - payload->next))
        return NULL;
    *header = (struct part_header){part, size, 0};
    payload->next += whole;
    return header + 1;
}

static inline void payload_record(struct payload *payload, uint32_t tag, uintptr_t value)
{
    size_t size = payload->next - (unsigned char *)(payload->records + 1);

    if (!size) {
        ftr_record(tag, value);
        return;
    }
    payload->records[0] =
        record_make(payload->start_ticks, payload->start_ticks != 0, record_tag(RECORD_DATA, size));
    ftr_record_with(tag, value, payload->records, records_for(size) * RECORD_SIZE);
}

static inline struct payload untimed_payload(struct record *records, size_t count)
{
    return (struct payload){records, (unsigned char *)(records + 1),
                            (unsigned char *)(records + count), 0};
}

static inline struct payload payload_start(struct record *records, size_t count)
{
    struct payload payload = untimed_payload(records, count);

    payload.start_ticks = pool_ticks();
    return payload;
}

#endif
