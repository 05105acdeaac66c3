/* The values that were asked for and cannot be had. Each cause is told once, at the end. */
#ifndef FTR_CMD_RECORD_VALUES_SHORTFALL_H
#define FTR_CMD_RECORD_VALUES_SHORTFALL_H

#include "cmd/record/values/requests.h"
#include "utils/trace/write/writer.h"

enum shortfall_cause {
    SHORT_OF_HOOK,
    SHORT_OF_SIGNATURE,
    SHORT_OF_PARAMETER,
    SHORT_OF_DEBUG_FILE,
    SHORTFALL_CAUSES
};

/* All zero is none. */
struct shortfall {
    struct {
        uint64_t count;
        char *example;
    } causes[SHORTFALL_CAUSES];
};

void shortfall_add(struct shortfall *shortfall, enum shortfall_cause cause, const char *function);
/* A function without a signature. The binary may be null. */
void shortfall_add_undescribed(struct shortfall *shortfall, const char *function,
                               struct binary *binary, uint64_t address);
void shortfall_add_missing(struct shortfall *shortfall, const char *function,
                           const struct value_spec *spec);
void shortfall_report(const struct shortfall *shortfall, struct value_requests *requests,
                      bool is_sandboxed, struct trace_writer *writer);
void shortfall_deinit(struct shortfall *shortfall);

#endif
