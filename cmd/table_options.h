/* The options that report and diff share: columns, sort keys and how a change is shown. */
#ifndef FTR_CMD_TABLE_OPTIONS_H
#define FTR_CMD_TABLE_OPTIONS_H

#include "cmd/gate.h"
#include "cmd/options.h"
#include "cmd/view/diff_table.h"

struct table_options {
    struct view_options view;
    struct trace_choice traces;
    struct table_request request;
    struct diff_policy policy;
    bool has_policy;
    bool shows_all;
    bool takes_html; /* set by the command */
    struct gate gate;
};

/* Its input is a struct table_options, all zero. */
extern const struct argp table_argp;

void table_options_free(struct table_options *options);

/* Returns the exit status. */
int diff_traces(const struct table_options *options, const char *old, const char *new);

#endif
