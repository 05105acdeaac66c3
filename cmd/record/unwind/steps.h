/* Reduces a frame's rule to the step that the runtime unwinds by: see libmcount/abi/wrapped.h. */
#ifndef FTR_CMD_RECORD_UNWIND_STEPS_H
#define FTR_CMD_RECORD_UNWIND_STEPS_H

#include "cmd/record/symbols/binaries.h"
#include "libmcount/abi/wrapped.h"

/* Start with zero, and set the binaries. */
struct step_finder {
    const struct binaries *binaries;

    struct map rules;  /* by binary */
    uint64_t asked_ns; /* when it last was */
};

void step_finder_answer(struct step_finder *finder, struct step_request *request);
void step_finder_deinit(struct step_finder *finder);

#endif
