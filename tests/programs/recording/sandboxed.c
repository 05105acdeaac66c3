/* Programs that restrict themselves, and go on making calls that are new to the tracer. */
#include "scenario.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { TIMES = 100000 };

COUNTED(before)
COUNTED(inside)
COUNTED(in_thread)

static UNTRACED void work_and_say_so(void)
{
    call_times(inside, TIMES);
    CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
}

static UNTRACED void prepare(void)
{
    stop_profiling_timer();
    call_times(before, 10);
}

KEEP void strict(void)
{
    prepare();
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    work_and_say_so();
    syscall(SYS_exit, 0);
}

/* The first has its arguments ready before its number, and the second has not. */
KEEP void strict_inline(void)
{
    static volatile int no_filter;
    long result;

    prepare();
    if (arguments[0])
        __asm__ volatile("mov %1, %%eax; syscall"
                         : "=a"(result)
                         : "i"(SYS_prctl), "D"(PR_SET_SECCOMP), "S"(SECCOMP_MODE_STRICT)
                         : "rcx", "r11", "memory");
    else
        __asm__ volatile("xor %%ecx, %%ecx; mov %1, %%rax; mov %%ecx, %%edi; mov %%ecx, %%esi;"
                         "mov %2, %%edx; syscall"
                         : "=&a"(result)
                         : "i"(SYS_seccomp), "m"(no_filter)
                         : "rcx", "r11", "rdi", "rsi", "rdx", "memory");
    CHECK(result == 0);
    work_and_say_so();
    syscall(SYS_exit, 0);
}

KEEP void without_counter(void)
{
    prepare();
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    work_and_say_so();
}

/* Takes each argument up to "--" for a system call's name. Returns the arguments after that. */
static UNTRACED char **load_filter(uint32_t usual, uint32_t named)
{
    scmp_filter_ctx filter = seccomp_init(usual);
    char **each = arguments;

    for (; *each && strcmp(*each, "--") != 0; each++)
        CHECK(seccomp_rule_add(filter, named, seccomp_syscall_resolve_name(*each), 0) == 0);
    CHECK(seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0 && seccomp_load(filter) == 0);
    return *each ? each + 1 : each;
}

static UNTRACED void work_then_run(char **command)
{
    work_and_say_so();
    if (*command)
        CHECK(execv(*command, command) == 0);
}

KEEP void allow_only(void)
{
    prepare();
    work_then_run(load_filter(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW));
    _exit(0);
}

KEEP void kill_for(void)
{
    prepare();
    work_then_run(load_filter(SCMP_ACT_ALLOW, SCMP_ACT_KILL_PROCESS));
}

KEEP void fail_for(void)
{
    prepare();
    work_then_run(load_filter(SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(EPERM)));
}

KEEP void just_work(void)
{
    work_and_say_so();
}

static volatile int threads_at_work, may_stop;

static UNTRACED void *keep_calling(void *unused)
{
    __atomic_add_fetch(&threads_at_work, 1, __ATOMIC_SEQ_CST);
    while (!may_stop)
        call_times(in_thread, 100);
    __atomic_sub_fetch(&threads_at_work, 1, __ATOMIC_SEQ_CST);
    for (;;)
        pause();
    return unused;
}

/* The filter comes for every thread, while others are in the hooks. */
KEEP void kill_threads_for(void)
{
    enum { THREADS = 3 };
    pthread_t thread;

    prepare();
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, keep_calling, NULL) == 0);
    while (threads_at_work < THREADS)
        usleep(1000);
    load_filter(SCMP_ACT_ALLOW, SCMP_ACT_KILL_PROCESS);
    work_and_say_so();
    may_stop = 1;
    while (threads_at_work)
        usleep(1000);
}

/* Runs a command with one advice of madvise refused, as gVisor refuses several. */
KEEP void refuse_advice(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    stop_profiling_timer();
    CHECK(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(madvise), 1,
                           SCMP_A2(SCMP_CMP_EQ, strtol(arguments[0], NULL, 10))) == 0);
    CHECK(seccomp_load(filter) == 0 && execv(arguments[1], arguments + 1) == 0);
}

/* The child is made without libc, so only the kernel or the hooks can notice it. */
KEEP void fork_and_work(void)
{
    pid_t child;

    prepare();
    child = syscall(SYS_fork);
    work_and_say_so();
    if (child == 0)
        _exit(0);
    wait_for_success(child);
}
