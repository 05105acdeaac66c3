/*
 * The values of the program's own events: the arguments of an SDT probe, and a variable that -W
 * watches. Each has a probe whose capture is that of a function's entry.
 */
#ifndef FTR_CMD_RECORD_VALUES_EVENTS_H
#define FTR_CMD_RECORD_VALUES_EVENTS_H

#include "cmd/record/values/values.h"

void events_answer_watch(struct values *values, struct watch_request *request);
/* Null unless the probe is an event's. The caller owns it. */
struct function_values *event_values_at(struct values *values, uint32_t probe);
void events_report_unwatched(const struct values *values);

#endif
