/* A place in the code, of a call site or of a sample, with what the trace knows of its source. */
#ifndef FTR_UTILS_CATALOG_PLACES_H
#define FTR_UTILS_CATALOG_PLACES_H

#include "utils/catalog/catalog.h"

/* The first is in the function that has the code, and each further one is inlined there. */
struct source_lines {
    const struct site_entry *items;
    size_t count;
};

/* It borrows from the trace. The members are those of a call site's entry. */
struct place {
    const char *module; /* null if the place is not known */
    const char *symbol;
    uint64_t start;
    uint64_t offset;
    bool is_tail;
    struct source_lines lines;
};

/*
 * In the entry of a FRAME_SITE, `address` is the id of a sample's site or, if `line` is this, of a
 * call site. Its `size` is the run's id of the function that it is in.
 */
enum { OF_CALL_SITE = 1 };
struct source_lines lines_of_frame(const struct run *run, const struct function_entry *frame);

struct place place_of_call(const struct run *run, const struct call_site_entry *site);
/* For a function of the trace that is a FRAME_SITE. */
struct place place_of_sample(const struct trace *trace, const struct run *run, uint32_t function);

/* For --hide-std: takes the inlined functions of the standard libraries out of all lines. */
void hide_standard_lines(struct trace *trace);

/* Whether the place is in that function, or in an inlined copy that counts as it; if so, gives the
 * lines from that function inwards. */
bool place_is_in(const struct place *place, const struct function *function,
                 struct source_lines *lines);
/* The index of the row for one of its lines, which is added if need be. Any line does if it has
 * none. */
uint32_t place_row(struct catalog *catalog, const struct place *place, size_t line);

#endif
