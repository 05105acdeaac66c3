/*
 * run_short RESOURCE FIRST LAST COMMAND...
 *
 * Runs a command, and fails the system calls by which its threads ask for a resource, from the
 * FIRST such call to the LAST. Its child processes are left alone. Prints the number of such calls
 * to the file `requests`, and exits as the command did.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "utils/base/memory.h"

typedef struct user_regs_struct registers_t;

enum { EXIT_BROKEN = 99, BREAKPOINT = 0xcc };

static bool asks_for_descriptor(pid_t thread, const registers_t *call)
{
    (void)thread;
    switch (call->orig_rax) {
    case SYS_open:
    case SYS_openat:
    case SYS_socket:
    case SYS_socketpair:
    case SYS_accept4:
    case SYS_pipe2:
    case SYS_dup:
    case SYS_signalfd4:
    case SYS_memfd_create:
    case SYS_perf_event_open:
        return true;
    default:
        return call->orig_rax == SYS_fcntl && call->rsi == F_DUPFD_CLOEXEC;
    }
}

static bool asks_for_memory(pid_t thread, const registers_t *call)
{
    (void)thread;
    switch (call->orig_rax) {
    case SYS_brk:
        return call->rdi;
    case SYS_mmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_sendmsg:
    case SYS_poll:
        return true;
    default:
        return false;
    }
}

static bool asks_for_thread(pid_t thread, const registers_t *call)
{
    (void)thread;
    return call->orig_rax == SYS_clone || call->orig_rax == SYS_clone3 ||
           call->orig_rax == SYS_fork || call->orig_rax == SYS_vfork;
}

static bool asks_for_disk(pid_t thread, const registers_t *call)
{
    AUTO_FREE char *link = format_text("/proc/%d/fd/%d", thread, (int)call->rdi);
    struct stat status;

    switch (call->orig_rax) {
    case SYS_openat:
        return call->rdx & O_CREAT;
    case SYS_rename:
    case SYS_renameat2:
        return true;
    case SYS_write:
    case SYS_sendfile:
        return stat(link, &status) == 0 && S_ISREG(status.st_mode);
    default:
        return false;
    }
}

static bool is_in_runtime(pid_t thread, uint64_t address)
{
    AUTO_FREE char *path = format_text("/proc/%d/maps", thread);
    FILE *maps = allocated(fopen(path, "re"));
    char line[512], *end;
    bool found = false;

    while (!found && fgets(line, sizeof line, maps))
        found = strtoul(line, &end, 16) <= address && address < strtoul(end + 1, NULL, 16) &&
                strstr(line, "/libmcount.so");
    fclose(maps);
    return found;
}

static bool runtime_asks_for_memory(pid_t thread, const registers_t *call)
{
    return (call->orig_rax == SYS_mmap || call->orig_rax == SYS_mremap ||
            (call->orig_rax == SYS_mprotect && call->rdx & PROT_WRITE)) &&
           is_in_runtime(thread, call->rip);
}

static const struct resource {
    const char *name;
    bool (*is_asked_for)(pid_t thread, const registers_t *call);
    int failure;
} resources[] = {
    {"descriptors", asks_for_descriptor, EMFILE}, {"memory", asks_for_memory, ENOMEM},
    {"threads", asks_for_thread, EAGAIN},         {"disk", asks_for_disk, ENOSPC},
    {"runtime", runtime_asks_for_memory, ENOMEM},
};

struct shortage {
    const struct resource *resource;
    long first, last, requests;
    uint64_t heap_end; /* brk fails by returning it */
};

static uint64_t entry_point(pid_t pid)
{
    AUTO_FREE char *path = format_text("/proc/%d/auxv", pid);
    FILE *file = allocated(fopen(path, "re"));
    Elf64_auxv_t item = {0};

    while (fread(&item, sizeof item, 1, file) && item.a_type != AT_ENTRY)
        continue;
    fclose(file);
    return item.a_un.a_val;
}

/* What the loader does for want of a resource is not the command's doing. */
static void run_loader(pid_t pid)
{
    uint64_t entry = entry_point(pid), code = ptrace(PTRACE_PEEKTEXT, pid, entry, NULL);
    registers_t registers;

    ptrace(PTRACE_POKETEXT, pid, entry, (code & ~UINT64_C(0xff)) | BREAKPOINT);
    ptrace(PTRACE_CONT, pid, NULL, NULL);
    waitpid(pid, NULL, 0);
    ptrace(PTRACE_POKETEXT, pid, entry, code);
    ptrace(PTRACE_GETREGS, pid, NULL, &registers);
    registers.rip = entry;
    ptrace(PTRACE_SETREGS, pid, NULL, &registers);
}

static void on_system_call(struct shortage *shortage, pid_t thread)
{
    registers_t call;

    if (ptrace(PTRACE_GETREGS, thread, NULL, &call))
        return;
    /* On the way in, the result is still ENOSYS. */
    if ((long)call.rax != -ENOSYS) {
        if (call.orig_rax == SYS_brk)
            shortage->heap_end = call.rax;
        return;
    }
    if (!shortage->resource->is_asked_for(thread, &call) ||
        ++shortage->requests < shortage->first || shortage->requests > shortage->last)
        return;
    call.rax =
        call.orig_rax == SYS_brk ? shortage->heap_end : (uint64_t)-shortage->resource->failure;
    call.orig_rax = -1;
    ptrace(PTRACE_SETREGS, thread, NULL, &call);
}

static int follow(struct shortage *shortage, pid_t pid)
{
    int status = 0;

    /* A child whose first stop has not been seen by the end would stay stopped. */
    ptrace(PTRACE_SETOPTIONS, pid, NULL,
           PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE);
    ptrace(PTRACE_SYSCALL, pid, NULL, NULL);
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        long signal = WSTOPSIG(status);

        if (!WIFSTOPPED(status) && thread == pid)
            break;
        if (!WIFSTOPPED(status))
            continue;
        if (tgkill(pid, thread, 0)) {
            ptrace(PTRACE_DETACH, thread, NULL, NULL);
            continue;
        }
        if (signal == (SIGTRAP | 0x80))
            on_system_call(shortage, thread);
        ptrace(PTRACE_SYSCALL, thread, NULL,
               (signal & 0x7f) == SIGTRAP || signal == SIGSTOP ? 0 : signal);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    struct shortage shortage = {0};
    FILE *requests;
    int status;
    pid_t pid;

    for (size_t i = 0; argc > 4 && i < COUNT_OF(resources); i++)
        if (strcmp(argv[1], resources[i].name) == 0)
            shortage = (struct shortage){&resources[i], strtol(argv[2], NULL, 10),
                                         strtol(argv[3], NULL, 10), 0, 0};
    if (!shortage.resource || (pid = fork()) < 0)
        return EXIT_BROKEN;
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(argv[4], argv + 4);
        _exit(EXIT_BROKEN);
    }
    if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
        return EXIT_BROKEN;
    if (shortage.resource->is_asked_for != runtime_asks_for_memory)
        run_loader(pid);
    status = follow(&shortage, pid);
    requests = allocated(fopen("requests", "we"));
    fprintf(requests, "%ld\n", shortage.requests);
    return fclose(requests) ? EXIT_BROKEN : status;
}
