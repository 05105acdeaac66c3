#include "cmd/record/control/channel.h"

#include <stdio.h>
#include <unistd.h>

#include "utils/base/text.h"

socklen_t channel_address(struct channel_name name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return offsetof(struct sockaddr_un, sun_path) + 1 +
           snprintf(address->sun_path + 1, sizeof address->sun_path - 1, CHANNEL_NAME,
                    name.recorder, name.target, name.pool, name.random);
}

int channel_listen(struct channel_name name)
{
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address;
    socklen_t size = channel_address(name, &address);

    if (listener >= 0 &&
        (bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN))) {
        close(listener);
        return -1;
    }
    return listener;
}

bool channel_peer_may_control(int connection)
{
    struct ucred peer;

    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

uint64_t pool_inode(const struct session *session)
{
    struct stat status;

    return fstat(session->memory, &status) ? (uint64_t)session->segment : status.st_ino;
}

enum answer process_maps_pool(pid_t pid, uint64_t inode)
{
    mappings_t mappings = {0};
    enum answer answer = process_list_mappings(pid, UINT64_MAX, &mappings) ? ANSWER_NO
                         : errno == ENOENT || errno == ESRCH               ? ANSWER_NO
                                                                           : ANSWER_UNKNOWN;

    array_for_each(mapping, &mappings)
        if (mapping->inode == inode &&
            starts_with_any(mapping->path, (const char *const[]){"/memfd:ftr", "/SYSV", NULL}))
            answer = ANSWER_YES;
    mappings_free(&mappings);
    return answer;
}

bool channel_send(int connection, const bytes_t *message)
{
    return send(connection, message->items, message->count, MSG_NOSIGNAL) >= 0;
}

bool channel_receive(int connection, bytes_t *message)
{
    ssize_t size;

    errno = 0;
    size = recv(connection, NULL, 0, MSG_PEEK | MSG_TRUNC);
    if (size <= 0)
        return false;
    array_extend(message, (size_t)size);
    return recv(connection, message->items, size, 0) == size;
}
