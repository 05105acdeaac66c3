/*
 * Works out what the hooks cost, from the records that the runtime makes of calls to an empty
 * function. Its entry to its exit is the cost inside a call; its exit to the next entry, outside.
 * A function that only calls that one shows what a return costs more when it is not predicted.
 */
#ifndef FTR_CMD_RECORD_STREAMS_CALIBRATION_H
#define FTR_CMD_RECORD_STREAMS_CALIBRATION_H

#include "cmd/record/host/timebase.h"
#include "cmd/record/symbols/python.h"
#include "utils/trace/write/writer.h"

struct calibration {
    /* The steps in ns, by the kind of the record that ends them. */
    ARRAY(uint64_t) steps[RECORD_EXIT_PAIRED + 1];
    uint32_t last_kind;
    uint64_t last_ns;
    struct hook_cost costs[FUNCTION_KINDS]; /* as they were written */
};

void calibration_add(struct calibration *calibration, uint32_t kind, uint64_t ns);
/* `untraced_ns` is what CALIBRATION_CALLS took without hooks. Frees the steps. */
void calibration_write(struct calibration *calibration, struct trace_writer *writer,
                       uint64_t untraced_ns);
/* The runtime has timed those calls itself. */
void calibration_write_python(struct calibration *calibration, struct trace_writer *writer,
                              const struct timebase *timebase, const struct python_cost *cost);
void calibration_deinit(struct calibration *calibration);

#endif
