/* Programs that make it dangerous to record values. */
#include "../recording/scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "find_pool.h"

KEEP long measure(const char *text, long double weight)
{
    return (long)strlen(text) + (long)weight;
}

/* Unlike `measure`, it has no value that only C can capture. */
KEEP long count(const char *text, long more)
{
    return (long)strlen(text) + more;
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

enum { PAGE = 4096 };

static UNTRACED char *map_page(char *place, int file)
{
    char *page = mmap(place, PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

    CHECK(page == place);
    return file < 0 ? memcpy(page, "text", sizeof "text") : page;
}

/* One page lies between two files, and the other is where a file has been. */
KEEP void among_files(void)
{
    char *area = mmap(NULL, 5L * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int file = memfd_create("file", 0);
    char *between, *after;

    stop_profiling_timer();
    map_page(area, file);
    map_page(area + 3L * PAGE, file);
    CHECK(munmap(map_page(area + 2L * PAGE, file), PAGE) == 0);
    after = map_page(area + 2L * PAGE, -1);
    between = map_page(area + PAGE, -1);
    CHECK(measure(between, 1) == 5 && measure(after, 1) == 5);
    CHECK(madvise(area + 4L * PAGE, PAGE, MADV_DONTNEED) == 0);
    forbid_reading("unseen");
    CHECK(measure(between, 1) == 5 && measure(after, 1) == 5);
}

static UNTRACED __attribute__((noinline)) void count_times(int times)
{
    while (times--)
        CHECK(count("text", 1) == 5);
}

enum { PROGRAM_SIZE = 64 };

static UNTRACED unsigned char *first_program(void)
{
    return find_pool()->plan_space + PLAN_ALIGNMENT + sizeof(struct plan);
}

KEEP void erase(void)
{
    unsigned char *program = first_program();

    count_times(4);
    memset(program, 0, PROGRAM_SIZE);
    count_times(4);
}

/* The first call of a function makes the runtime look at the change. */
KEEP void replace_plan(void)
{
    const uint32_t offset = PLAN_SPACE - sizeof(struct plan);
    struct pool *pool = find_pool();

    count_times(4);
    memcpy(pool->plan_space + offset, &(struct plan){.actions = ACTION_TRACE_OFF},
           sizeof(struct plan));
    pool_state_plan(pool, pool->probes[pool->last_probe].hook, offset);
    pool_publish_changes(pool);
    once();
    count_times(1);
    once();
}

KEEP int rest(int microseconds)
{
    return usleep(microseconds) + 1;
}

KEEP int jumps_to_rest(int microseconds)
{
    return rest(microseconds);
}

KEEP void end_timed_call_in_hook(void)
{
    for (int i = 0; i < 4; i++)
        CHECK(rest(0));
    CHECK(jumps_to_rest(20000));
}

/* Overwrites the capture program, mostly with small numbers, as those make plausible steps. */
static UNTRACED void scribble(int rounds, int changes, void (*call)(void))
{
    unsigned char *program = first_program(), intact[PROGRAM_SIZE];
    unsigned seed = 1;

    memcpy(intact, program, sizeof intact);
    for (int round = 0; round < rounds; round++) {
        memcpy(program, intact, sizeof intact);
        for (int change = 0; change < changes; change++)
            program[rand_r(&seed) % PROGRAM_SIZE] = rand_r(&seed) % (change % 4 ? 9 : 256);
        call();
    }
}

KEEP void scribble_on_measure(void)
{
    once();
    scribble(5000, 12, once);
}

static UNTRACED void count_in_child(void)
{
    int status;

    if (fork() == 0) {
        count_times(3);
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
}

/* The first call compiles nothing for the entry, so each child does. */
KEEP void scribble_on_count(void)
{
    count_times(1);
    scribble(500, 3, count_in_child);
}
