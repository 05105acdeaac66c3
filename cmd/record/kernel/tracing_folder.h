/* The way to tracefs. Where it is not mounted, the recorder gets a mount that no one else sees. */
#ifndef FTR_CMD_RECORD_KERNEL_TRACING_FOLDER_H
#define FTR_CMD_RECORD_KERNEL_TRACING_FOLDER_H

#include <sys/types.h>

#include "utils/base/text.h"

/* All zero is a closed one. */
struct tracing_folder {
    char *path;
    int mount; /* its descriptor, or -1 */
    struct tracefs_instance *top;
    struct tep_handle *formats;
};

/* Does nothing if it is open already. */
bool tracing_folder_open(struct tracing_folder *folder, struct error *error);
void tracing_folder_close(struct tracing_folder *folder);

/* Adds the tracepoints that match a glob such as "irq:softirq_*", in order. */
void tracing_folder_list(const struct tracing_folder *folder, const char *pattern, texts_t *names);
/* Of "subsystem:name"; null if there is none. It lasts as long as the folder. */
struct tep_event *tracing_folder_format(const struct tracing_folder *folder, const char *name);

#endif
