/*
 * Arguments and return values, in the recorder. When a function is first called, it makes the
 * program that the runtime will run there; it then turns each payload into a note.
 */
#ifndef FTR_CMD_RECORD_VALUES_VALUES_H
#define FTR_CMD_RECORD_VALUES_VALUES_H

#include "cmd/record/values/notes.h"
#include "cmd/record/values/requests.h"

struct values;

/*
 * Whether a child may read its own memory the way that the runtime does. A seccomp filter on the
 * recorder, as in a container or a service, binds the program too.
 */
bool own_memory_can_be_read(void);

/* Null if nothing is asked for. */
struct values *values_create(struct value_requests *requests, struct probes *probes,
                             const struct binaries *binaries, struct trace_writer *writer);
void values_destroy(struct values *values);

/* Appends the probe's capture program, and gives the room that its payload needs; or 0. */
size_t values_plan(struct values *values, uint32_t probe, bytes_t *program);
/* Null if `values` is. */
struct value_notes *values_notes(struct values *values);
/* Tells the user, and the trace, what could not be recorded. */
void values_summarise(const struct values *values, bool is_sandboxed);

#endif
