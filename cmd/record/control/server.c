#include "cmd/record/control/server.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* By its edges, since a request may have to wait for its turn. */
static bool watch(const struct control_server *server, int descriptor)
{
    return epoll_ctl(server->events, EPOLL_CTL_ADD, descriptor,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET}) == 0;
}

bool server_open(struct control_server *server, struct channel_name name)
{
    int failure;

    *server =
        (struct control_server){.events = epoll_create1(EPOLL_CLOEXEC), .listener = -1, .bell = -1};
    if (server->events >= 0 && (server->listener = channel_listen(name)) >= 0 &&
        (server->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
        watch(server, server->listener) && watch(server, server->bell))
        return true;
    failure = errno;
    server_close(server);
    errno = failure;
    return false;
}

static int remove_client(struct control_server *server, size_t index)
{
    int client = server->clients[index];

    epoll_ctl(server->events, EPOLL_CTL_DEL, client, NULL);
    memmove(server->clients + index, server->clients + index + 1,
            (--server->client_count - index) * sizeof client);
    return client;
}

void server_close(struct control_server *server)
{
    if (server->events < 0)
        return;
    while (server->client_count)
        close(remove_client(server, 0));
    close(server->listener);
    close(shared_swap(&server->bell, -1));
    close(server->events);
    server->events = -1;
}

void server_ring(const struct control_server *server)
{
    eventfd_write(shared_load(&server->bell), 1);
}

static short state_of(int descriptor)
{
    struct pollfd event = {descriptor, POLLIN, 0};

    poll(&event, 1, 0);
    return event.revents;
}

/* A client sends its request at once, so the oldest one that has not is stuck. */
static bool make_room(struct control_server *server)
{
    for (size_t i = 0; i < server->client_count && server->client_count == MOST_CLIENTS; i++)
        if (!state_of(server->clients[i]) && state_of(server->listener))
            close(remove_client(server, i));
    return server->client_count < MOST_CLIENTS;
}

void server_accept(struct control_server *server)
{
    /* So that a flood of connections cannot keep signals waiting. */
    const int most_at_once = 8;
    struct epoll_event events[MOST_CLIENTS + 2];

    epoll_wait(server->events, events, COUNT_OF(events), 0);
    for (int i = 0; i < most_at_once; i++) {
        int client = make_room(server)
                         ? accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)
                         : -1;

        if (client < 0)
            return;
        if (channel_peer_may_control(client) && watch(server, client))
            server->clients[server->client_count++] = client;
        else
            close(client);
    }
    server_ring(server);
}

int server_take(struct control_server *server, bytes_t *request)
{
    for (size_t i = 0; i < server->client_count; i++) {
        short state = state_of(server->clients[i]);
        int client;

        if (!state)
            continue;
        client = remove_client(server, i);
        /* More may be waiting, here or for the room that this has made. */
        server_ring(server);
        /* One that has given up, as on a recorder that was stopped, no longer wants it done. */
        if (!(state & POLLHUP) && channel_receive(client, request))
            return client;
        close(client);
        break;
    }
    return -1;
}
