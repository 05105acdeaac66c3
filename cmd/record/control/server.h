/* The recorder's end of channel.h. It never waits, so no client can hold the main thread up. */
#ifndef FTR_CMD_RECORD_CONTROL_SERVER_H
#define FTR_CMD_RECORD_CONTROL_SERVER_H

#include "cmd/record/control/channel.h"

enum { MOST_CLIENTS = 32 };

struct control_server {
    int events; /* is readable when there may be work; -1 if the server is closed */
    int listener;
    int bell;
    int clients[MOST_CLIENTS]; /* whose requests have not been taken, oldest first */
    size_t client_count;
};

/* Sets errno. */
bool server_open(struct control_server *server, struct channel_name name);
void server_close(struct control_server *server);
/* Makes `events` readable. Any thread may call it. */
void server_ring(const struct control_server *server);
/* Call it when `events` is readable, before looking for what that tells of. */
void server_accept(struct control_server *server);
/* Returns a connection and its request, or -1. */
int server_take(struct control_server *server, bytes_t *request);

#endif
