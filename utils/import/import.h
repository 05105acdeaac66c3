/* What every importer writes to: one run of a trace, and warnings for the user. */
#ifndef FTR_UTILS_IMPORT_IMPORT_H
#define FTR_UTILS_IMPORT_IMPORT_H

#include "utils/base/text.h"
#include "utils/trace/write/encoder.h"

/* The caller sets the first two and frees the warnings. The descriptor is borrowed. */
struct import_job {
    int descriptor;
    bool skips_values; /* for a reader that shows no arguments or results */
    texts_t warnings;
    struct trace_writer writer; /* its counts outlast import_end() */
    bool has_losses;
    uint32_t schedule_functions; /* the id of the second, or 0 */
};

void import_begin(struct import_job *import, const struct run_start *start);
/* Keeps the warnings in the trace too. False if it could not be written. */
bool import_end(struct import_job *import, const struct run_end *end, struct error *error);

/* Says each thing once, and no more than a hundred. */
__attribute__((format(printf, 2, 3))) void import_warn(struct import_job *import,
                                                       const char *format, ...);
/* Makes the trace incomplete. `cause` follows "because", and a trace holds only a few. */
void import_loss(struct import_job *import, uint64_t records, const char *cause);

uint32_t import_schedule_function(struct import_job *import, enum function_kind kind);

#endif
