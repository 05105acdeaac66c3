/* The values that were asked for and cannot be had. Each cause is told once, at the end. */
#ifndef FTR_CMD_RECORD_VALUES_MISSING_VALUES_H
#define FTR_CMD_RECORD_VALUES_MISSING_VALUES_H

#include "cmd/record/values/requests.h"
#include "libmcount/abi/capture.h"
#include "utils/trace/write/writer.h"

enum missing_cause {
    MISSING_HOOK,
    MISSING_IN_PYTHON,
    MISSING_SIGNATURE,
    MISSING_PARAMETER,
    MISSING_DEBUG_FILE,
    MISSING_CAUSES
};

struct unmet_spec {
    const char *name; /* the request's own */
    char *example;
    uint64_t count;
};

/* All zero is none. */
struct missing_values {
    struct {
        uint64_t count;
        char *example;
    } causes[MISSING_CAUSES];
    ARRAY(struct unmet_spec) specs;
};

void missing_values_add(struct missing_values *missing, enum missing_cause cause,
                        const char *function);
/* A function without a signature. The binary may be null. */
void missing_values_add_undescribed(struct missing_values *missing, const char *function,
                                    struct binary *binary, uint64_t address);
/* Without a cause, the function has no value at that position. */
void missing_values_add_spec(struct missing_values *missing, const char *function,
                             const struct value_spec *spec, const char *cause);
void missing_values_report(const struct missing_values *missing, struct value_requests *requests,
                           bool is_sandboxed, struct trace_writer *writer);
/* The values are all there, but took long. `path` is the binary of a cause that has one. */
void missing_values_report_slow(const struct value_requests *requests, enum slow_reads cause,
                                const char *path, struct trace_writer *writer);
void missing_values_deinit(struct missing_values *missing);

#endif
