/* The part of an explanation that crosses threads. */
#ifndef FTR_CMD_VIEW_EXPLAIN_WAITING_H
#define FTR_CMD_VIEW_EXPLAIN_WAITING_H

#include "cmd/view/explain/explanation.h"

/* "waiting for table_lock, held by thread janitor in compact. Meanwhile ...", without a full stop.
 */
void put_wait_chain(FILE *out, struct wait_chain *chain);
void add_wait_chain(json_t *document, struct wait_chain *chain);
/* A sentence, if the cause looks like a wait for another thread, which the trace cannot follow. */
void put_lock_advice(FILE *out, const struct explanation *explanation);

#endif
