#include "cmd/record/transport/members.h"

#include <unistd.h>

#include "libmcount/abi/pool.h"
#include "utils/base/units.h"

void members_init(struct members *members, bool is_attached)
{
    *members = is_attached ? (struct members){.noted_ns = allocate(MAX_PIDS, sizeof(uint64_t))}
                           : (struct members){.root = getpid()};
}

void members_deinit(struct members *members)
{
    free(members->noted_ns);
}

void members_note(struct members *members, pid_t pid)
{
    if (members->noted_ns && pid > 0 && pid < MAX_PIDS)
        shared_store(&members->noted_ns[pid], clock_ns(CLOCK_BOOTTIME));
}

static bool is_noted(void *argument, pid_t pid)
{
    const struct members *members = argument;
    uint64_t noted_ns = members->noted_ns ? shared_load(&members->noted_ns[pid]) : 0;
    struct thread_status status;

    return pid == members->root ||
           (noted_ns && process_read_status(pid, pid, &status) && status.start_ns <= noted_ns);
}

enum answer members_include(struct members *members, pid_t pid)
{
    return process_any_ancestor(pid, is_noted, members);
}

struct visit {
    struct members *members;
    number_test_t *test;
    void *context;
};

static bool visit_descendant(void *argument, pid_t pid)
{
    struct visit *visit = argument;

    return pid != getpid() && !is_noted(visit->members, pid) && visit->test(visit->context, pid);
}

static bool visit_if_noted(void *argument, pid_t pid)
{
    struct visit *visit = argument;

    return pid != getpid() && is_noted(visit->members, pid) &&
           (visit->test(visit->context, pid) ||
            process_any_descendant(pid, visit_descendant, visit) == ANSWER_YES);
}

enum answer members_any(struct members *members, number_test_t *test, void *context)
{
    return members->root ? process_any_descendant(members->root, test, context)
                         : process_any(visit_if_noted, &(struct visit){members, test, context});
}
