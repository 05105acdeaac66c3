/* Scenarios with known numbers of page faults and context switches. */
#include "scenario.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

enum { PAGE = 4096 };

HELPER char *fresh_pages(long count)
{
    char *pages =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
    return pages;
}

HELPER void write_to(volatile char *pages, long count)
{
    for (long page = 0; page < count; page++)
        pages[page * PAGE] = 1;
}

KEEP void touch(char *pages, long count)
{
    write_to(pages, count);
}

/* The kernel takes these faults, as it writes. */
KEEP void fill(char *pages, long count)
{
    for (long page = 0; page < count; page++)
        CHECK(getcwd(pages + page * PAGE, PAGE));
}

KEEP void nap(void)
{
    usleep(20000);
    EFFECT();
}

KEEP void spin(void)
{
    struct timespec start, now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 20000000);
}

MARKER(leaf)

/* A thousand call sites, each new to the runtime, and enough calls to fill many chunks. */
#define TEN(call) call call call call call call call call call call
KEEP void idle(void)
{
    TEN(TEN(TEN(leaf();)))
    for (int i = 0; i < 50000; i++)
        leaf();
    EFFECT();
}

KEEP void outer(char *pages)
{
    write_to(pages, 7);
    touch(pages + 7 * PAGE, 1000);
    EFFECT();
}

/* So that the faults on the stack are over before any that are counted. */
static UNTRACED __attribute__((noinline)) void grow_stack(void)
{
    volatile char stack[4 * PAGE];

    write_to(stack, 4);
}

/* The same for code. */
HELPER void warm_up(void)
{
    grow_stack();
    CHECK(getcwd(fresh_pages(1), PAGE));
    madvise((void *)((uintptr_t)idle & -PAGE), 2 * PAGE, MADV_POPULATE_READ);
}

void known_counts(void)
{
    warm_up();
    outer(fresh_pages(1007));
    fill(fresh_pages(30), 30);
    idle();
    for (int i = 0; i < 3; i++)
        nap();
    spin();
}

#define FOR_TEN(action, name)                                                                      \
    action(name##0) action(name##1) action(name##2) action(name##3) action(name##4)                \
        action(name##5) action(name##6) action(name##7) action(name##8) action(name##9)
#define CALL(name) name();
#define TEN_MARKERS(name) TEN_MORE(MARKER, name)
#define TEN_CALLS(name) TEN_MORE(CALL, name)
#define TEN_MORE(action, name)                                                                     \
    action(name##a) action(name##b) action(name##c) action(name##d) action(name##e)                \
        action(name##f) action(name##g) action(name##h) action(name##i) action(name##j)

FOR_TEN(TEN_MARKERS, fresh)

void new_functions(void)
{
    FOR_TEN(TEN_CALLS, fresh)
    EFFECT();
}

static jmp_buf landing;

KEEP void touch_and_jump(char *pages, long count)
{
    write_to(pages, count);
    longjmp(landing, 1);
}

KEEP void touch_and_exit(char *pages, long count)
{
    write_to(pages, count);
    exit(0);
}

void ways_out(void)
{
    if (!setjmp(landing))
        touch_and_jump(fresh_pages(500), 500);
    touch_and_exit(fresh_pages(800), 800);
}

HELPER int open_descriptors(void)
{
    int count = 0;

    for (int descriptor = 0; descriptor < 1024; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

HELPER int lines_of_maps_with(const char *word)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int count = 0;

    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, word) != NULL;
    fclose(maps);
    return count;
}

static pthread_barrier_t all_alive;

static UNTRACED void *worker(void *pages)
{
    grow_stack();
    touch(pages, 3);
    pthread_barrier_wait(&all_alive);
    return NULL;
}

HELPER void run_workers(int count)
{
    pthread_t threads[count];

    pthread_barrier_init(&all_alive, NULL, count);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, worker, fresh_pages(3)) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

void many_threads(void)
{
    int before = lines_of_maps_with("perf_event");

    run_workers((int)strtol(arguments[0], NULL, 10));
    CHECK(lines_of_maps_with("perf_event") == before);
}

static volatile bool is_over;

/* Any descriptor of the runtime's would show up here, or be replaced, or lose the pipe a byte. */
static UNTRACED void *churn(void *unused)
{
    while (!is_over) {
        int ends[2];
        char bytes[2];

        CHECK(close_range(3, ~0U, 0) == 0 && pipe2(ends, O_NONBLOCK) == 0);
        CHECK(ends[0] == 3 && ends[1] == 4 && write(4, "x", 1) == 1);
        CHECK(dup(3) == 5 && read(5, bytes, 2) == 1);
    }
    return unused;
}

void descriptors_reused(void)
{
    pthread_t thread;

    CHECK(open_descriptors() == 3);
    CHECK(pthread_create(&thread, NULL, churn, NULL) == 0);
    for (int i = 0; i < 20; i++)
        run_workers(5);
    is_over = true;
    pthread_join(thread, NULL);
}

void descriptors_exhausted(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}) == 0);
    while (dup(0) >= 0)
        ;
    run_workers(100);
}

HELPER void wait_for_child(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void after_exec(void)
{
    warm_up();
    touch(fresh_pages(200), 200);
}

void fork_and_exec(void)
{
    pid_t child = fork();

    if (child == 0) {
        /* It fails in a process with a second thread. */
        CHECK(unshare(CLONE_THREAD) == 0);
        warm_up();
        outer(fresh_pages(1007));
        execl("/proc/self/exe", "app", "after_exec", NULL);
    }
    wait_for_child(child);
}

MARKER(in_vfork)

void vfork_child(void)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

    if (child == 0) {
        in_vfork(); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
    wait_for_child(child);
    after_exec();
}

static volatile sig_atomic_t ticks, is_child;

KEEP void on_tick(int number)
{
    pid_t child;

    (void)number;
    if (++ticks % 8)
        return;
    child = (pid_t)syscall(SYS_fork);
    if (child == 0)
        is_child = true;
    else
        wait_for_child(child);
}

/* A child goes on in the middle of a hook, where its parent's events are not mapped. */
void fork_in_handler(void)
{
    signal(SIGALRM, on_tick);
    while (ticks < 400 && !is_child) {
        sig_atomic_t seen = ticks;

        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
        while (ticks == seen)
            leaf();
    }
    if (is_child)
        _exit(0);
    after_exec();
}

void sandboxed(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    run_workers(1);
    warm_up();
    fill(fresh_pages(30), 30);
}
