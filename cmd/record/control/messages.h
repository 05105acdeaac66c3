/*
 * What `ftr control` and a recorder say to each other. The client parses its options, so that bad
 * ones get the errors that `record` gives, and sends the result. Both sides must be one release.
 */
#ifndef FTR_CMD_RECORD_CONTROL_MESSAGES_H
#define FTR_CMD_RECORD_CONTROL_MESSAGES_H

#include "cmd/record/host/procfs.h"
#include "cmd/record/patch/choice.h"
#include "libmcount/abi/changes.h"
#include "utils/filter/rules.h"

enum verb { VERB_ON, VERB_OFF, VERB_SNAPSHOT, VERB_FINISH, VERB_STATUS, VERB_FILTER, VERBS };

struct control_request {
    enum verb verb;
    /* For VERB_FILTER. */
    struct filters filters;
    struct patch_choice patching;
};

struct recording_status {
    uint64_t recorder;
    uint64_t target;
    uint64_t is_attached;
    uint64_t tracing; /* enum tracing */
    uint64_t elapsed_ns;
    uint64_t off_ns;
    uint64_t calls;
    uint64_t counted_calls;
    uint64_t lost;
    uint64_t size;
    uint64_t ring_size;
    uint64_t snapshots;
    uint64_t changes;
    char *command;
    char *trace;
    char *filters;
    char *patterns;
    pids_t processes;
};

/* Each is also the command's exit status. */
enum control_outcome { CONTROL_DONE, CONTROL_INCOMPLETE, CONTROL_REFUSED };

struct control_reply {
    enum control_outcome outcome;
    texts_t notes;
    texts_t problems;
    struct recording_status status;
};

void request_put(bytes_t *out, const struct control_request *request);
/* Compiles its patterns. Whatever it returns, the request needs request_deinit. */
bool request_read(struct cursor in, struct control_request *request, struct error *error);
void request_deinit(struct control_request *request);

void reply_put(bytes_t *out, const struct control_reply *reply);
bool reply_read(struct cursor in, struct control_reply *reply);
void reply_deinit(struct control_reply *reply);
#define reply_fail(reply, how, ...)                                                                \
    do {                                                                                           \
        (reply)->outcome = (how);                                                                  \
        texts_add(&(reply)->problems, __VA_ARGS__);                                                \
    } while (0)
#define reply_refuse(reply, ...) reply_fail(reply, CONTROL_REFUSED, __VA_ARGS__)

/* As options, for the caller to free. */
char *filters_text(const struct filters *filters);
char *patterns_text(const struct patch_choice *choice);

#endif
