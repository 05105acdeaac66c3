/* Every event of a trace in the order of time: the calls', the kernel's, the heap's and locks'. */
#ifndef FTR_CMD_VIEW_DUMP_EVENT_LIST_H
#define FTR_CMD_VIEW_DUMP_EVENT_LIST_H

#include "cmd/view/dump/resource_events.h"
#include "utils/analysis/system/calls_in_step.h"
#include "utils/trace/kernel/reader.h"

#define NO_NUMBER UINT64_MAX

struct listed_event {
    uint32_t run;
    uint64_t time_ns;
    uint64_t cpu; /* these two may be NO_NUMBER */
    uint64_t tid;
    uint64_t address; /* or 0 */
    /* Nearly every event is an entry or an exit without values. To save time, it has no words. */
    const struct call_event *plain_call;
    struct event_words words;
};

struct event_list {
    const struct named_trace *named;
    enum name_style names;
    struct calls_in_step calls;
    bool *has_kernel_blocks; /* of each run */
    struct kernel_reader kernel;
    struct kernel_event next_kernel;
    bool has_next_kernel;
    bool kernel_has_ended;
    struct resource_events resources; /* read only if the kernel's blocks are */
    struct listed_event event;
};

void event_list_init(struct event_list *list, const struct named_trace *named,
                     enum name_style names, bool reads_kernel_blocks);
void event_list_deinit(struct event_list *list);
/* It lasts until the next. Null at the end. */
const struct listed_event *event_list_next(struct event_list *list);

/* "enter", "unwind". */
const char *kind_of_call(const struct call_event *event);

#endif
