/*
 * Makes the changes that a helper has left to the recorder (libmcount/abi/attach.h), while every
 * thread is stopped. Each write leaves a program that runs, so it may be the last.
 */
#ifndef FTR_CMD_RECORD_INJECT_RUNNING_CHANGES_H
#define FTR_CMD_RECORD_INJECT_RUNNING_CHANGES_H

#include "cmd/record/inject/stacks.h"
#include "cmd/record/patch/patcher.h"
#include "libmcount/abi/attach.h"

struct code_write {
    uint64_t order; /* twice the address, plus 1 unless it undoes an edit */
    struct code_edit edit;
};

struct running_changes {
    ARRAY(struct running_change) all;
    ARRAY(struct code_write) writes; /* in order */
    size_t made;
    size_t refused; /* edits that did not find the file's bytes, or failed */
};

/* Before the pause. It leaves out the edits that the runtime has undone by itself. */
void running_changes_read(struct running_changes *changes, const struct remote *remote,
                          const struct injection *injection);
void running_changes_free(struct running_changes *changes);
/* Has the kernel copy the pages now. No thread of the runtime's may be changing them. */
void running_changes_prepare_pages(const struct running_changes *changes,
                                   const struct remote *remote);

/* Takes threads out of the instructions that patches replace. False if one cannot move yet. */
bool running_changes_move_threads(const struct running_changes *changes, const struct pause *pause,
                                  const struct patcher *patcher, const resume_points_t *points);
/* Goes on with the edits for a part of a pause. False if some are left for another. */
bool running_changes_edit_some(struct running_changes *changes, const struct remote *remote);
/* Then this makes all hooks and wrappers work at once. */
bool running_changes_switch_on(const struct running_changes *changes, const struct remote *remote,
                               const struct injection *injection);

#endif
