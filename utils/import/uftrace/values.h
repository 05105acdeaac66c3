/* Turns what follows a record into the fields of a note. */
#ifndef FTR_UTILS_IMPORT_UFTRACE_VALUES_H
#define FTR_UTILS_IMPORT_UFTRACE_VALUES_H

#include "utils/import/uftrace/specs.h"

/* Reads arguments or a result, and their padding. With a null note, it only skips them. */
void uftrace_read_values(struct cursor *records, const value_specs_t *specs, bytes_t *note);
/* With the padding; 0 if there is a text among them. */
size_t uftrace_fixed_size(const value_specs_t *specs);

/* Takes an event's data, and skips its padding. */
struct cursor uftrace_take_event_data(struct cursor *records);
/* False if the event is unknown, or its data is not what it should be. */
bool uftrace_read_event(uint64_t id, struct cursor data, bytes_t *note);

#endif
