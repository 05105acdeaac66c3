#include "cmd/record/inject/sockets.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/symbol/mapped_file.h"

enum socket_kind socket_kind_of(pid_t tid, int descriptor)
{
    char path[64], protocol[32] = "";

    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, descriptor);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    if (strstr(protocol, "TCP"))
        return SOCKET_TCP;
    return same_text(protocol, "UNIX-STREAM") ? SOCKET_UNIX_STREAM : SOCKET_OTHER_OR_NONE;
}

/* A socket gets the network class of each process that receives it. -1 if it fails. */
static int borrow(const struct remote *remote, pid_t tid, int descriptor)
{
    int process =
        process_is_in_other_network_class(tid) ? -1 : syscall(SYS_pidfd_open, remote->pid, 0);
    int copy = syscall(SYS_pidfd_getfd, process, descriptor, 0);
    struct stat wanted, found;

    if (process >= 0)
        close(process);
    /* A thread can have a table of descriptors to itself. */
    if (copy < 0 || (process_stat_descriptor(tid, descriptor, &wanted) &&
                     fstat(copy, &found) == 0 && is_same_inode(&wanted, &found)))
        return copy;
    close(copy);
    return -1;
}

/* Gives `value` for a socket that does not block, as a pause cuts no call on it short. */
static int read_option(const struct remote *remote, pid_t tid, int descriptor, int name, int value)
{
    int copy = borrow(remote, tid, descriptor);

    if (copy < 0)
        return value;
    if (!(fcntl(copy, F_GETFL) & O_NONBLOCK))
        getsockopt(copy, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    close(copy);
    return value;
}

int socket_low_water_mark(const struct remote *remote, pid_t tid, int descriptor)
{
    return read_option(remote, tid, descriptor, SO_RCVLOWAT, 1);
}

bool socket_keeps_messages(const struct remote *remote, pid_t tid, int descriptor)
{
    return read_option(remote, tid, descriptor, SO_TYPE, SOCK_STREAM) != SOCK_STREAM;
}

int socket_take_error(const struct remote *remote, pid_t tid, int descriptor)
{
    return read_option(remote, tid, descriptor, SO_ERROR, 0);
}
