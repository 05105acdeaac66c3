/*
 * Arguments and return values, in the recorder. When a function is first called, it makes the
 * program that the runtime will run there; it then turns each payload into a note.
 */
#ifndef FTR_CMD_RECORD_VALUES_VALUES_H
#define FTR_CMD_RECORD_VALUES_VALUES_H

#include "cmd/record/values/callers.h"
#include "cmd/record/values/missing_values.h"
#include "cmd/record/values/notes.h"

struct values {
    struct value_requests *requests;
    struct probes *probes;
    const struct binaries *binaries;
    struct trace_writer *writer;

    ARRAY(struct call_index) calls; /* by binary */
    struct map function_names;      /* by binary and address */
    struct map watched;             /* the variables, by binary and offset */
    size_t watched_count;           /* with those past the limit */
    texts_t parameter_names;
    struct missing_values missing;
    struct value_notes notes;
};

/*
 * Whether a child may read its own memory the way that the runtime does. A seccomp filter on the
 * recorder, as in a container or a service, binds the program too.
 */
bool own_memory_can_be_read(void);

void values_init(struct values *values, struct value_requests *requests, struct probes *probes,
                 const struct binaries *binaries, struct trace_writer *writer);
void values_deinit(struct values *values);

/* One with no values yet. */
struct value_capture value_capture_for(const struct value_requests *requests);
/* For the probe of an SDT probe or a watched variable, as the next; else 0. */
size_t values_plan_event(struct values *values, uint32_t probe, bytes_t *program);
/* Appends the probe's capture program, and gives the room that its payload needs; or 0. */
size_t values_plan(struct values *values, uint32_t probe, bytes_t *program);
/* Tells the user, and the trace, what could not be recorded. */
void values_summarise(const struct values *values, const struct pool *pool);

#endif
