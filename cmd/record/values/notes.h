/* Puts the values that come with records into a thread's notes. */
#ifndef FTR_CMD_RECORD_VALUES_NOTES_H
#define FTR_CMD_RECORD_VALUES_NOTES_H

#include "cmd/record/values/shortcuts.h"

struct function_values {
    struct shown_values entry;
    struct shown_values exit;
    char *event_name; /* null for a function's */
};
typedef ARRAY(struct function_values *) value_table_t;

/* Start with zero, and set the last three members. */
struct value_notes {
    value_table_t by_probe;
    value_table_t by_function;
    /* Of the record that is being taken slowly. */
    bytes_t bytes;
    struct value_payload payload;
    const struct function_values *exiting;
    struct shortcuts shortcuts;
    const struct probes *probes;
    struct trace_writer *trace;
    struct field_writer writer;
};

/* Takes `values`. For an event's, `function` is ignored. */
void notes_add_probe(struct value_notes *notes, uint32_t probe, uint32_t function,
                     struct function_values *values);
void notes_deinit(struct value_notes *notes);

/* Takes a record's PART_VALUES, just before the record itself. False if it should have none. */
bool notes_take(struct value_notes *notes, struct tracker *tracker, uint64_t ns, uint32_t tag,
                uint32_t missing, struct cursor payload);
/* As take_plain_calls, for calls with and without values. */
const struct record *notes_take_calls(struct value_notes *notes, struct tracker *tracker,
                                      const struct probes *probes, const struct timebase *timebase,
                                      const struct record *next, const struct record *end,
                                      uint64_t until_ns);

#endif
