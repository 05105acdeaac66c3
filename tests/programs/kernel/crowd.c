/* A process of many threads to watch. It speaks as ../recording/obedient.c does. */
#include "case.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

enum { MOST_THREADS = 1000, PAGES = 8, PAGE = 4096, STACK = 64 << 10 };

static pthread_t threads[MOST_THREADS];
static long thread_count, wanted_threads;
static volatile int stops_breeding;
static sem_t gate, bred;
static char *area;

KEEP void touch_pages(long number)
{
    for (int i = 0; i < PAGES; i++)
        area[(number * PAGES + i) * PAGE] = 1;
}

static UNTRACED void start_thread(void *(*function)(void *))
{
    long number = thread_count++;
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    CHECK(pthread_create(&threads[number], &attributes, function, (void *)number) == 0);
}

KEEP void *wait_and_touch(void *number)
{
    prctl(PR_SET_NAME, "waiter");
    CHECK(sem_wait(&gate) == 0);
    touch_pages((long)number);
    EFFECT();
    return NULL;
}

/* Each starts the next, so that there is always one which has only just been made. */
static UNTRACED void *breed(void *number)
{
    usleep(100);
    if (!stops_breeding && thread_count < wanted_threads)
        start_thread(breed);
    else
        sem_post(&bred);
    return wait_and_touch(number);
}

static UNTRACED long release_threads(void)
{
    stops_breeding = 1;
    if (wanted_threads)
        CHECK(sem_wait(&bred) == 0);
    for (long i = 0; i < thread_count; i++)
        sem_post(&gate);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return thread_count;
}

static UNTRACED long cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define BURN(ms)                                                                                   \
    for (long end = cpu_ms() + (ms); cpu_ms() < end;)                                              \
        for (int i = 0; i < 200000; i++)                                                           \
    EFFECT()

KEEP void heavy(long ms)
{
    BURN(3 * ms);
}

KEEP void light(long ms)
{
    BURN(ms);
}

KEEP long burn(long ms)
{
    heavy(ms / 4);
    light(ms / 4);
    EFFECT();
    return ms;
}

/* The child does what it is told next. */
static UNTRACED long hand_over(void)
{
    pid_t child = fork();

    if (child)
        _exit(waitpid(child, NULL, 0) != child);
    return getpid();
}

static UNTRACED long obey(const char *verb, long number)
{
    if (!strcmp(verb, "burn"))
        return burn(number);
    if (!strcmp(verb, "release"))
        return release_threads();
    if (!strcmp(verb, "area"))
        return (long)area;
    if (!strcmp(verb, "fork"))
        return hand_over();
    if (!strcmp(verb, "breed")) {
        wanted_threads = number;
        start_thread(breed);
    }
    while (!strcmp(verb, "threads") && number-- > 0)
        start_thread(wait_and_touch);
    return 0;
}

int main(void)
{
    char line[256];

    stop_profiling_timer();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    area = mmap(NULL, (size_t)MOST_THREADS * PAGES * PAGE, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(area, (size_t)MOST_THREADS * PAGES * PAGE, MADV_NOHUGEPAGE);
    sem_init(&gate, 0, 0);
    sem_init(&bred, 0, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("0");
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line, *verb = strsep(&rest, " \n");

        printf("%ld\n", obey(verb, strtol(rest, NULL, 10)));
    }
    return 0;
}
