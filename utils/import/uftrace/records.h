/*
 * Reads one thread's TID.dat. A record is a time and a word; values or an event's data may follow.
 * Nothing but a record's own shape shows that the reader is in step, so each one is checked.
 */
#ifndef FTR_UTILS_IMPORT_UFTRACE_RECORDS_H
#define FTR_UTILS_IMPORT_UFTRACE_RECORDS_H

#include "utils/base/units.h"
#include "utils/import/uftrace/history.h"
#include "utils/import/uftrace/specs.h"

/* uftrace dates some events, and estimated returns, a little before the record before. */
#define LONGEST_STEP_BACK_NS NS_PER_S

enum uftrace_record_type {
    UFTRACE_ENTRY,
    UFTRACE_EXIT,
    UFTRACE_LOST,
    UFTRACE_EVENT,
    UFTRACE_DAMAGE, /* never stored: bytes that are no records were skipped */
};

/* The word, from its lowest bit. */
enum {
    WORD_TYPE = 3,
    WORD_HAS_DATA = 1 << 2,
    WORD_MAGIC_BITS = 7 << 3,
    WORD_MAGIC = 5 << 3,
    WORD_DEPTH_SHIFT = 6,
    WORD_DEPTHS = 1 << 10,
    WORD_ADDRESS_SHIFT = 16,
};

struct known_specs {
    bool is_known[VALUE_SIDES];
    value_specs_t specs[VALUE_SIDES];
};

/* All that is known of a recording besides its records. */
struct uftrace_recording {
    struct import_job *import;
    struct uftrace_info info;
    struct uftrace_modules modules;
    struct uftrace_history history;
    struct spec_rules rules;
    ARRAY(struct known_specs) specs; /* by a function's id */
    uint64_t latest_ns;              /* that a record can have */
    uint64_t last_ns;                /* that one had */
};

/* Writes the calls in the file `name`. What cannot be read becomes a warning and a loss. */
void uftrace_convert_thread(struct uftrace_recording *recording, uint32_t tid, const char *name);

enum { CACHED_ADDRESS_BITS = 13 };

/* All that the hot loop needs of a function. */
struct cached_address {
    uint64_t key; /* the address plus 1; 0 while the place is free */
    uint32_t function;
    uint16_t values_size[VALUE_SIDES]; /* 0 unless it is known to be fixed */
};

struct record_reader {
    struct uftrace_recording *recording;
    struct cursor bytes;
    uint32_t pid;
    uint64_t time_ns;
    uint32_t depth; /* of the last entry or exit */
    struct space *space;
    uint64_t cache_end_ns; /* when addresses may change their meaning */
    struct cached_address *cache;
};

struct uftrace_record {
    enum uftrace_record_type type;
    uint64_t time_ns; /* never before that of the record before */
    uint32_t depth;
    const struct uftrace_function *function;
    uint64_t number;    /* records lost, an event's id, or the bytes left where damage starts */
    struct cursor data; /* an event's, or the values */
    const value_specs_t *specs; /* null without values */
    bool has_unknown_values;
};

void record_reader_init(struct record_reader *reader, struct uftrace_recording *recording,
                        uint32_t pid, struct cursor bytes);
void record_reader_deinit(struct record_reader *reader);
bool record_reader_next(struct record_reader *reader, struct uftrace_record *record);
/* The size of the values at the start of some bytes; 0 unless their specs are known and fit. */
size_t record_values_size(const struct record_reader *reader, struct cached_address *cached,
                          enum value_side side, const uint8_t *bytes, size_t size);

ALWAYS_INLINE bool starts_with_record(const struct record_reader *reader, struct cursor bytes)
{
    uint64_t time_ns = cursor_word(&bytes), word = cursor_word(&bytes);

    if ((word & WORD_MAGIC_BITS) != WORD_MAGIC)
        return false;
    if ((word & WORD_TYPE) == UFTRACE_LOST && !time_ns)
        return !(word & WORD_HAS_DATA);
    return time_ns <= reader->recording->latest_ns &&
           time_ns + LONGEST_STEP_BACK_NS >= reader->time_ns;
}

ALWAYS_INLINE struct cached_address *cache_place(struct cached_address *cache, uint64_t address)
{
    return &cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHED_ADDRESS_BITS)];
}

#endif
