/* Programs that run for long, to be muted, switched, limited and kept in a ring. */
#include "scenario.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "libmcount/ftr.h"

COUNTED(tiny)
MARKER(rare)
MARKER(before)
MARKER(during)
MARKER(after)
MARKER(start)
MARKER(stop)

HELPER long argument(int index)
{
    return strtol(arguments[index], NULL, 10);
}

/* Short and frequent, with a callee that is not. */
KEEP long brief(long value)
{
    if (value % 100000 == 0)
        rare();
    EFFECT();
    return value + 1;
}

KEEP void *busy_worker(void *unused)
{
    call_times(brief, argument(0));
    EFFECT();
    return unused;
}

HELPER void run_threads(void *(*worker)(void *), int count)
{
    pthread_t threads[count];

    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, worker, (void *)i) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Prints whether brief's code has changed, and whether any page is writable and executable. */
KEEP void busy(void)
{
    unsigned char code[48];
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int loose = 0;

    memcpy(code, (const void *)brief, sizeof code);
    run_threads(busy_worker, 3);
    while (fgets(line, sizeof line, maps))
        loose |= strstr(line, " rwx") != NULL;
    printf("%d %d\n", memcmp(code, (const void *)brief, sizeof code) != 0, loose);
}

KEEP void self_modifying(void)
{
    volatile unsigned char *code = (volatile unsigned char *)brief;

    CHECK(mprotect((void *)((long)brief & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    busy_worker(NULL);
    *code = *code;
}

KEEP void sealed(void)
{
    const int set_deny_write_execute = 65;

    /* The runtime needs its first stubs before the seal. */
    rare();
    if (prctl(set_deny_write_execute, 1, 0, 0, 0))
        _exit(77);
    busy();
    EFFECT();
}

KEEP void *named_worker(void *number)
{
    pthread_setname_np(pthread_self(), number ? "io-thread-with-" : "compute");
    number ? before() : after();
    EFFECT();
    return NULL;
}

KEEP void named(void)
{
    run_threads(named_worker, 2);
}

static pthread_barrier_t barrier;

KEEP void waits_across(void)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    during();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    after();
    EFFECT();
}

KEEP void *switching_worker(void *is_other)
{
    if (is_other) {
        waits_across();
    } else {
        pthread_barrier_wait(&barrier);
        stop();
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        start();
        pthread_barrier_wait(&barrier);
    }
    EFFECT();
    return NULL;
}

KEEP void switched_by_another(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    run_threads(switching_worker, 2);
}

KEEP void leaves_span_open(void)
{
    ftr_span_begin("left open");
    during();
    EFFECT();
}

KEEP void annotated(void)
{
    char name[] = "load \033[2J";

    ftr_span_begin("outer");
    ftr_mark(name);
    ftr_span_begin("inner");
    before();
    ftr_span_end();
    leaves_span_open();
    ftr_span_end();
    ftr_span_end();
    ftr_trace_off();
    ftr_mark("unseen");
    rare();
    ftr_trace_on();
    after();
    printf("%d\n", ftr_is_traced());
}

KEEP void query(long steps)
{
    call_times(tiny, steps);
    EFFECT();
}

KEEP void reindex(void)
{
    usleep(argument(1));
    EFFECT();
}

KEEP void reply(void)
{
    EFFECT();
}

/* It ends in a tail call, if the compiler makes those. */
KEEP void handle(int is_slow)
{
    query(100);
    if (is_slow)
        reindex();
    reply();
}

KEEP void serve(long requests, long slow)
{
    for (long i = 0; i < requests; i++)
        handle(i == slow);
    EFFECT();
}

KEEP void *server_thread(void *number)
{
    serve(argument(0), number ? -1 : argument(0) / 2);
    EFFECT();
    return NULL;
}

/* Takes the requests for each thread, and the microseconds that one of them is to sleep. */
KEEP void server(void)
{
    run_threads(server_thread, 2);
}

KEEP void deep(int levels, void (*action)(void))
{
    levels ? deep(levels - 1, action) : action();
    EFFECT();
}

KEEP void die(void)
{
    query(200000);
    after();
    raise(argument(0));
    EFFECT();
}

KEEP void crash(void)
{
    before();
    deep(300, die);
    EFFECT();
}

KEEP void bursts(void)
{
    for (int burst = 0; burst < 2; burst++) {
        query(argument(0));
        start();
        /* The test answers once the snapshot is in the file. */
        puts("waiting");
        fflush(stdout);
        CHECK(getchar() == '\n');
    }
    ftr_snapshot();
}

/* The second request comes while the first is being copied, or soon before or after. */
KEEP void asks_twice(void)
{
    query(1000000);
    ftr_snapshot();
    query(argument(0));
    after();
    ftr_snapshot();
    puts("waiting");
    fflush(stdout);
    CHECK(getchar() == '\n');
}

/* The test stops the recorder meanwhile. */
KEEP void asks_and_runs_on(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    CHECK(getchar() == '\n');
    before();
    ftr_snapshot();
    puts("asked");
    fflush(stdout);
    query(1000000);
    after();
}

static jmp_buf way_out;

KEEP void timed(void)
{
    longjmp(way_out, 1);
}

KEEP void unwinds_then_returns(void)
{
    if (!setjmp(way_out))
        timed();
    usleep(20000);
    start();
    EFFECT();
}

KEEP void fork_worker(void)
{
    pid_t child = fork();

    if (child == 0) {
        query(200000);
        _exit(0);
    }
    wait_for_success(child);
}

CALLER(forks, fork_worker)

/* On one CPU the parent goes on first, and has filled its ring by the time that the child runs. */
KEEP void forks_and_goes_on(void)
{
    cpu_set_t one = {0};

    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();

        if (child == 0) {
            during();
            _exit(0);
        }
        call_times(tiny, 200000);
        wait_for_success(child);
    }
}

KEEP void *short_lived(void *unused)
{
    during();
    EFFECT();
    return unused;
}

HELPER void run_short_lived(void)
{
    run_threads(short_lived, 1);
}

KEEP void many_threads(void)
{
    for (long i = 0; i < argument(0); i++)
        run_short_lived();
}

KEEP void threads_on_request(void)
{
    repeat_on_request(run_short_lived);
}

KEEP void on_request(void)
{
    repeat_on_request(during);
}
