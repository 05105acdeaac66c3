/* What the commands' parsers share. A bad value ends the process with a message. */
#ifndef FTR_CMD_OPTIONS_H
#define FTR_CMD_OPTIONS_H

#include <argp.h>

#include "cmd/view/output.h"
#include "utils/analysis/catalog.h"
#include "utils/analysis/rules.h"
#include "utils/base/text.h"

/* Keys of the options that have no letter. */
enum {
    OPTION_ALL = 256,
    OPTION_APPEND,
    OPTION_AVG_SELF,
    OPTION_AVG_TOTAL,
    OPTION_BY_THREAD,
    OPTION_CALL,
    OPTION_CALLERS,
    OPTION_CLOCK,
    OPTION_COLOR,
    OPTION_COMPENSATE,
    OPTION_DEMANGLE,
    OPTION_DIFF,
    OPTION_DIFF_POLICY,
    OPTION_DROP,
    OPTION_FAIL_OVER,
    OPTION_FLAT,
    OPTION_FOLD,
    OPTION_FORMAT,
    OPTION_HISTOGRAM,
    OPTION_KERNEL_FULL,
    OPTION_KERNEL_ONLY,
    OPTION_NO_EVENT,
    OPTION_NO_PAGER,
    OPTION_NO_SCHED,
    OPTION_REPEAT,
    OPTION_ROTATE,
    OPTION_SORT_COLUMN,
    OPTION_SRCLINE,
    OPTION_TASK,
};

/* Parses, and exits with `usage_status` on bad usage. */
void parse_options(const struct argp *argp, int argc, char **argv, unsigned flags, void *input,
                   int usage_status);
_Noreturn __attribute__((format(printf, 2, 3))) void usage_error(const struct argp_state *state,
                                                                 const char *format, ...);

int option_choice(const struct argp_state *state, const char *what, const char *value,
                  const char *const *choices);
uint64_t option_count(const struct argp_state *state, const char *option, const char *value);
uint64_t option_positive_count(const struct argp_state *state, const char *option,
                               const char *value);
uint64_t option_time(const struct argp_state *state, const char *option, const char *value);
uint64_t option_size(const struct argp_state *state, const char *option, const char *value);
/* By its letter, or else by the start of the name that `typed` has, which is offered the others. */
const struct argp_option *find_option(const struct argp *argp, int letter,
                                      struct suggestion *typed);

/* The options of every command that shows a trace. */
struct view_options {
    struct output_options output;
    enum name_style names;
    bool quiet;
};
extern const struct argp view_argp;

/* The traces to read, from -d and the arguments, and how to look at them. */
struct trace_choice {
    ARRAY(const char *) paths;
    struct lens lens;
    struct filters filters;
};
extern const struct argp traces_argp;
/* The same, with --compensate. */
extern const struct argp timed_traces_argp;
/* Call it at the end of parsing. Supplies the default; `most` is 0 for any number. */
void expect_traces(const struct argp_state *state, struct trace_choice *traces, size_t most);

void trace_choice_free(struct trace_choice *traces);

#define DEFAULT_TRACE "ftr.data"

#endif
