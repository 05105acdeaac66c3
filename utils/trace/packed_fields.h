/*
 * Fields without their text. Printing values and compressing the result would take the recorder
 * longer than all else that it does, so it writes each kind of field once, as a pattern, and for a
 * call only the bytes that go into it. doc/format.md has the conversions.
 */
#ifndef FTR_UTILS_TRACE_PACKED_FIELDS_H
#define FTR_UTILS_TRACE_PACKED_FIELDS_H

#include "utils/trace/entry.h"
#include "utils/trace/note.h"

/* The letters that follow a % in a pattern. */
enum conversion {
    /* These have a digit after them: how many bytes they take. */
    CONVERT_SIGNED = 'd',
    CONVERT_UNSIGNED = 'u',
    CONVERT_HEX = 'x',
    CONVERT_POINTER = 'p',
    CONVERT_NUMBER = 'n', /* shows nothing: a byte, and unless that is 0 a number of 8 */
    CONVERT_TEXT = 's',   /* up to a NUL */
    CONVERT_PERCENT = '%',
};

/* Start with zero. */
struct unpacked_fields {
    bytes_t note;
    bytes_t text;
};

/*
 * Gives the note that `data` stands for, valid until the next call. It uses the patterns as far as
 * they go on, of the `count` that there are; a field for which pattern or data fail is `?`.
 */
struct cursor unpack_fields(struct unpacked_fields *unpacked, const struct pattern_entry *patterns,
                            size_t count, struct cursor data);
void unpacked_fields_deinit(struct unpacked_fields *unpacked);

#endif
