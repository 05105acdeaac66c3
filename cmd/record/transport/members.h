/*
 * The processes that a recording is of: those that are noted here, and their descendants. A
 * recorder that launches a program adopts its orphans, so it notes only itself. One that attaches
 * cannot, so it also notes each process that it hears from.
 *
 * Any thread may use it, and only members_init allocates memory.
 */
#ifndef FTR_CMD_RECORD_TRANSPORT_MEMBERS_H
#define FTR_CMD_RECORD_TRANSPORT_MEMBERS_H

#include "cmd/record/host/procfs.h"

struct members {
    pid_t root;         /* the recorder; or 0, and then: */
    uint64_t *noted_ns; /* by pid; a process that has started since then has only reused the id */
};

void members_init(struct members *members, bool is_attached);
void members_deinit(struct members *members);
void members_note(struct members *members, pid_t pid);
enum answer members_include(struct members *members, pid_t pid);
/* Calls the test with each member but the recorder, until it passes. */
enum answer members_any(struct members *members, number_test_t *test, void *context);

#endif
