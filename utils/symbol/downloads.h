/*
 * Debug files from the servers in DEBUGINFOD_URLS, through libdebuginfod and its cache. Each is
 * fetched by a thread of its own, so that whoever needs it can stop waiting. A download that is
 * given up on goes on until the end, and is then in the cache for the next run.
 *
 * There is one set of downloads for the process, as there is one limit on how long it may wait.
 */
#ifndef FTR_UTILS_SYMBOL_DOWNLOADS_H
#define FTR_UTILS_SYMBOL_DOWNLOADS_H

#include <stdbool.h>
#include <stdint.h>

/* Until this is called, nothing is fetched. False if no server is named. */
bool downloads_begin(void);
/* From now on a program may be held up, so all waits together take at most about this long. */
void downloads_limit_waiting(uint64_t ns);
/* Cancels what is left. Returns a warning for the caller to free, or null if nothing was missed. */
char *downloads_end(void);

/* Does not wait. `owner` is the path of the binary that needs the file. */
void download_start(const char *build_id, const char *owner);
/* The path in the cache, for the caller to free; or null. */
char *download_wait(const char *build_id, const char *owner);

#endif
