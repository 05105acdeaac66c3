#include "cmd/record/target/refusals.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/record/inject/leak_check.h"
#include "cmd/record/inject/sandbox.h"
#include "cmd/record/transport/session.h"
#include "utils/base/text.h"
#include "utils/symbol/program.h"

#define SYSCALL(name, ...) syscall(SYS_##name, ##__VA_ARGS__)
#include "cmd/record/host/setting.h"
#include "libmcount/abi/untraced.h"

enum { PF_KTHREAD = 0x00200000 };
#define YAMA_SETTING "kernel.yama.ptrace_scope"

static bool may_open(pid_t pid, const char *name)
{
    AUTO_FREE char *path = format_text("/proc/%d/%s", pid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);

    return file >= 0 && close(file) == 0;
}

static bool refuse_other_user(pid_t pid, struct error *error)
{
    AUTO_FREE char *memory = format_text("/proc/%d/mem", pid);
    uid_t user = process_read_number(pid, pid, "Uid", 10);
    struct stat status = {0};

    if (!geteuid())
        return fail(error, "this root may not inspect it; run ftr with CAP_SYS_PTRACE, as in "
                           "'docker run --cap-add=SYS_PTRACE', or outside the container");
    if (user != geteuid())
        return fail(error, "it belongs to another user (uid %u); run ftr as root", user);
    /* The kernel gives root the files of a process that is not dumpable. */
    stat(memory, &status);
    return fail(
        error, "%s; run ftr as root",
        status.st_uid != user
            ? "it is not dumpable, as it has changed its user, is setuid or has asked for that"
            : "it has a group, capabilities or a security label that ftr lacks");
}

bool may_watch(pid_t pid, struct error *error)
{
    pid_t leader = process_read_number(pid, pid, "Tgid", 10);
    struct thread_status status;

    if (!process_read_status(pid, pid, &status))
        return is_shortage(errno)
                   ? fail(error, "cannot read /proc: %m")
                   : fail(error, "there is no such process; 'pgrep NAME' gives the id of one");
    if (leader != pid)
        return fail(error, "that is the id of a thread; for its process, say -p %d", leader);
    if (pid == getpid())
        return fail(error, "that is ftr itself; name another process");
    if (status.flags & PF_KTHREAD)
        return fail(error, "it is a kernel thread; 'ftr record --system-wide --sample sleep 10' "
                           "samples those too");
    if (status.state == THREAD_ZOMBIE && process_read_number(pid, pid, "Threads", 10) > 1)
        return fail(error, "its main thread has ended, so /proc no longer describes it; start it "
                           "under ftr instead");
    if (status.state == THREAD_ZOMBIE)
        return fail(error, "it has ended, and only waits for its parent, process %d, to notice",
                    status.parent);
    return may_open(pid, "maps") || refuse_other_user(pid, error);
}

/* Opening a process's memory takes the same right as ptrace. */
static bool check_permission(pid_t pid, struct error *error)
{
    int scope = 0;

    if (may_open(pid, "mem"))
        return true;
    read_setting("/proc/sys/kernel/yama/ptrace_scope", &scope);
    if (scope == 1 || scope == 2)
        return fail(error,
                    "Yama lets %s use ptrace on it (" YAMA_SETTING " is %d); run ftr as root, or "
                    "'sysctl " YAMA_SETTING "=0'",
                    scope == 1 ? "only root and its ancestors" : "only root", scope);
    if (scope == 3)
        return fail(error, "Yama forbids ptrace until the next boot (" YAMA_SETTING " is 3); start "
                           "it under ftr instead");
    return fail(error, "a security policy forbids ptrace on it; see the system's audit log");
}

struct thread_check {
    pid_t pid;
    struct error *error;
};

static bool is_unfit_thread(void *argument, pid_t tid)
{
    const struct thread_check *check = argument;
    char text[64];

    /* Another ftr's pause is over in a moment, and what that is doing shows then. */
    if (find_tracer(check->pid, tid, check->error) == TRACER_OTHER)
        return true;
    process_read_field(check->pid, tid, "x86_Thread_features", text, sizeof text);
    return strstr(text, "shstk") &&
           !fail(check->error, "it has a shadow stack, which forbids replacing return addresses; "
                               "start it without glibc.cpu.hwcaps=SHSTK in GLIBC_TUNABLES");
}

/* The loader's file may be in another root, or replaced by now, so this reads its memory. */
static bool has_recent_glibc(pid_t pid, uint64_t loader)
{
    char start[LOADER_VERSIONS_END];

    return process_read_memory(pid, loader, start, sizeof start) &&
           memmem(start, sizeof start, NEEDED_VERSION, sizeof NEEDED_VERSION);
}

static bool check_program(pid_t pid, struct error *error)
{
    AUTO_FREE char *path = format_text("/proc/%d/exe", pid);
    struct program_traits traits;
    char name[PATH_MAX] = "";
    uint64_t loader;

    errno = 0;
    traits = program_inspect(path);
    loader = process_read_auxiliary(pid, AT_BASE);
    if (is_shortage(errno))
        return fail(error, "cannot read /proc: %m");
    if (traits.is_elf && traits.machine != ARCH_ELF_MACHINE)
        return fail(error, "it %s", untraced_reason(UNTRACED_FOREIGN));
    if (traits.hazard && !traits.has_hooks)
        return fail(error, "its functions cannot be traced, as %s", traits.hazard);
    if (process_checks_leaks(pid))
        return fail(error, LEAK_CHECK_REASON "; start it under ftr instead");
    /* Then the kernel knows the loader as the program, whose headers follow its first bytes. */
    if (!loader && readlink(path, name, sizeof name - 1) > 0 && is_named_like_a_loader(name))
        loader = process_read_auxiliary(pid, AT_PHDR);
    if (!loader)
        return fail(error, "it is statically linked; link it without -static");
    return has_recent_glibc(pid, loader) ||
           fail(error, "it %s", untraced_reason(UNTRACED_OTHER_LIBC));
}

/* The id of the recorder whose pool it has, if that is still recording; else 0. */
static pid_t live_recorder(pid_t pid)
{
    mappings_t mappings = {0};
    uint32_t alive = 0;

    process_list_mappings(pid, UINT64_MAX, &mappings);
    array_for_each(mapping, &mappings) {
        uint64_t magic;

        if (!(alive & FUTEX_TID_MASK) && is_pool_mapping(mapping) &&
            process_read_memory(pid, mapping->start, &magic, sizeof magic) && magic == POOL_MAGIC)
            process_read_memory(pid, mapping->start + offsetof(struct pool, recorder_alive), &alive,
                                sizeof alive);
    }
    mappings_free(&mappings);
    return alive & FUTEX_TID_MASK;
}

static bool check_recorder(pid_t pid, struct error *error)
{
    pid_t recorder = live_recorder(pid);

    return !recorder || fail(error,
                             "another ftr, process %d, is recording it; change or end that "
                             "recording with 'ftr control'",
                             recorder);
}

static bool may_sample(pid_t pid)
{
    struct perf_event_attr event = {PERF_TYPE_SOFTWARE, sizeof event, PERF_COUNT_SW_DUMMY,
                                    .disabled = 1, .exclude_kernel = 1};
    int descriptor = syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);

    return descriptor >= 0 && close(descriptor) == 0;
}

bool offer_samples(pid_t pid, struct error *error)
{
    const struct error cause = *error;

    return may_sample(pid) &&
           fail(error, "%s. --sample alone works on it as it is, in 'ftr record' or 'ftr top'",
                cause.text);
}

bool may_enter(pid_t pid, struct error *error)
{
    if (!arch_threads.is_supported)
        error_set(error,
                  "ftr can enter a running process only on x86-64; start it under ftr instead");
    else if (check_permission(pid, error) && check_recorder(pid, error) &&
             process_any_thread(pid, is_unfit_thread, &(struct thread_check){pid, error}) !=
                 ANSWER_YES &&
             check_program(pid, error) && sandbox_may_allow(pid, error))
        return true;
    return offer_samples(pid, error);
}
