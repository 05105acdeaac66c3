/* The tracepoints behind each category, and what their records mean. */
#ifndef FTR_CMD_RECORD_KERNEL_TRACEPOINTS_H
#define FTR_CMD_RECORD_KERNEL_TRACEPOINTS_H

#include "cmd/record/kernel/names.h"
#include "cmd/record/kernel/request.h"
#include "cmd/record/kernel/tracing_folder.h"

struct tracepoint {
    char *name;
    const char *asked_as; /* the category, or else the name */
    uint32_t categories;  /* those of the request that want it */
    enum kernel_event_kind kind;
    enum mode mode;
    uint32_t flags;
    int number; /* by which perf knows it */
    struct tep_event *format;
    const struct tep_format_field *context;
    const struct tep_format_field *id;
    const struct tep_format_field *value;
    const struct tep_format_field *subject; /* what names the event */
    const struct tep_format_field *operation;
    struct kernel_symbol *symbol; /* where the tracepoint itself names it */
};
typedef ARRAY(struct tracepoint) tracepoints_t;

/* Opens the folder if any are needed. The error starts with the event that cannot be had. */
bool tracepoints_find(tracepoints_t *found, const struct kernel_request *request,
                      struct tracing_folder *folder, struct error *error);
void tracepoints_free(tracepoints_t *tracepoints);

/* False for a record that was not asked for. `fields` is room for the event's. */
bool tracepoint_decode(struct tracepoint *tracepoint, struct cursor record,
                       struct kernel_names *names, bytes_t *fields, struct kernel_event *event);

#endif
