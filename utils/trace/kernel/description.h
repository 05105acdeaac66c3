/* A kernel event in words, as marks and `dump` give it. */
#ifndef FTR_UTILS_TRACE_KERNEL_DESCRIPTION_H
#define FTR_UTILS_TRACE_KERNEL_DESCRIPTION_H

#include "utils/trace/kernel/event.h"

/* The marks that are not named after a tracepoint start with this. */
#define KERNEL_MARK_PREFIX "linux:"

/* "sleep", "syscall-enter". The caller frees it. */
char *kernel_event_kind_text(const struct kernel_event *event);
/* Adds the event's fields to a note. */
void kernel_event_describe(const struct kernel_event *event, bytes_t *note);
/* Its name, or else its module and address. The caller frees it. */
char *kernel_symbol_text(const struct kernel_symbol *symbol);

void put_text_field(bytes_t *note, const char *name, const char *text);
void put_number_field(bytes_t *note, const char *name, int64_t number);

#endif
