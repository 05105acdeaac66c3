/* Nests one thread's records into calls, by their depths, and writes them. */
#ifndef FTR_UTILS_IMPORT_UFTRACE_THREAD_H
#define FTR_UTILS_IMPORT_UFTRACE_THREAD_H

#include "utils/import/uftrace/records.h"

/* What cannot be read becomes a warning and a loss. */
void uftrace_convert_thread(struct uftrace_recording *recording, uint32_t tid, const char *name);

#endif
