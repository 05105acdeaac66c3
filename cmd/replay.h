/* The options and the work of replay, which `live` shares. */
#ifndef FTR_CMD_REPLAY_H
#define FTR_CMD_REPLAY_H

#include "cmd/options/reading.h"
#include "cmd/view/replay/call_lines.h"

struct replay_options {
    struct view_options view;
    struct line_layout layout;
    bool by_thread;
};

/* Its input is a struct replay_options with the default layout. */
extern const struct option_group replay_options;

/* Returns the exit status. */
int replay_trace(const struct trace *trace, const struct replay_options *options);

#endif
