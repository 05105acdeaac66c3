/* Turns a payload into the fields of a note. The payload may hold anything. */
#ifndef FTR_CMD_RECORD_VALUES_FIELDS_H
#define FTR_CMD_RECORD_VALUES_FIELDS_H

#include "cmd/record/values/capture.h"
#include "utils/base/bytes.h"

enum { REMEMBERED_BITS = 11, REMEMBERED_NOTES = 1 << REMEMBERED_BITS };

struct remembered_note {
    const struct capture *capture;
    size_t items;
    bytes_t payload;
    bytes_t note;
};

/* Set the first two members, and the rest to zero. */
struct field_writer {
    /* The name of the function that starts there, or null. */
    const char *(*name_function)(void *context, struct code_place place);
    void *context;
    bytes_t text;
    /* Most calls repeat the values of a recent one, and comparing is faster than formatting. */
    struct remembered_note recent[REMEMBERED_NOTES];
};

/* Only the payload's first `items` are those of this capture's steps. Valid until the next call. */
const bytes_t *write_fields(struct field_writer *writer, const struct capture *capture,
                            struct cursor payload, size_t items);
void field_writer_deinit(struct field_writer *writer);

#endif
