/* The modules of a process that has no runtime yet, as far as /proc shows them. */
#ifndef FTR_CMD_RECORD_SYMBOLS_LOADED_MODULES_H
#define FTR_CMD_RECORD_SYMBOLS_LOADED_MODULES_H

#include "cmd/record/symbols/binaries.h"

typedef ARRAY(struct numbered_binary *) binary_list_t;

/* Numbers those whose files can be read, as the runtime will have them: the program is first. */
void identify_loaded_modules(struct binaries *binaries, pid_t pid, binary_list_t *modules);
/* The same for the one that starts at an address; or null. */
struct numbered_binary *identify_loaded_module(struct binaries *binaries, pid_t pid,
                                               uint64_t start);
bool has_instrumented_module(pid_t pid);

#endif
