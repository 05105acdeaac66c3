/*
 * --auto-mute: finds the functions that are both frequent and short, and has their hooks taken out.
 *
 * A server's request handler is such a function too, and its rare slow call is what the user is
 * after. So only a leaf under another short function is muted at once. The others are spared while
 * their calls fit a budget, and past that those that cost most for the time they cover go first.
 */
#ifndef FTR_CMD_RECORD_CONTROL_MUTING_H
#define FTR_CMD_RECORD_CONTROL_MUTING_H

#include "cmd/record/control/plans.h"
#include "utils/base/units.h"
#include "utils/filter/muted.h"
#include "utils/trace/call_stack.h"

struct muting_options {
    uint64_t calls; /* 0 without --auto-mute */
    uint64_t mean_ns;
    uint64_t least_ns; /* a shorter function is no handler, and as a leaf it is muted at once */
    struct muted_set from;
    bool counts;        /* the calls of muted functions */
    bool spares_python; /* as a sample does not show which Python function it is in */
};

static inline void muting_use_defaults(struct muting_options *options)
{
    options->calls = 2000;
    options->mean_ns = 5 * NS_PER_US;
}

struct watched_function {
    /* Since it was last judged. */
    uint64_t count;
    uint64_t total_ns;
    uint64_t calls_with_callees;

    bool is_short;
    bool has_callees;
    bool is_outermost; /* its caller is not short */
    uint64_t mean_ns;
    uint64_t spared_calls; /* seen or not */
    uint64_t calls_in_period;
};

struct muting {
    const struct muting_options *options;
    struct rule_table *rules;
    struct plans *plans;
    struct trace_writer *writer;
    struct pool *pool;
    uint32_t most_full; /* the pool's, while functions are being muted; 0 for no limit */

    ARRAY(struct watched_function) functions;
    ARRAY(uint32_t) spared;
    /* In calls of spared functions. A period ends when the debt is paid, or is too high. */
    uint64_t spent;
    uint64_t earned;
    uint64_t burst; /* the highest debt */
    uint64_t count; /* of muted functions */
    bool has_news;  /* for the plans */
    uint64_t events_since_muting;
    /* Set by a caller that shows only a sample: how many more calls each one stands for. */
    uint32_t unseen_per_call;
};

void muting_init(struct muting *muting, const struct muting_options *options,
                 struct rule_table *rules, struct plans *plans, struct trace_writer *writer);
void muting_deinit(struct muting *muting);

/*
 * A program that runs far ahead of the recorder pays for hooks that are about to be muted, and the
 * recorder for their records. So while functions are being muted, only this many chunks may wait.
 */
void muting_limit_lead(struct muting *muting, struct pool *pool, uint32_t most_full);

static inline bool muting_is_automatic(const struct muting *muting)
{
    return muting->options->calls;
}

/* Mutes a new function if --mute-from has it. */
void muting_add_function(struct muting *muting, const struct function_entry *function,
                         const struct module_entry *module);
/* Call it when a muted function has got a new rule. It stays muted, unless that needs its calls. */
void muting_keep(struct muting *muting, uint32_t function);
/* Takes note of a call that has just left the stack. */
void muting_watch(struct muting *muting, const struct call_stack *stack,
                  const struct open_call *call, enum call_end end, uint64_t total_ns);
/* After a thread's events that took this long: keeps the budget, and tells the runtime. */
void muting_settle(struct muting *muting, uint64_t events, uint64_t elapsed_ns);

#endif
