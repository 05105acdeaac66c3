/* The lines of a replay. They are put together by hand: printf would take most of the time. */
#ifndef FTR_CMD_VIEW_REPLAY_CALL_LINES_H
#define FTR_CMD_VIEW_REPLAY_CALL_LINES_H

#include "cmd/view/replay/line_layout.h"
#include "cmd/view/text/output.h"
#include "utils/catalog/catalog.h"
#include "utils/trace/read/reader.h"

void print_line_headings(const struct output *output, const struct line_layout *layout);
/* `options` are event_options. */
void print_call_lines(const struct output *output, const struct named_trace *named,
                      enum event_order order, unsigned options, const struct line_layout *layout);

#endif
