/* Programs that make it dangerous to record values. */
#include "../recording/scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "find_pool.h"

KEEP long measure(const char *text, long double weight)
{
    return (long)strlen(text) + (long)weight;
}

#define CALL_INLINE(number, first, second, third)                                                  \
    ({                                                                                             \
        long result;                                                                               \
        __asm__ volatile("syscall"                                                                 \
                         : "=a"(result)                                                            \
                         : "0"((long)(number)), "D"((long)(first)), "S"((long)(second)),           \
                           "d"(third)                                                              \
                         : "rcx", "r11", "memory");                                                \
        result;                                                                                    \
    })
#define EXPANDED(macro, ...) macro(__VA_ARGS__)

static UNTRACED void forbid_reading(const char *way)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    __typeof__(&prctl) own_prctl = dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl");

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
#ifdef INLINE_CALL
    CHECK(EXPANDED(CALL_INLINE, INLINE_CALL, &filter) == 0);
    return;
#endif
    if (strcmp(way, "unseen") == 0)
        CHECK(own_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    else if (strcmp(way, "prctl") == 0)
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    else
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

KEEP void once(void)
{
    CHECK(measure("text", 1) == 5);
}

/* sandbox prctl|seccomp|unseen|inline [COMMAND...] */
KEEP void sandbox(void)
{
    stop_profiling_timer();
    once();
    forbid_reading(arguments[0]);
    once();
    if (arguments[1])
        CHECK(execv(arguments[1], arguments + 1) == 0);
}

/* Overwrites the capture programs, mostly with small numbers, as those make plausible steps. */
KEEP void scribble(void)
{
    unsigned char *plans = find_pool()->plan_space, intact[256];
    unsigned seed = 1;

    once();
    memcpy(intact, plans, sizeof intact);
    for (int round = 0; round < 5000; round++) {
        memcpy(plans, intact, sizeof intact);
        for (int change = 0; change < 12; change++)
            plans[PLAN_ALIGNMENT + sizeof(struct plan) + rand_r(&seed) % 64] =
                rand_r(&seed) % (change % 4 ? 9 : 256);
        once();
    }
}
