/* The options that the reading commands share: which traces, what part, and how it is shown. */
#ifndef FTR_CMD_OPTIONS_READING_H
#define FTR_CMD_OPTIONS_READING_H

#include "cmd/options/convert.h"
#include "cmd/view/text/output.h"
#include "utils/analysis/values/grouping.h"
#include "utils/catalog/catalog.h"
#include "utils/filter/rules.h"

struct view_options {
    struct output_options output;
    enum name_style names;
    bool quiet;
};
extern const struct option_group view_options;
/* The variables that such a command heeds. */
extern const char *const viewing_variables[];

/* Its input is a bool. */
extern const struct option_group quiet_option;

/* Its input is an enum format, and `names` are the first so many of those. */
#define FORMAT_OPTION(names, text)                                                                 \
    (&(const struct option_group){                                                                 \
        .take = take_format,                                                                       \
        .rows = ROWS({"format", FIRST_LONG_KEY, "FORMAT", .choices = (names), .help = (text)})})
void take_format(struct parser *parser, void *input, int key, char *value);

/* Its input is a struct group_by. */
#define GROUP_BY_OPTION(text, more)                                                                \
    (&(const struct option_group){.take = take_group_by,                                           \
                                  .rows = ROWS({"group-by", FIRST_LONG_KEY, "FUNC@ARG",            \
                                                .help = (text), .details = (more)})})
void take_group_by(struct parser *parser, void *input, int key, char *value);

/* The traces to read, from -d and the arguments, and how to look at them. */
struct trace_choice {
    size_t most; /* set by the command; 0 for any number */
    ARRAY(const char *) paths;
    struct timing timing;
    bool wants_values;    /* in a command that adds times up */
    bool wants_estimates; /* from the samples of --profile */
    enum frame_kind finest_frame;
    enum site_use sites;
    struct filters filters;
};
/* The input of each of these. */
extern const struct option_group trace_options; /* which traces, and -r */
extern const struct option_group call_options;  /* which of their calls */
extern const struct option_group path_options;  /* which of their allocations or locks */
/* A command that adds times up compensates by default; one that shows single calls does not. */
extern const struct option_group summing_options;
extern const struct option_group compensate_option;
extern const struct option_group on_cpu_option; /* part of summing_options */

/* Takes back the defaults of summing_options. */
void trace_choice_use_real_clock(struct trace_choice *traces);
void trace_choice_deinit(struct trace_choice *traces);

#endif
