/*
 * Holds back a thread's calls before they are encoded. A trace may start in the middle of a stack,
 * and a caller shows only when it is returned to; by then it must enclose all that came before.
 */
#ifndef FTR_UTILS_IMPORT_PT_SPOOL_H
#define FTR_UTILS_IMPORT_PT_SPOOL_H

#include "utils/import/pt/code.h"

/* Of open calls, and again of callers that turn up, with room left for time off the CPU. */
enum { MAX_FRAMES = MAX_DEPTH / 2 - 1 };

enum spooled_type { SPOOLED_ENTRY, SPOOLED_INHERIT, SPOOLED_END, SPOOLED_OFF_CPU, SPOOLED_GAP };

struct spooled {
    uint64_t time_ns;
    union {
        struct code_function *function;
        uint64_t end_ns; /* of time off the CPU */
    };
    enum spooled_type type;
    uint32_t detail; /* enum call_end, or the function_kind of time off the CPU */
};

struct spool {
    struct call_encoder encoder;
    struct import_job *import;
    size_t *held; /* by all spools together */
    ARRAY(struct spooled) events;
    ARRAY(struct code_function *) callers; /* innermost first */
    bool is_in_user_call;
};

void spool_init(struct spool *spool, struct import_job *import, uint32_t thread, size_t *held);
void spool_deinit(struct spool *spool);

static inline void spool_add(struct spool *spool, struct spooled event)
{
    array_add(&spool->events, event);
    ++*spool->held;
}

/* No call is open, and this one turns out to have been. It encloses all since the last flush. */
void spool_add_caller(struct spool *spool, uint64_t time_ns, struct code_function *function);
void spool_flush(struct spool *spool);

#endif
