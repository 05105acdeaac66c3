/*
 * States changes in the pool as the recorder would, undoes them, and checks its own code. With
 * -DLIBRARY it is the library that some of the scenarios load.
 */
#include "case.h"

#ifdef LIBRARY

COUNTED(library_step)

void (*at_unload)(void);

static UNTRACED __attribute__((destructor)) void unload(void)
{
    if (at_unload)
        at_unload();
}

#else

#include "scenario.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "find_pool.h"
#include "libmcount/ftr.h"

enum { CODE_SIZE = 64, THREADS = 3, ROUNDS = 100 };

typedef long counted_t(long);

struct code {
    unsigned char bytes[CODE_SIZE];
    void *hook; /* what its trampoline calls, if it has one */
};

struct subject {
    counted_t *function;
    uint32_t first_probe, last_probe;
    struct code original;
};

static struct pool *pool;
static struct subject subject;

COUNTED(step)
COUNTED(other_step)

/* All calls come from here, so that a change meets a site that exists. */
KEEP UNTRACED void call(counted_t *function, long times)
{
    call_times(function, times);
}

HELPER struct code read_code(counted_t *function)
{
    const unsigned char *start = (const unsigned char *)function;
    struct code code = {{0}, NULL};

    memcpy(code.bytes, start, CODE_SIZE);
#ifdef __x86_64__
    /* A patched function starts with a jump to a call through a pointer. */
    start += *start == 0xf3 ? 4 : 0;
    if (*start == 0xe9) {
        int32_t distance;

        for (; *start == 0xe9; start += 5 + distance)
            memcpy(&distance, start + 1, sizeof distance);
        CHECK(start[0] == 0xff && start[1] == 0x15);
        memcpy(&distance, start + 2, sizeof distance);
        memcpy(&code.hook, start + 6 + distance, sizeof code.hook);
    }
#endif
    return code;
}

HELPER bool has_own_code(void)
{
    struct code now = read_code(subject.function);

    /* A patch that has been put back may be another jump, to a landing pad. */
    return subject.original.hook ? now.hook == subject.original.hook
                                 : memcmp(&now, &subject.original, sizeof now) == 0;
}

/* Its first call makes its probes. */
HELPER void choose(counted_t *function)
{
    pool = pool ? pool : find_pool();
    subject = (struct subject){function, pool->last_probe + 1, 0, read_code(function)};
    call(function, 1);
    subject.last_probe = pool->last_probe;
    CHECK(subject.last_probe >= subject.first_probe);
}

HELPER void state_plan(uint32_t offset_and_muting)
{
    for (uint32_t probe = subject.first_probe; probe <= subject.last_probe; probe++)
        pool_state_plan(pool, probe, offset_and_muting);
    pool_publish_changes(pool);
}

/* Any call of ftr.h makes the runtime look. Without a ring, this one does nothing else. */
HELPER void change_plan(uint32_t offset_and_muting)
{
    state_plan(offset_and_muting);
    ftr_snapshot();
}

HELPER void change_tracing(enum tracing tracing)
{
    pool_state_tracing(pool, tracing, 0);
    ftr_snapshot();
}

KEEP void mute_and_unmute(void)
{
    choose(step);
    for (int round = 0; round < 3; round++) {
        change_plan(PLAN_MUTED);
        CHECK(!has_own_code());
        call(step, 1000);
        call(other_step, 100);
        change_plan(0);
        CHECK(has_own_code());
        call(step, 10);
    }
}

KEEP void notice_at_a_new_chunk(void)
{
    choose(step);
    call(other_step, 1);
    state_plan(PLAN_MUTED);
    call(other_step, LARGE_CHUNK_SIZE / RECORD_SIZE);
    CHECK(!has_own_code());
    call(step, 1000);
    state_plan(0);
    call(other_step, LARGE_CHUNK_SIZE / RECORD_SIZE);
    CHECK(has_own_code());
    call(step, 10);
}

KEEP void unmute_in_a_child(void)
{
    pid_t child;

    choose(step);
    change_plan(PLAN_MUTED);
    if ((child = fork()) == 0) {
        change_plan(0);
        CHECK(has_own_code());
        call(step, 10);
        _exit(0);
    }
    wait_for_success(child);
    ftr_snapshot();
    CHECK(has_own_code());
    call(step, 100);
}

/* At the end of the plan space, which the recorder does not reach here. */
HELPER uint32_t store_plan(int index, struct plan plan)
{
    uint32_t offset = PLAN_SPACE - (1 + index) * sizeof plan;

    memcpy(pool->plan_space + offset, &plan, sizeof plan);
    return offset;
}

KEEP void replace_and_withdraw_a_plan(void)
{
    choose(step);
    change_plan(store_plan(0, (struct plan){.actions = ACTION_TRACE_OFF}));
    call(other_step, 1);
    call(step, 1);
    call(other_step, 1000);
    change_plan(store_plan(1, (struct plan){.actions = ACTION_TRACE_ON}));
    call(step, 1);
    call(other_step, 10);
    change_plan(0);
    ftr_trace_off();
    call(step, 1);
    call(other_step, 1000);
    ftr_trace_on();
    call(step, 100);
    call(other_step, 100);
}

KEEP void switch_and_switch_back(void)
{
    choose(step);
    change_tracing(TRACING_OFF);
    CHECK(has_own_code());
    call(step, 1000);
    change_tracing(TRACING_ON);
    call(step, 10);
    /* The recorder's word overrides the program's, even if it says the same again. */
    ftr_trace_off();
    change_tracing(TRACING_ON);
    call(step, 100);
    change_tracing(TRACING_OFF);
    call(step, 100000);
    call(other_step, 1000);
    CHECK(!has_own_code());
    /* Nothing else would make a process look that has no hooks left. */
    raise(SIGUSR1);
    /* If the recorder is just sending its own signal, that one is taken for this and acts later. */
    for (int i = 0; i < 10000 && !has_own_code(); i++)
        usleep(1000);
    CHECK(has_own_code());
    call(step, 200);
    call(other_step, 20);
    change_tracing(TRACING_FINISHED);
    CHECK(!has_own_code());
    raise(SIGUSR1);
    call(step, 1000);
}

static bool is_over;
static long steps;

static UNTRACED void *run_steps(void *unused)
{
    while (!shared_load(&is_over)) {
        call(step, 100);
        call(other_step, 1);
        shared_add(&steps, 1);
        sched_yield();
    }
    return unused;
}

KEEP void change_under_threads(void)
{
    pthread_t threads[THREADS];
    uint32_t plan;

    choose(step);
    plan = store_plan(0, (struct plan){.actions = ACTION_TRACE_ON});
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, run_steps, NULL) == 0);
    for (int round = 0; round < 3 * ROUNDS; round++) {
        change_plan(round % 3 == 0 ? PLAN_MUTED : round % 3 == 1 ? plan : 0);
        /* By then some thread has been all the way round its loop. */
        for (long before = shared_load(&steps); shared_load(&steps) <= before + THREADS;)
            sched_yield();
    }
    shared_store(&is_over, true);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(has_own_code());
    printf("%ld\n", steps);
}

static inline __attribute__((always_inline)) long inlined(long value)
{
    EFFECT();
    return value + 1;
}

KEEP UNTRACED long first_copy(long value)
{
    return inlined(value);
}

KEEP UNTRACED long second_copy(long value)
{
    return inlined(value + 1) - 1;
}

/* Under --auto-mute. The copies share an exit, so the second must have no entry either. */
KEEP void call_a_new_copy_of_a_muted_function(void)
{
    choose(first_copy);
    while (has_own_code())
        call(first_copy, 1000);
    choose(second_copy);
    CHECK(!has_own_code());
}

KEEP long slow(long value)
{
    usleep(50000);
    return value + 1;
}

KEEP long jumps_to_slow(long value)
{
    return slow(value);
}

KEEP void end_a_timed_call_with_a_jump(void)
{
    call(jumps_to_slow, 1);
}

HELPER void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);

    CHECK(library);
    return library;
}

static UNTRACED void unmute(void)
{
    change_plan(0);
}

KEEP void unmute_around_dlclose(void)
{
    void *library = load("./one.so"), *other = load("./other.so");

    choose((counted_t *)dlsym(library, "library_step"));
    change_plan(PLAN_MUTED);
    CHECK(dlclose(other) == 0 && !has_own_code());
    unmute();
    CHECK(has_own_code());
    call(subject.function, 10);

    other = load("./other.so");
    *(void (**)(void))dlsym(other, "at_unload") = unmute;
    change_plan(PLAN_MUTED);
    CHECK(!has_own_code() && dlclose(other) == 0 && has_own_code());
    call(subject.function, 100);

    /* Other code has taken the library's place, and by chance has the muted bytes. */
    change_plan(PLAN_MUTED);
    subject.original = read_code(subject.function);
    subject.original.hook = NULL;
    CHECK(dlclose(library) == 0);
    other = (void *)((uintptr_t)subject.function & -getpagesize());
    CHECK(mmap(other, 2 * getpagesize(), PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == other);
    memcpy((void *)subject.function, subject.original.bytes, CODE_SIZE);
    unmute();
    CHECK(memcmp((void *)subject.function, subject.original.bytes, CODE_SIZE) == 0);
}

KEEP void unmute_when_code_may_not_be_written(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROT_READ | PROT_WRITE | PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};

    choose(step);
    change_plan(PLAN_MUTED);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    unmute();
    call(step, 10);
}

#endif
