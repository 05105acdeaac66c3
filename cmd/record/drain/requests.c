#include "cmd/record/drain/requests.h"

#include "cmd/record/host/procfs.h"
#include "cmd/record/patch/jit.h"
#include "utils/base/units.h"

/* An ancestor that is waiting for the process has been held up as well. */
static void share_delay(const struct requests *requests, pid_t pid, uint64_t delay_ns)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    for (int generation = 0;
         generation < MOST_GENERATIONS && (pid = process_tree_parent(requests->tree, pid));
         generation++)
        array_for_each(each, &requests->streams->all)
            if ((*each)->origin.pid == pid && !(*each)->origin.foreign && !(*each)->withheld &&
                process_may_await_child(pid, (*each)->origin.tid))
                off_cpu_add_delay(&(*each)->off_cpu, now_ns - MIN(delay_ns, now_ns), now_ns);
}

void requests_answer(const struct requests *requests, struct request *shared)
{
    struct request request;
    union {
        uint32_t probe;
        uint64_t delay_ns;
        struct patch_request patch;
        struct caller_request call;
    } data;
    struct probe_target callee;

    /* A copy, as the program could change the original after it has been checked. */
    memcpy(&request, shared, sizeof request);
    memcpy(&data, request.data, sizeof data);
    request.path[sizeof request.path - 1] = '\0';
    process_tree_add(requests->tree, request.pid, request.parent_pid);
    if (request.kind == REQUEST_PLAN && requests->plans) {
        plans_answer(requests->plans, data.probe);
    } else if (request.kind == REQUEST_TELL_DELAY) {
        share_delay(requests, request.pid, data.delay_ns);
    } else if (request.kind == REQUEST_SOCKET) {
        session_listen_in_folder(requests->session);
    } else if (request.kind == REQUEST_PATCH) {
        patcher_answer(requests->patcher, &data.patch);
    } else if (request.kind == REQUEST_CALLER) {
        callee = probes_target(requests->probes, data.call.probe);
        data.call.is_left_alone = jit_leaves_alone(requests->patcher, &data.call, &callee);
    } else {
        shared->binary = binaries_answer(requests->binaries, &request);
    }
    memcpy(shared->data, &data, sizeof data);
}
