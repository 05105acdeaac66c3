/* Starts a helper in a pause, with one order of libmcount/abi/attach.h, and waits for its end. */
#ifndef FTR_CMD_RECORD_INJECT_ORDER_H
#define FTR_CMD_RECORD_INJECT_ORDER_H

#include "cmd/record/inject/injector.h"
#include "cmd/record/inject/tracee.h"

/* ORDER_START first loads a copy if there is none, and ORDER_FREE first clears the copy. */
bool order_run(struct injector *injector, struct tracee *tracee, enum helper_order kind,
               struct error *error);
/* The id of another recorder that is using the tracee's runtime, or 0. */
pid_t find_other_recorder(const struct injector *injector, const struct tracee *tracee);

#endif
