/*
 * Makes functions of the inlined functions and the lines that a sample's sites have. A line is a
 * frame inside its function, and around what is called or inlined there. So it gets a self time and
 * a total as any function does.
 */
#ifndef FTR_UTILS_SAMPLING_SOURCE_FRAMES_H
#define FTR_UTILS_SAMPLING_SOURCE_FRAMES_H

#include "utils/trace/read/trace.h"

struct run_samples;

typedef ARRAY(uint32_t) frame_list_t;
typedef ARRAY(enum frame_kind) frame_kinds_t;

struct source_frames {
    enum frame_kind finest;
    frame_kinds_t kinds; /* by function, up to the last that is no call */
    struct map by_site;  /* frame_list_t */
    struct rb_tree functions;
};

/* Adds to the frames of the current sample, of which the last is the function that has the site. */
void add_source_frames(struct run_samples *samples, uint32_t site, const char *module);
void source_frames_deinit(struct source_frames *source);

#endif
