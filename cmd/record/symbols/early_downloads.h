/* Fetches debug files before the program is started or touched, when waiting costs it nothing. */
#ifndef FTR_CMD_RECORD_SYMBOLS_EARLY_DOWNLOADS_H
#define FTR_CMD_RECORD_SYMBOLS_EARLY_DOWNLOADS_H

#include <stdbool.h>
#include <sys/types.h>

/* For all the code of a running process, or if `pid` is 0 for the program's own file. */
void download_early(pid_t pid, bool takes_children, const char *program);
/* Ends all downloads, and warns of those that were missed. */
void finish_downloads(void);

#endif
