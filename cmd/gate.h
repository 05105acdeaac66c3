/* `diff --fail-over`: passes or fails a change, or refuses to say. It never passes for want of
 * data. */
#ifndef FTR_CMD_GATE_H
#define FTR_CMD_GATE_H

#include "utils/analysis/verdict.h"
#include "utils/base/text.h"

enum { EXIT_LIMIT_PASSED = 1 };

struct limit {
    bool is_set;
    double percent;
};

struct gate {
    struct limit time;
    struct limit calls;
    texts_t functions; /* as typed; none for the whole program */
};

/* "10%", "time:10%" or "calls:10%". */
bool gate_parse_limit(struct gate *gate, const char *text, struct error *error);

static inline bool gate_is_set(const struct gate *gate)
{
    return gate->time.is_set || gate->calls.is_set;
}

/* Says what it finds, and returns the exit status. The judgement's pairs must be named. */
int gate_check(const struct gate *gate, const struct judgement *judgement, bool complete,
               bool quiet);

#endif
