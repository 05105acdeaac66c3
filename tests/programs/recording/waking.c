/* Processes that the recorder's signal must not reach, or cannot, when SIGUSR1 switches tracing on.
 */
#include "scenario.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "libmcount/ftr.h"

enum { MANY = 100000 };

COUNTED(step)

KEEP long with_pushes(long value)
{
    long first = step(value), second = step(first), third = step(second), fourth = step(third);

    return step(fourth) - fourth + third - second + first - 2;
}

HELPER void forbid(int number, unsigned action)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

static UNTRACED void fail(int signal)
{
    _exit(signal);
}

HELPER void become(const char *kind)
{
    sigset_t all;

    sigfillset(&all);
    if (strcmp(kind, "blocking") == 0)
        CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    call_times(step, MANY);
    if (strcmp(kind, "without_handlers") == 0)
        forbid(SYS_rt_sigreturn, SECCOMP_RET_KILL_PROCESS);
    if (strcmp(kind, "without_code_changes") == 0)
        forbid(SYS_madvise, SECCOMP_RET_ERRNO | EPERM);
    if (strcmp(kind, "untraced") == 0)
        forbid(SYS_gettid, SECCOMP_RET_ERRNO | EPERM);
    if (strcmp(kind, "untraced") == 0 || strcmp(kind, "with_own_handler") == 0)
        CHECK(signal(SIGUSR1, fail) != SIG_ERR);
}

/* A later child shows when the recorder has been through all of them. */
KEEP void worker(void)
{
    int ready[2], go[2];
    pid_t child, last;
    sigset_t wake, none;
    char byte;

    CHECK(pipe(ready) == 0 && pipe(go) == 0);
    if ((child = fork()) == 0) {
        become(arguments[0]);
        CHECK(write(ready[1], "", 1) == 1 && read(go[0], &byte, 1) == 1);
        call_times(step, 1000);
        _exit(0);
    }
    CHECK(read(ready[0], &byte, 1) == 1);
    if ((last = fork()) == 0) {
        sigemptyset(&none);
        sigfillset(&wake);
        CHECK(sigprocmask(SIG_BLOCK, &wake, NULL) == 0 && write(ready[1], "", 1) == 1);
        sigsuspend(&none);
        _exit(0);
    }
    CHECK(read(ready[0], &byte, 1) == 1 && raise(SIGUSR1) == 0);
    wait_for_success(last);
    CHECK(write(go[1], "", 1) == 1);
    wait_for_success(child);
}

static void (*previous)(int);

static UNTRACED void chain(int signal)
{
    previous(signal);
}

KEEP void chained(void)
{
    previous = signal(SIGUSR1, chain);
    call_times(step, MANY);
    raise(SIGUSR1);
    call_times(step, 1000);
}

static UNTRACED void *meet_new_sites(void *unused)
{
    __asm__ volatile(".rept 20000\ncall step\n.endr" ::
                         : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
    step(0);
    EFFECT();
    return unused;
}

KEEP void nothing(void)
{
}

/* Another thread makes first calls all through each exec, while the switches keep coming. */
KEEP void execs(void)
{
    for (int i = 0; i < 60; i++) {
        pid_t child = fork();
        pthread_t thread;
        int status;

        if (!child) {
            CHECK(pthread_create(&thread, NULL, meet_new_sites, NULL) == 0);
            usleep(1000);
            execl("./app", "./app", "nothing", NULL);
        }
        while (waitpid(child, &status, WNOHANG) <= 0) {
            raise(SIGUSR1);
            usleep(100);
        }
        CHECK(status == 0);
    }
}

static UNTRACED void *switch_on(void *unused)
{
    ftr_trace_on();
    return unused;
}

/* The hooks are being put back while the children are forked. */
KEEP void forks(void)
{
    for (int i = 0; i < 30; i++) {
        pthread_t thread;
        pid_t child;

        if ((child = fork()) == 0) {
            call_times(step, MANY);
            CHECK(pthread_create(&thread, NULL, switch_on, NULL) == 0);
            if ((child = fork()) == 0) {
                ftr_trace_on();
                call_times(step, 1);
                _exit(0);
            }
            wait_for_success(child);
            _exit(0);
        }
        wait_for_success(child);
    }
}

/* It is position-dependent, and takes the addresses to which the bytes of pushes would jump. */
KEEP void fixed_arena(void)
{
    call_times(with_pushes, MANY);
    CHECK(mmap((void *)0x41000000, 0x40000000, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED);
    ftr_trace_on();
    call_times(with_pushes, 1000);
}

/* A child switches itself off, and the parent goes on with few calls until its input ends. */
KEEP void child_goes_off(void)
{
    pid_t child = fork();

    if (!child) {
        ftr_trace_off();
        _exit(0);
    }
    wait_for_success(child);
    while (getchar() != EOF)
        ;
}
