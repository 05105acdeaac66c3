/* The main thread's part of a command. */
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/recorder.h"
#include "utils/base/random.h"

void controller_start(struct controller *self, pid_t target)
{
    const struct recorder *recorder = self->recorder;
    struct channel_name name = {getpid(), target, pool_inode(recorder->session), 0};

    self->target = target;
    self->is_off = recorder->options->filters.starts_off;
    self->off_since_ns = recorder->start.start_ns;
    name.random = random_bits();
    if (!server_open(&self->server, name) && !recorder->options->quiet)
        warn("'ftr control' will not reach this recording: %m");
}

/* One whose mappings may not be read, as after a change of user, is likely to have the runtime. */
static bool is_traced(const struct controller *self, pid_t pid)
{
    return pid != kernel_recorder_helper(&self->recorder->kernel) &&
           process_maps_pool(pid, pool_inode(self->recorder->session)) != ANSWER_NO;
}

static bool list_process(void *argument, pid_t pid)
{
    struct controller *self = argument;

    if (pid == self->target ? !process_has_state(pid, pid, THREAD_ZOMBIE) : is_traced(self, pid))
        array_add(&self->reply.status.processes, pid);
    return false;
}

struct waking {
    struct controller *controller;
    struct map visited;
    bool has_woken_more;
};

static bool may_be_idle(const struct controller *self, pid_t pid)
{
    const struct pool *pool = self->recorder->session->pool;

    return pool_may_be_idle(pool, pid) ||
           (pool_may_be_idle(pool, 0) && process_is_in_other_namespace(pid, "pid"));
}

/* A busy process may well come back by itself, and one with --signal has a handler. */
static bool leaves_idle(const struct controller *self, pid_t pid)
{
    const unsigned moments = 100, moment_us = 1000;

    switches_signal(&self->recorder->switches, pid);
    for (unsigned i = 0; i < moments && may_be_idle(self, pid); i++)
        usleep(moment_us);
    return !may_be_idle(self, pid);
}

static const char *consequence(const struct controller *self)
{
    if (self->repatches)
        return "keeps its old patches, and takes any new filters only at its next recorded call";
    if (self->wakes_all)
        return "takes the new filters only at its next recorded call, and may miss calls until "
               "that one has ended";
    return "records nothing until it calls a traced function that it has rarely called while off";
}

static bool wake_process(void *argument, pid_t pid)
{
    struct waking *waking = argument;
    struct controller *self = waking->controller;
    struct recorder *recorder = self->recorder;
    struct error error;

    if (!(self->wakes_all || may_be_idle(self, pid)) || map_put(&waking->visited, pid, self) ||
        !is_traced(self, pid))
        return false;
    if (injector_update(&recorder->injector, pid, self->repatches, &error)) {
        waking->has_woken_more = true;
    } else if (is_traced(self, pid) && (self->wakes_all || !leaves_idle(self, pid))) {
        reply_fail(&self->reply, CONTROL_INCOMPLETE, "process %d %s: it cannot be woken, as %s",
                   pid, consequence(self), error.text);
    }
    return false;
}

/* One may have forked just before it was woken. The bound is for a program that always has. */
static void wake_processes(struct controller *self)
{
    const int most_sweeps = 4;
    struct waking waking = {self, .has_woken_more = true};

    for (int sweep = 0; sweep < most_sweeps && waking.has_woken_more; sweep++) {
        waking.has_woken_more = false;
        members_any(&self->recorder->session->members, wake_process, &waking);
    }
    map_clear(&waking.visited, NULL);
}

static void reply(struct controller *self)
{
    bytes_t message = {0};

    reply_put(&message, &self->reply);
    channel_send(self->client, &message);
    close(self->client);
    array_free(&message);
    reply_deinit(&self->reply);
    request_deinit(&self->request);
    self->wakes_all = self->repatches = false;
    shared_store(&self->stage, STAGE_NONE);
}

static void hand_over(struct controller *self, enum control_stage stage)
{
    shared_store(&self->stage, stage);
    wake_recorder(self->recorder->session->pool);
    /* There may be no more rounds, and then the next turn here is to see that. */
    if (shared_load(&self->is_over))
        server_ring(&self->server);
}

static void take_request(struct controller *self)
{
    bytes_t message = {0};
    struct error error;

    self->client = server_take(&self->server, &message);
    if (self->client < 0)
        return;
    if (request_read(cursor_over(message.items, message.count), &self->request, &error)) {
        hand_over(self, STAGE_TO_STATE);
    } else {
        reply_refuse(&self->reply, "%s", error.text);
        reply(self);
    }
    array_free(&message);
}

static void go_on_after_stating(struct controller *self)
{
    if (self->request.verb == VERB_STATUS)
        members_any(&self->recorder->session->members, list_process, self);
    else if (self->wakes_all || (self->request.verb == VERB_ON && !self->reply.outcome))
        wake_processes(self);
    if (self->repatches && self->reply.outcome == CONTROL_DONE)
        hand_over(self, STAGE_TO_CHECK);
    else
        reply(self);
}

static void answer_after_end(struct controller *self)
{
    const struct trace_writer *writer = &self->recorder->writer;

    if (self->request.verb == VERB_STATUS) {
        commands_tell_status(self);
        members_any(&self->recorder->session->members, list_process, self);
    } else if (self->request.verb != VERB_FINISH) {
        reply_refuse(&self->reply, "the recording has finished");
    } else if (writer->failure) {
        reply_fail(&self->reply, CONTROL_INCOMPLETE, "the trace is cut short: %s",
                   strerror(writer->failure));
    }
    reply(self);
}

void controller_serve(void *argument)
{
    struct controller *self = argument;
    bool is_over;

    server_accept(&self->server);
    /* In this order, as the stage is then final. */
    is_over = shared_load(&self->is_over);
    switch (shared_load(&self->stage)) {
    case STAGE_STATED:
        go_on_after_stating(self);
        break;
    case STAGE_TO_CHECK:
        if (is_over)
            reply(self);
        break;
    case STAGE_CHECKED:
        reply(self);
        break;
    case STAGE_TO_STATE:
    case STAGE_FINISHING:
        if (is_over)
            answer_after_end(self);
        break;
    default:
        break;
    }
    if (shared_load(&self->stage) == STAGE_NONE)
        take_request(self);
}

void controller_end_rounds(struct controller *self)
{
    shared_swap(&self->is_over, true);
    if (self->server.events >= 0)
        server_ring(&self->server);
}

void controller_deinit(struct controller *self, bool has_ended_well)
{
    if (self->stage != STAGE_NONE) {
        reply_deinit(&self->reply);
        if (self->request.verb == VERB_FINISH && !has_ended_well) {
            reply_fail(&self->reply, CONTROL_INCOMPLETE,
                       "the recording has ended with an error, which the recorder has printed");
        }
        answer_after_end(self);
    }
    server_close(&self->server);
    refilter_restore(self);
}
