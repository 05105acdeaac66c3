/*
 * The entries that each later file of a series starts with. A thread's id is given out again once
 * the file in which it ended is closed, so they do not grow with the threads that there have been.
 */
#ifndef FTR_UTILS_TRACE_WRITE_PREAMBLE_H
#define FTR_UTILS_TRACE_WRITE_PREAMBLE_H

#include "utils/trace/entry.h"

/* All zero is an empty one. */
struct preamble {
    bytes_t entries;        /* but those of threads */
    ARRAY(bytes_t) threads; /* the latest entry with each id, as a run has no gaps in its ids */
    ARRAY(uint32_t) ended_threads; /* in this file */
    ARRAY(uint32_t) spare_threads; /* in earlier ones */
};

/* The others are true of one file only. */
static inline bool entry_outlasts_file(enum entry_type type)
{
    return type != ENTRY_RUN_START && type != ENTRY_RUN_END && type != ENTRY_LOSS &&
           type != ENTRY_COUNT;
}

/* Keeps an entry, if it is one of those. */
void preamble_add(struct preamble *preamble, enum entry_type type, const void *entry);
void preamble_end_thread(struct preamble *preamble, uint32_t id);
/* False if there is no id to spare. */
bool preamble_reuse_thread(struct preamble *preamble, uint64_t *id);
/* Gives the entries, for the caller to free. */
bytes_t preamble_start_file(struct preamble *preamble);
void preamble_deinit(struct preamble *preamble);

#endif
