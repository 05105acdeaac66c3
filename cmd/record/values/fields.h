/* Turns a payload into the fields of a note. The payload may hold anything. */
#ifndef FTR_CMD_RECORD_VALUES_FIELDS_H
#define FTR_CMD_RECORD_VALUES_FIELDS_H

#include "cmd/record/values/capture.h"
#include "utils/base/bytes.h"

struct field_writer {
    /* The name of the function that starts there, or null. */
    const char *(*name_function)(void *context, struct code_place place);
    void *context;
    bytes_t text; /* scratch */
};

/* Only the payload's first `items` are those of this capture's steps. */
void write_fields(struct field_writer *writer, const struct capture *capture, struct cursor payload,
                  size_t items, bytes_t *note);

#endif
