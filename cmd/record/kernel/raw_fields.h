/* The fields of a tracepoint's record, by the format that tracefs gives for it. */
#ifndef FTR_CMD_RECORD_KERNEL_RAW_FIELDS_H
#define FTR_CMD_RECORD_KERNEL_RAW_FIELDS_H

#include <event-parse.h>

#include "cmd/record/kernel/names.h"

/* 0 for a null field, or one that is not inside the record. */
int64_t raw_number(const struct tep_format_field *field, struct cursor record);
/* The caller frees it. */
char *raw_text(const struct tep_format_field *field, struct cursor record);
/* Adds every field to a note. */
void raw_fields_put(bytes_t *note, const struct tep_event *format, struct cursor record,
                    struct kernel_names *names);

#endif
