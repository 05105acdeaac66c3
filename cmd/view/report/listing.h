/* The source of each function of a profile, with the time of its lines. */
#ifndef FTR_CMD_VIEW_REPORT_LISTING_H
#define FTR_CMD_VIEW_REPORT_LISTING_H

#include "utils/analysis/profile/profile.h"

struct timed_line {
    const struct function *place; /* a FRAME_LINE */
    uint64_t total_ns;
    uint64_t self_ns;
};

/* The lines that a function, with its clones and inlined copies, has in one file. */
struct listing {
    const struct function *place; /* of the first */
    ARRAY(struct timed_line) lines;
    uint64_t function_line; /* where the function starts in that file, or 0 */
    bool has_definition;    /* of some function of that name */
};

struct listings {
    ARRAY(struct listing) all; /* by symbol */
    uint64_t date_ns;          /* of the recording */
    struct rb_tree files;      /* where the lines start, as far as they have been read */
};

/* Of a trace that was read with its lines. */
struct listings find_listings(const struct catalog *catalog, const struct profile *profile,
                              const struct trace *trace);
void listings_deinit(struct listings *listings);

typedef ARRAY(uint32_t) listing_numbers_t;

/* Adds the function's places in `all`, its own file's first. It may be of another catalog. */
void add_listings_of(const struct listings *listings, const struct function *function,
                     listing_numbers_t *numbers);
/* Why that may have found none, as a clause. */
const char *why_no_listing(const struct function *function);

struct source_line {
    uint64_t line;
    uint64_t total_ns;
    uint64_t self_ns;
    char *text; /* as in the file, without the line's end; empty if there is none */
};

struct source_text {
    ARRAY(struct source_line) lines;
    char *warning; /* if the file cannot be read, or is newer than the recording */
};

/* The timed lines, with those around them. */
struct source_text read_listing(struct listings *listings, const struct listing *listing);
void source_text_deinit(struct source_text *source);
/* The caller frees it. */
char *without_tabs(const char *text);

#endif
