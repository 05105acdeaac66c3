/*
 * What the user's filters and triggers say of each function. The same rules serve the recorder and
 * the readers. filter.h applies them to calls.
 */
#ifndef FTR_UTILS_FILTER_RULES_H
#define FTR_UTILS_FILTER_RULES_H

#include "utils/filter/condition.h"
#include "utils/symbol/pattern.h"
#include "utils/trace/entry.h"

enum effect {
    EFFECT_FILTER = 1 << 0,  /* -F */
    EFFECT_NOTRACE = 1 << 1, /* -N */
    EFFECT_HIDE = 1 << 2,    /* -H, and what -Z, -L, --hide-std and the kinds leave out */
    EFFECT_CALLER = 1 << 3,  /* -C */
    EFFECT_DEPTH = 1 << 4,
    EFFECT_TIME = 1 << 5,
    EFFECT_TRACE = 1 << 6,
    EFFECT_BACKTRACE = 1 << 7,
    EFFECT_COLOR = 1 << 8,
    EFFECT_EVERY = 1 << 9,
    EFFECT_TRACE_ON = 1 << 10,
    EFFECT_TRACE_OFF = 1 << 11,
    EFFECT_FINISH = 1 << 12,
    EFFECT_SNAPSHOT = 1 << 13,
    EFFECT_SNAPSHOT_OVER = 1 << 14,
    EFFECT_MUTED = 1 << 15, /* by an earlier trace */
    /* It says how its caller spent time, so it stays with whichever caller is kept. */
    EFFECT_CARRIED = 1 << 16,

    SWITCHING_EFFECTS = EFFECT_TRACE_ON | EFFECT_TRACE_OFF | EFFECT_FINISH,
    WANTED_EFFECTS = EFFECT_CALLER | EFFECT_TRACE, /* they keep a call that may be short */
    SNAPSHOT_EFFECTS = EFFECT_SNAPSHOT | EFFECT_SNAPSHOT_OVER,
    UNFILTERING_EFFECTS = EFFECT_COLOR | SWITCHING_EFFECTS | SNAPSHOT_EFFECTS,
};

struct catalog;
struct trace;
struct trigger;

struct function_rule {
    uint32_t effects;
    uint32_t depth;
    uint32_t every;
    uint64_t least_ns;
    uint64_t over_ns;
    enum mark_color color;
    enum function_kind kind;
    char *name;                          /* if any rule wants backtraces or snapshots */
    ARRAY(struct trigger *) conditional; /* those that depend on its values */
    bool needs_result;                   /* one of those does */
};

/* One -F, -N, -H, -C, -T or --snapshot-over. */
struct trigger {
    const char *option;
    char *typed; /* the option's whole value */
    char *pattern_text;
    struct pattern pattern;
    struct function_rule rule;
    struct condition condition;
    bool has_matched_muted;
    char
        *beyond_glob; /* a name that it has matched, and would not as the glob that it looks like */
};

/* One -L, --tid or --thread. */
struct selector {
    char *text;
    uint64_t number;
    bool has_matched;
    char *nearest; /* of the names that it has not matched; may be null */
};

typedef ARRAY(struct selector) selectors_t;

/* All zero keeps everything. Using it marks what has matched. */
struct filters {
    enum match_style match;
    ARRAY(struct trigger) triggers;
    uint32_t depth; /* 0 for any */
    uint64_t least_ns;
    uint64_t least_size;
    selectors_t locations;
    selectors_t tids;
    selectors_t thread_names;
    bool starts_off;
    bool no_library_calls;
    bool hides_std;
    bool paths_enter_libraries; /* the system's libraries count as the program */
    bool keeps_thread_time;     /* what a hidden call has no caller for goes to its thread's row */
    bool kernel_only;
    bool kernel_full;
    bool carries_nothing; /* for a replay, which adds nothing up */

    /* What they have met that makes their result inexact. */
    bool has_met_muting;
    bool has_met_series;
    /* When reading. */
    bool has_filtered_calls;
    bool has_kept_calls;
};

/* The rule of each function of a trace, in the order of their ids. */
struct rule_table {
    struct filters *filters;
    uint32_t effects;  /* of all the triggers */
    bool is_of_series; /* a call that is open at either end goes on in another file */
    ARRAY(struct function_rule) functions;
};

/* Call it when all the options are known. */
bool filters_compile(struct filters *filters, struct error *error);
/* Makes a label that the trace shows, such as `area()`, select only its own function. */
void filters_resolve_labels(struct filters *filters, const struct trace *trace);
/* The same, among a catalog's functions, which may get other names by it. */
void filters_resolve_labels_in(struct filters *filters, struct catalog *catalog);
void filters_deinit(struct filters *filters);
uint32_t filters_effects(const struct filters *filters);
/* Whether they can take out calls, or add notes. */
bool filters_change_calls(const struct filters *filters);
/* Whether the traced program has a part in them. */
bool filters_need_runtime(const struct filters *filters);
bool filters_keep_thread(struct filters *filters, const struct thread_entry *thread);
/* Says what has matched nothing. Returns whether that leaves no call to keep. */
bool filters_complain(const struct filters *filters, texts_t *complaints);

void rule_table_init(struct rule_table *table, struct filters *filters);
void rule_table_deinit(struct rule_table *table);
struct function_rule *rule_table_add(struct rule_table *table,
                                     const struct function_entry *function,
                                     const struct module_entry *module, bool is_muted);

static inline void rule_table_mute(struct rule_table *table, uint32_t function)
{
    table->functions.items[function].effects = EFFECT_MUTED;
    table->filters->has_met_muting = true;
}

/* Its calls are left out and have no effect, so its hooks can be taken out. */
static inline bool rule_needs_no_calls(const struct function_rule *rule)
{
    uint32_t effects = rule->effects & ~EFFECT_COLOR;

    return effects && !(effects & ~(EFFECT_HIDE | EFFECT_MUTED)) && !rule->conditional.count;
}

#endif
