/*
 * The pool, and the socket that hands it to the recording's members and to no one else. Neither
 * has a name in any file system, so nothing is left behind however the recorder ends. Only for a
 * process that has moved to another network namespace is there a second socket, which is a file.
 */
#ifndef FTR_CMD_RECORD_TRANSPORT_SESSION_H
#define FTR_CMD_RECORD_TRANSPORT_SESSION_H

#include <linux/futex.h>

#include "cmd/record/transport/losses.h"
#include "cmd/record/transport/members.h"
#include "utils/base/error.h"

struct session {
    struct pool *pool;
    struct pool_settings settings; /* out of the program's reach */
    int memory;                    /* a memfd, or -1 */
    int segment;                   /* else a System V segment */
    int listener;                  /* -1 once it has been given up */
    int file_listener;             /* the second socket, or -1 */
    int connection;                /* the one that is being answered, or -1 */
    unsigned failures;             /* to accept, in a row */
    uint64_t unserved;             /* processes that did not get the pool, for lack of a resource */
    int shortage;                  /* the error number of that, or of giving up */
    char name[SESSION_NAME_SIZE - 1]; /* the runtime may put a sign before it */
    uid_t users[16];                  /* of the members that it has served */
    size_t user_count;
    struct members members;
    /* The kernel walks this when the recorder dies, and marks the pool's recorder_alive. */
    struct robust_list_head robust_head;
    struct robust_list robust_entry;
};

/* Call it on the main thread, with SIGXFSZ blocked. The session must not move. `target` is the
 * process to attach to, or 0; only one that `is_entered` must be able to reach the pool. */
bool session_init(struct session *session, struct pool_settings settings, pid_t target,
                  bool is_entered, struct error *error);
void session_deinit(struct session *session);
/* Answers the connections that are waiting. */
void session_serve(struct session *session, int listener);
/* Opens the second socket, if it can, and wakes the main thread. Any one thread may call it. */
void session_listen_in_folder(struct session *session);
/* Processes that start from now on run untraced, and do not wait. */
void session_stop_serving(struct session *session);
/* Whether it may be the start of some session's pool. */
bool is_pool_mapping(const struct file_mapping *mapping);
bool session_is_mapped_by(const struct session *session, pid_t pid);
/* Tells of the processes that ran untraced because the recorder ran out of something. */
void session_report(const struct session *session, struct losses *losses);

/* Sleeps while the word holds `value`, for at most `timeout_ns`. */
void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns);
/* Whether it has woken any. */
bool futex_wake(uint32_t *word, int most);
/* Starts a round of draining. */
void wake_recorder(struct pool *pool);

#endif
