/* What `top` does in the viewer: it takes the intervals, and prints them or keeps the screen. */
#ifndef FTR_CMD_WATCH_H
#define FTR_CMD_WATCH_H

#include "cmd/options/reading.h"
#include "cmd/view/metrics/column_choice.h"
#include "cmd/view/top/held_output.h"
#include "cmd/viewer.h"

struct watch_options {
    struct view_options view;
    struct table_request request;
    const char *name; /* of what is being watched */
    const char *path; /* to save to; null if none was given */
    uint64_t kept_ns;
    uint64_t intervals;       /* to print; 0 for no end */
    struct held_output *held; /* null off the screen */
};

/* The context of both is a struct watch_options. */
bool watch_in_tables(struct viewer *viewer, void *context);
bool watch_on_screen(struct viewer *viewer, void *context);

#endif
