/* A seccomp filter on the recorder, as in a container or a service, binds the program too. */
#ifndef FTR_CMD_RECORD_VALUES_SANDBOX_H
#define FTR_CMD_RECORD_VALUES_SANDBOX_H

#include <stdbool.h>

/* Whether a child may read its own memory the way that the runtime does. */
bool own_memory_can_be_read(void);

#endif
