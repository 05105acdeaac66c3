/*
 * Planted holders, chains and deadlocks; the argument names one. A holder starts its slow work only
 * once its waiter is asleep, so the waits have a least length on any machine.
 */
#include "case.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { SLOW_US = 150000, USUAL_CALLS = 20 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
static sem_t started;
static atomic_int waiting_tid, janitor_tid;
static int has_job;

/* A thread also sleeps on a futex while it waits for the recorder. */
static int is_own_futex(uintptr_t address)
{
    return address == (uintptr_t)&table_lock || address == (uintptr_t)&log_lock ||
           address - (uintptr_t)&ready < sizeof ready;
}

static void await_sleep(const atomic_int *tid)
{
    for (int is_asleep = 0; !is_asleep; usleep(500)) {
        char text[64], *rest;
        FILE *file;

        snprintf(text, sizeof text, "/proc/self/task/%d/syscall", *tid);
        if (!(file = fopen(text, "re")))
            continue;
        if (fgets(text, sizeof text, file))
            is_asleep =
                strtol(text, &rest, 10) == SYS_futex && is_own_futex(strtoul(rest, NULL, 16));
        fclose(file);
    }
}

static pthread_t start(void *(*run)(void *), const char *name)
{
    pthread_t thread;

    pthread_create(&thread, NULL, run, NULL);
    pthread_setname_np(thread, name);
    sem_wait(&started);
    return thread;
}

KEEP static void handle(void)
{
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
    EFFECT();
}

KEEP static void rewrite_table(void)
{
    await_sleep(&waiting_tid);
    usleep(SLOW_US);
    EFFECT();
}

KEEP static void log_line(void)
{
    janitor_tid = gettid();
    pthread_mutex_lock(&log_lock);
    pthread_mutex_unlock(&log_lock);
    EFFECT();
}

static void (*janitor_work)(void) = rewrite_table;

KEEP static void compact(void)
{
    pthread_mutex_lock(&table_lock);
    sem_post(&started);
    janitor_work();
    pthread_mutex_unlock(&table_lock);
    EFFECT();
}

KEEP static void *run_janitor(void *unused)
{
    compact();
    return unused;
}

KEEP static void flush_log(void)
{
    pthread_mutex_lock(&log_lock);
    sem_post(&started);
    await_sleep(&janitor_tid);
    rewrite_table();
    pthread_mutex_unlock(&log_lock);
    EFFECT();
}

KEEP static void *run_logger(void *unused)
{
    flush_log();
    return unused;
}

static void holder(void)
{
    pthread_t janitor;

    for (int i = 0; i < USUAL_CALLS; i++)
        handle();
    janitor = start(run_janitor, "janitor");
    waiting_tid = gettid();
    handle();
    pthread_join(janitor, NULL);
}

static void chain(void)
{
    pthread_t logger = start(run_logger, "logger");

    janitor_work = log_line;
    holder();
    pthread_join(logger, NULL);
}

KEEP static void *run_worker(void *unused)
{
    pthread_mutex_lock(&table_lock);
    sem_post(&started);
    waiting_tid = gettid();
    while (!has_job)
        pthread_cond_wait(&ready, &table_lock);
    pthread_mutex_unlock(&table_lock);
    return unused;
}

/* The worker is idle first, and then cannot get its mutex back. */
KEEP static void signal_early(void)
{
    pthread_t worker = start(run_worker, "worker");

    rewrite_table();
    pthread_mutex_lock(&table_lock);
    has_job = 1;
    pthread_cond_signal(&ready);
    usleep(SLOW_US);
    pthread_mutex_unlock(&table_lock);
    pthread_join(worker, NULL);
}

KEEP static void *run_watchdog(void *unused)
{
    sem_post(&started);
    await_sleep(&janitor_tid);
    await_sleep(&waiting_tid);
    kill(getpid(), SIGKILL);
    return unused;
}

KEEP static void deadlock(void)
{
    start(run_watchdog, "watchdog");
    pthread_mutex_lock(&log_lock);
    janitor_work = log_line;
    start(run_janitor, "janitor");
    waiting_tid = gettid();
    handle();
    EFFECT();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"holder", holder},
                     {"chain", chain},
                     {"signal_early", signal_early},
                     {"deadlock", deadlock}};

    sem_init(&started, 0, 0);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (argc == 2 && strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    return 0;
}
