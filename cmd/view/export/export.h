/* What every export is given. Each has a file of its own, and a row in cmd/export.c. */
#ifndef FTR_CMD_VIEW_EXPORT_EXPORT_H
#define FTR_CMD_VIEW_EXPORT_EXPORT_H

#include <stdio.h>

#include "utils/analysis/heap/heap_rows.h"
#include "utils/analysis/profile/paths.h"
#include "utils/base/text.h"
#include "utils/catalog/catalog.h"
#include "utils/trace/read/reader.h"

struct line_times;

struct export_job {
    const struct trace *trace;
    const struct catalog *catalog; /* named */
    const uint32_t *indexes;
    const char *command; /* as it was typed, so that a page can say how it was filtered */
    double least_percent;
    enum name_style names;
    bool has_inlined_frames;  /* by --inline */
    struct line_times *lines; /* for the page of a profile that has them; else null */
    bool wants_source;
    struct heap_profile *heap; /* named; null unless the export has allocations */
    enum heap_measure weight;
    bool is_of_heap;         /* it has nothing else, and `catalog` is the heap's */
    struct filters *filters; /* for the paths of allocations and locks */
    FILE *file;
    texts_t remarks;         /* for the user, about what the format could not hold */
    const texts_t *warnings; /* about the trace, as far as is known before its calls are read */
};

void export_perfetto(struct export_job *job);
void export_chrome(struct export_job *job);
void export_pprof(struct export_job *job);
void export_callgrind(struct export_job *job);
void export_folded(struct export_job *job);
void export_svg(struct export_job *job);
void export_dot(struct export_job *job);
void export_csv(struct export_job *job);
void export_html(struct export_job *job);

static inline const struct function *job_function(const struct export_job *job, uint32_t index)
{
    return job->catalog->functions.items[index];
}

/* By function: the calls that were only counted. The caller frees it. */
uint64_t *counted_calls(const struct export_job *job);

/* The first run's command, printable, or else the trace's name. The caller frees it. */
char *trace_title(const struct trace *trace);

/* "ftr export ...", from a command's arguments before they are parsed. The caller frees it. */
char *typed_command(char *const *argv);

/* The word that exports use for a kind of function. */
const char *kind_term(enum function_kind kind);

/* Writes `text`, with `replacements[i]` for each `special[i]`. */
void put_replacing(FILE *file, const char *text, const char *special,
                   const char *const *replacements);
/* A printable copy, cut to about `most` bytes with an ellipsis. */
char *clipped_text(const char *text, size_t most);

#endif
