/*
 * What the process is busy with. Long loops note it, on the main thread, and a progress display may
 * look at any time. There is one for the process, as there is one terminal to show it on.
 */
#ifndef FTR_UTILS_BASE_ACTIVITY_H
#define FTR_UTILS_BASE_ACTIVITY_H

#include <stdint.h>

struct activity {
    const char *name; /* a literal, such as "reading"; null between activities */
    unsigned round;   /* how many of this name there have been in a row, with this one */
    uint64_t done;
    uint64_t total; /* 0 if it is not known; `done` is then in bytes */
};

void activity_begin(const char *name, uint64_t total);
void activity_reach(uint64_t done);
void activity_end(void);
struct activity activity_now(void);

#endif
