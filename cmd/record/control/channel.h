/*
 * The socket by which `ftr control` reaches a recorder. It is abstract, so nothing is left behind,
 * and its name has a random part, so that no one can take it first. A client finds the name in
 * /proc/net/unix. Anyone can make up such a name, so each side goes by the peer's credentials.
 *
 * A connection carries one message each way: see messages.h.
 */
#ifndef FTR_CMD_RECORD_CONTROL_CHANNEL_H
#define FTR_CMD_RECORD_CONTROL_CHANNEL_H

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "cmd/record/host/procfs.h"
#include "cmd/record/transport/session.h"
#include "utils/base/bytes.h"

struct channel_name {
    pid_t recorder;
    pid_t target;
    uint64_t pool; /* its inode, as /proc/PID/maps has it */
    uint64_t random;
};

/* Returns a socket that does not block, or -1. */
int channel_listen(struct channel_name name);
/* Whether the peer is the same user, or root. */
bool channel_peer_may_control(int connection);

uint64_t pool_inode(const struct session *session);
/* Unknown if its mappings may not be read. */
enum answer process_maps_pool(pid_t pid, uint64_t inode);

/* Neither waits on a socket that does not block. Both set errno, to 0 if the peer has left. */
bool channel_send(int connection, const bytes_t *message);
bool channel_receive(int connection, bytes_t *message);

/* finder.c */
/* `pid` is a recorder's or that of a process that it traces; or 0. Returns a connection, or -1. */
int channel_connect(pid_t pid, struct error *error);

#define CHANNEL_NAME "ftr-control-%d-%d-%" SCNu64 "-%" SCNx64
/* Returns its size. */
socklen_t channel_address(struct channel_name name, struct sockaddr_un *address);

#endif
