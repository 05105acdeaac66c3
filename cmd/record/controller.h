/*
 * Carries out the commands of `ftr control`, one at a time and in these stages:
 *
 *  1. The main thread takes a request (controller.c).
 *  2. The draining thread states the change, and marks it in the trace (commands.c, refilter.c).
 *  3. The main thread wakes those processes that would not notice it, and replies.
 *
 * Neither thread waits for the other. A command acts on many parts, so this sees the whole
 * recorder.
 */
#ifndef FTR_CMD_RECORD_CONTROLLER_H
#define FTR_CMD_RECORD_CONTROLLER_H

#include "cmd/record/control/messages.h"
#include "cmd/record/control/server.h"

struct recorder;

enum control_stage {
    STAGE_NONE,
    STAGE_TO_STATE,
    STAGE_STATED,
    STAGE_TO_CHECK, /* what new patterns have patched, again on the draining thread */
    STAGE_CHECKED,
    STAGE_FINISHING,
};

struct controller {
    struct recorder *recorder;
    pid_t target;
    struct control_server server;

    uint32_t stage;
    uint32_t is_over; /* there are no more rounds */
    int client;
    struct control_request request;
    struct control_reply reply;
    bool wakes_all;
    bool repatches;

    bool is_off;
    uint64_t off_since_ns;
    uint64_t off_ns; /* before that */
    uint64_t changes;
    /* As given to `record`, once they have been replaced. Its next run starts with them. */
    bool has_first_filters;
    bool has_first_patterns;
    struct filters first_filters;
    struct patch_choice first_patterns;
};

/* controller.c */
void controller_start(struct controller *controller, pid_t target);
/* For the main thread, when the server's `events` is readable. */
void controller_serve(void *controller);
/* For the draining thread, after its last round. */
void controller_end_rounds(struct controller *controller);
/* Gives the last reply. `has_ended_well` is what a finish says. */
void controller_deinit(struct controller *controller, bool has_ended_well);

/* commands.c: both are for the draining thread, until it has ended. */
void commands_take_turn(void *controller);
void commands_tell_status(struct controller *controller);

/* refilter.c */
/* Returns whether it may go ahead; if not, the reply says why. */
bool refilter_check(struct controller *controller);
/* Call it when no call is open. */
void refilter(struct controller *controller);
/* Gives the options their first filters and patterns back. */
void refilter_restore(struct controller *controller);

#endif
