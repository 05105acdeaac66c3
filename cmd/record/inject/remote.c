#include "cmd/record/inject/remote.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

enum { IS_EXITING = 4 /* PF_EXITING */ };

static bool open_memory(void *argument, pid_t tid)
{
    struct remote *remote = argument;
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    remote->tid = tid;
    remote->memory = open(path, O_RDWR | O_CLOEXEC);
    if (remote->memory >= 0 && remote_is_gone(remote)) {
        remote_deinit(remote);
        errno = ESRCH;
    }
    return remote->memory >= 0;
}

bool remote_init(struct remote *remote, pid_t pid)
{
    struct thread_status status;
    int failure;

    *remote = (struct remote){.pid = pid};
    if (open_memory(remote, pid) || process_any_thread(pid, open_memory, remote) == ANSWER_YES)
        return true;
    failure = errno;
    errno =
        process_read_status(pid, pid, &status) && !(status.flags & IS_EXITING) ? failure : ESRCH;
    return false;
}

void remote_deinit(struct remote *remote)
{
    if (remote->memory >= 0)
        close(remote->memory);
    remote->memory = -1;
}

bool remote_read(const struct remote *remote, uint64_t address, void *bytes, size_t size)
{
    return pread(remote->memory, bytes, size, address) == (ssize_t)size;
}

bool remote_write(const struct remote *remote, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(remote->memory, bytes, size, address) == (ssize_t)size;
}

bool remote_write_stack(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    struct iovec local = {(void *)bytes, size}, remote = {(void *)address, size};

    /* A peek grows the main thread's stack, as its own access would. The write below does not. */
    ptrace(PTRACE_PEEKDATA, tid, address, NULL);
    return process_vm_writev(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* While the image lives, an address that is not mapped gives an error instead. */
bool remote_is_gone(const struct remote *remote)
{
    char byte;

    return pread(remote->memory, &byte, 1, 0) == 0;
}
