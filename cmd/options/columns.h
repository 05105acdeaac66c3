/* The options that choose a table's columns and order, and how it shows a change. */
#ifndef FTR_CMD_OPTIONS_COLUMNS_H
#define FTR_CMD_OPTIONS_COLUMNS_H

#include "cmd/options/reading.h"
#include "cmd/view/diff/diff_table.h"

/* Those of report and diff. */
struct table_options {
    struct view_options view;
    struct trace_choice traces;
    struct table_request request;
    struct diff_policy policy;
    bool has_policy;
    struct group_by group_by;
};
extern const struct option_group table_options;
void table_options_deinit(struct table_options *options);

/* -s and -f. Its input is a struct table_request, and `keys` lists those that there are. */
#define KEY_OPTIONS(keys, sort_help, sort_details)                                                 \
    (&(const struct option_group){                                                                 \
        .take = take_keys,                                                                         \
        .rows = ROWS({"sort", 's', "KEYS", TAKES_LIST, .list = (keys), .help = (sort_help),        \
                      .details = (sort_details)},                                                  \
                     {"output-fields", 'f', "KEYS", TAKES_LIST | HIDES_LIST, .list = (keys),       \
                      .choices = NAMES("all", "none"),                                             \
                      .help = "Show these columns, or all, or none; +KEY adds one"})})
void take_keys(struct parser *parser, void *input, int key, char *value);
char *function_keys(void);
void table_request_free_keys(struct table_request *request);

#endif
