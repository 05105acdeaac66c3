/*
 * Records a program while a child process, the *viewer*, shows the excerpts of feed.h. Only the
 * viewer has the output and the keys, so whatever holds it up does not hold the recorder up.
 */
#ifndef FTR_CMD_VIEWER_H
#define FTR_CMD_VIEWER_H

#include "cmd/record/options.h"
#include "utils/trace/read/trace.h"

/* The viewer's end. */
struct viewer {
    int socket; /* readable when viewer_next will not wait */
    pid_t recorder;
    struct excerpt_note note; /* of the latest excerpt */
    struct viewer_outcome *outcome;
};

struct viewing {
    /* Runs in the viewer. False if it has failed, and has said why. */
    bool (*view)(struct viewer *viewer, void *context);
    /* Runs in the recorder, once the viewer has its descriptors. May be null. */
    void (*prepare)(void *context);
    void *context;
    bool reads_keys;
};

/* `options->feed` says how the run is cut. Returns ftr's exit status. */
int record_and_view(struct record_options *options, const struct viewing *viewing);

/* Waits for an excerpt, and gives its descriptor. -1 if the recorder or the output is gone. */
int viewer_next(struct viewer *viewer);
/* Says that the viewer is ready for another. */
void viewer_answer(const struct viewer *viewer);
/* While it is busy with work that is sure to end, an interrupted ftr waits for it. */
void viewer_set_busy(const struct viewer *viewer, bool is_busy);
/* Makes the recorder leave an attached process, or send SIGTERM to a launched one. */
void viewer_quit(const struct viewer *viewer);

#endif
