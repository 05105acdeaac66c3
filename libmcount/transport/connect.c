/* Gets the pool from the recorder, once for each program image. */
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "libmcount/transport/transport.h"

static long map_descriptor(int descriptor)
{
    bool is_mapped = runtime.pool_size && pool_map_file(descriptor);

    SYSCALL(close, descriptor);
    return is_mapped ? 0 : -ENOMEM;
}

static long receive_pool(int connection)
{
    union {
        struct cmsghdr header;
        int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
    } control = {0};
    struct handshake handshake = {0};
    struct iovec data = {&handshake, sizeof handshake};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};

    if (SYSCALL(recvmsg, connection, &message, MSG_CMSG_CLOEXEC) != sizeof handshake)
        return -ECONNREFUSED;
    runtime.connected_pid = handshake.pid;
    /* Nothing can be mapped for a recorder of another version. */
    runtime.pool_size = handshake.layout == sizeof(struct pool) ? handshake.size : 0;
    if (message.msg_flags & MSG_CTRUNC)
        return -EMFILE;
    if (control.header.cmsg_type == SCM_RIGHTS)
        return map_descriptor(control.words[CMSG_LEN(0) / sizeof(int)]);
    return runtime.pool_size && pool_map_segment(handshake.segment) ? 0 : -ENOMEM;
}

char *append_socket_name(char *end)
{
    for (const char *name = runtime.session; *name && *name != SESSION_KEY_MARK; name++)
        *end++ = *name;
    return text_append(end, "");
}

/* Without a folder, the name is an abstract one. */
static long connect_in(int connection, const char *folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *end =
        append_socket_name(folder ? text_append(address.sun_path, folder) : address.sun_path + 1);

    return SYSCALL(connect, connection, &address, end - (char *)&address);
}

static long fetch_pool(void)
{
    long connection = SYSCALL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC), result;

    if (connection < 0)
        return connection;
    result = connect_in(connection, NULL);
    if (result == -ECONNREFUSED)
        result = connect_in(connection, SOCKET_FOLDER);
    if (result == 0)
        result = receive_pool(connection);
    SYSCALL(close, connection);
    return result;
}

static void fetch_in_helper(void *result)
{
    SYSCALL(close, 0);
    SYSCALL(close, 1);
    *(long *)result = fetch_pool();
}

/* A helper that shares our memory has descriptors of its own, and may close some to make room. */
static long fetch_without_descriptors(void)
{
    long result = -EMFILE;
    long helper = arch_call_in_clone(CLONE_VM | CLONE_VFORK, fetch_in_helper, &result);

    if (helper > 0)
        SYSCALL(wait4, helper, NULL, __WCLONE, NULL);
    return result;
}

bool connect_to_recorder(void)
{
    long result = fetch_pool();

    if (result == -EMFILE)
        result = fetch_without_descriptors();
    return result == 0;
}
