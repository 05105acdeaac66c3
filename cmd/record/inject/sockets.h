/* What only a socket itself can tell. The recorder takes a copy of its descriptor for a moment. */
#ifndef FTR_CMD_RECORD_INJECT_SOCKETS_H
#define FTR_CMD_RECORD_INJECT_SOCKETS_H

#include "cmd/record/inject/remote.h"

enum socket_kind { SOCKET_TCP, SOCKET_UNIX_STREAM, SOCKET_OTHER_OR_NONE };

enum socket_kind socket_kind_of(pid_t tid, int descriptor);
/* SO_RCVLOWAT; its default of 1 if it cannot be read. */
int socket_low_water_mark(const struct remote *remote, pid_t tid, int descriptor);
/* Whether it blocks, and sends each message whole or not at all. */
bool socket_keeps_messages(const struct remote *remote, pid_t tid, int descriptor);
/* Gives and clears the pending error of a blocking socket; else 0. */
int socket_take_error(const struct remote *remote, pid_t tid, int descriptor);

#endif
