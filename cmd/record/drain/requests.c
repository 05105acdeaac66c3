#include "cmd/record/drain/requests.h"

#include "cmd/record/patch/jit.h"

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
    streams_add_process(requests->streams, request.pid, request.parent_pid);
    if (request.kind == REQUEST_PLAN && requests->plans) {
        plans_answer(requests->plans, data.probe);
    } else if (request.kind == REQUEST_TELL_DELAY) {
        streams_share_delay(requests->streams, request.pid, data.delay_ns);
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
