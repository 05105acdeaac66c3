/*
 * Makes functions of the inlined functions and the lines that sites have. A line is a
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
    bool shows_sites;
    frame_kinds_t kinds;     /* by function, up to the last that is no call */
    struct map by_site;      /* frame_list_t */
    struct map by_call_site; /* by function and number */
    struct rb_tree functions;
};

/* Adds to the frames of the current sample, of which the last is the function that has the site. */
void add_source_frames(struct run_samples *samples, uint32_t site, const char *module);
/* Makes the frames of the run's call sites. Call it after the last sample. */
void add_call_sites(struct run_samples *samples);

struct call_frames {
    frame_list_t frames; /* its line and inlined functions; first, as it is freed like a sample's */
    uint32_t caller;
};
/* Null unless the site is in a function that has had a hook. */
const struct call_frames *frames_of_call_site(const struct run_samples *samples, uint32_t function,
                                              uint16_t site);
/*
 * `frames` is what samples have found between the timed `caller` and a call from that site. Ends
 * them with the site's function. False if they lack it, and so are of another site's call.
 */
bool end_at_call_site(const struct run_samples *samples, uint32_t caller,
                      const struct call_frames *site, frame_list_t *frames);
void source_frames_deinit(struct source_frames *source);

#endif
