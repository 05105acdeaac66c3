/* Turns a payload into a note. The payload may hold anything, and change while it is read. */
#ifndef FTR_CMD_RECORD_VALUES_FIELDS_H
#define FTR_CMD_RECORD_VALUES_FIELDS_H

#include "cmd/record/values/scalar_cache.h"
#include "utils/trace/write/writer.h"

/* A capture, and the forms that its calls have needed. */
struct shown_values {
    struct value_capture capture;
    ARRAY(struct form) forms;
};

struct value_payload {
    const uint8_t *bytes; /* with PACKING_SIZE more after them that can be read */
    size_t size;
    step_set_t missing;
};

/* Set the first two members, and the rest to zero. */
struct field_writer {
    /* The name of the function that starts there, or null. */
    const char *(*name_function)(void *context, struct code_place place);
    void *context;
    uint32_t pattern_count; /* in the trace */
    uint64_t leaf_count;
    struct packed_scalar *scalars; /* a cache */
    bytes_t packed;
    struct unpacked_fields unpacked;
};

/* The fields, as text. They are valid until the next call. */
struct cursor write_fields(struct field_writer *writer, struct shown_values *values,
                           const struct value_payload *payload);
/*
 * Appends the operands of a note of this type, packed if it can be, and puts in the trace any
 * patterns that it lacks. Gives the form if it is packed, until the next call.
 */
const struct form *put_packed_note(struct field_writer *writer, struct trace_writer *trace,
                                   struct shown_values *values, const struct value_payload *payload,
                                   enum note_type type, bytes_t *operands);
void field_writer_deinit(struct field_writer *writer);
void shown_values_deinit(struct shown_values *values);

#endif
