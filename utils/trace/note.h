/* What a thread says between its entries and exits. A note is a type and some bytes. */
#ifndef FTR_UTILS_TRACE_NOTE_H
#define FTR_UTILS_TRACE_NOTE_H

#include "utils/base/bytes.h"

enum note_type {
    /* Lists of fields. The first two come just before their entry or return, in its block. */
    NOTE_ARGUMENTS = 1,
    NOTE_RESULT = 2,
    NOTE_MARK = 3, /* an instant, named by the text of its first field */
    /*
     * A varint for each counter: its increase since the last such note, inside the open calls. A
     * second one for each may follow: how many of its readings failed, so that this is too little.
     */
    NOTE_COUNTERS = 4,
    /* A varint: how many ns of this step were the hooks of calls that a filter has taken out. */
    NOTE_HIDDEN_COST = 5,
    /* A varint of the first pattern's id, and data: the decoder gives these as the first two. */
    NOTE_PACKED_ARGUMENTS = 6,
    NOTE_PACKED_RESULT = 7,
    /* Only on the way to the recorder's filter: `every` has not chosen the next call. */
    NOTE_PASSED_OVER = 127,
};

enum { MAX_NOTE_SIZE = 1 << 20, FLOAT_POSITIONS = 1000 };

struct field {
    const char *name;  /* may be empty */
    const char *text;  /* the value as it is shown, but any bytes */
    uint32_t position; /* N for argN and its members, FLOAT_POSITIONS + N for fpargN, else 0 */
    bool is_number;
    int64_t number;
};

/* A text past MAX_TEXT_LENGTH is cut, and a field that would overfill the note is left out. */
void field_put(bytes_t *note, struct field field);
/* False at the end, or if it is malformed. The texts point into the note. */
bool field_read(struct cursor *note, struct field *field);
/* "a=1, b=2", not yet made printable. The caller frees it. */
char *fields_text(struct cursor note, const char *separator);

#endif
