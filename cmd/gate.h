/* `diff --fail-over`: passes or fails a change, or refuses to say. It never passes for want of
 * data. */
#ifndef FTR_CMD_GATE_H
#define FTR_CMD_GATE_H

#include "cmd/base/message.h"
#include "utils/analysis/diff/group_verdicts.h"
#include "utils/analysis/heap/heap_profile.h"
#include "utils/base/text.h"

enum { EXIT_LIMIT_PASSED = 1 };

struct limit {
    bool is_set;
    double percent;
};

/* A limit applied to the program or to one function. */
typedef ARRAY(struct headline) checks_t;

struct gate {
    struct limit time;
    struct limit cpu;
    struct limit calls;
    struct limit heap[HEAP_WEIGHTS]; /* see heap_diff.h */
    texts_t functions;               /* as typed; none for the whole program */
};

struct gate_result {
    enum outcome outcome;
    checks_t checks; /* none if the traces cannot be judged at all */
    struct error refusal;
};

/* "10%", "time:10%", "cpu:10%", "calls:10%", or a weight of the heap, as in "bytes:10%". */
bool gate_parse_limit(struct gate *gate, const char *text, struct error *error);

bool gate_has_heap_limit(const struct gate *gate);

/* On the calls. */
static inline bool gate_is_set(const struct gate *gate)
{
    return gate->time.is_set || gate->cpu.is_set || gate->calls.is_set;
}

/*
 * Makes the check that decides the gate the judgement's headline. Its pairs must be named. The
 * caller frees the checks. If there are groups, the limits are on each of those.
 */
struct gate_result gate_decide(const struct gate *gate, struct judgement *judgement,
                               const struct group_verdicts *groups, const struct trace *traces,
                               bool complete);
/* Adds the sentences that say what was found. */
void gate_describe(texts_t *notes, const struct gate_result *result,
                   const struct judgement *judgement, bool quiet);

static inline int status_of_outcome(enum outcome outcome)
{
    return outcome == OUTCOME_FAILED    ? EXIT_LIMIT_PASSED
           : outcome == OUTCOME_UNKNOWN ? EXIT_UNUSABLE
                                        : 0;
}

#endif
