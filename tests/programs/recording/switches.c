/* Looks at its own code while tracing goes off and on, and has workers for a switch to reach. */
#include "scenario.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "libmcount/ftr.h"

enum { MANY = 100000, THREADS = 3, WORKERS = 3 };

COUNTED(step)
MARKER(request)
MARKER(first_called_late)
MARKER(switch_on)

/* It starts with pushes, between which a thread can stop. */
KEEP long with_pushes(long value)
{
    long first = step(value), second = step(first), third = step(second);

    return third - second + first - 1;
}

KEEP long with_library_call(long value)
{
    return value + (getppid() > 0);
}

HELPER int compare_code(struct dl_phdr_info *module, size_t size, void *count)
{
    int file = open("/proc/self/exe", O_RDONLY);

    (void)size;
    for (const ElfW(Phdr) *each = module->dlpi_phdr; each < module->dlpi_phdr + module->dlpi_phnum;
         each++) {
        unsigned char *bytes = malloc(each->p_filesz);

        if (each->p_type == PT_LOAD && each->p_flags & PF_X) {
            CHECK(pread(file, bytes, each->p_filesz, each->p_offset) == (long)each->p_filesz);
            for (size_t i = 0; i < each->p_filesz; i++)
                *(long *)count +=
                    bytes[i] != ((unsigned char *)module->dlpi_addr)[each->p_vaddr + i];
        }
        free(bytes);
    }
    close(file);
    return 1;
}

/* How many bytes of the program's code are not those of its file. */
HELPER long changed_bytes(void)
{
    long count = 0;

    dl_iterate_phdr(compare_code, &count);
    return count;
}

HELPER void call_all(long times)
{
    call_times(with_pushes, times);
    call_times(with_library_call, times);
}

/* Starts off. Prints the changed bytes at the start, while off, and when on again. */
KEEP void off_and_on(void)
{
    long at_start = changed_bytes(), while_off;

    call_all(MANY);
    while_off = changed_bytes();
    arguments[0] ? switch_on() : ftr_trace_on();
    call_all(10);
    printf("%ld %ld %ld\n", at_start, while_off, changed_bytes());
}

/* Runs until its input ends, and then prints the changed bytes before and after a new call. */
KEEP void outlive(void)
{
    long before;

    call_all(10);
    CHECK(write(STDOUT_FILENO, "0\n", 2) == 2);
    while (getchar() != EOF)
        ;
    call_all(MANY / 10);
    before = changed_bytes();
    first_called_late();
    printf("%ld %ld\n", before, changed_bytes());
}

static bool is_over;

static UNTRACED void *keep_calling(void *unused)
{
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED))
        call_times(with_pushes, 10000);
    return unused;
}

static UNTRACED void on_alarm(int signal)
{
    (void)signal;
    sched_yield();
}

HELPER long checksum(long (*function)(long))
{
    long sum = 0;

    for (int i = 0; i < 40; i++)
        sum += (i + 1L) * ((const volatile unsigned char *)function)[i];
    return sum;
}

/* The handler keeps threads stopped at any instruction, while their code changes. */
KEEP void switch_under_threads(void)
{
    const struct itimerval often = {{0, 200}, {0, 200}};
    long while_on;
    pthread_t threads[THREADS];

    CHECK(signal(SIGALRM, on_alarm) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, keep_calling, NULL) == 0);
    for (int round = 0; round < 100; round++) {
        ftr_trace_on();
        request();
        while_on = checksum(with_pushes);
        ftr_trace_off();
        /* The wait ends only if the hook goes out. */
        while (checksum(with_pushes) == while_on)
            call_times(with_pushes, 1000);
    }
    __atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

HELPER void work(int commands, int answers)
{
    long times;

    while (read(commands, &times, sizeof times) == sizeof times) {
        for (; times > 0; times--)
            request();
        CHECK(write(answers, "", 1) == 1);
    }
    _exit(0);
}

/* Each line of input is a number of requests for each worker. The master makes none. */
KEEP void master(void)
{
    int commands[WORKERS][2], answers[2];
    pid_t workers[WORKERS], helper;
    char line[32];

    CHECK(pipe(answers) == 0);
    /* It has lost the runtime's handler, so the signal would end it. */
    if ((helper = fork()) == 0) {
        request();
        execl(arguments[0], arguments[0], NULL);
        _exit(1);
    }
    for (int i = 0; i < WORKERS; i++) {
        CHECK(pipe(commands[i]) == 0);
        if ((workers[i] = fork()) == 0) {
            if (i == 0)
                signal(SIGUSR1, SIG_DFL);
            work(commands[i][0], answers[1]);
        }
    }
    while (fgets(line, sizeof line, stdin)) {
        long times = strtol(line, NULL, 10);

        for (int i = 0; i < WORKERS; i++)
            CHECK(write(commands[i][1], &times, sizeof times) == sizeof times &&
                  read(answers[0], line, 1) == 1);
        printf("%d %d %d\n", getpid(), workers[1], workers[2]);
        fflush(stdout);
    }
    for (int i = 0; i < WORKERS; i++)
        CHECK(waitpid(workers[i], NULL, WNOHANG) == 0 && kill(workers[i], SIGKILL) == 0);
    CHECK(waitpid(helper, NULL, WNOHANG) == 0 && kill(helper, SIGKILL) == 0);
}

/* Is off for longer than the test's --duration, and then on until its input ends. */
KEEP void late_start(void)
{
    usleep(600000);
    ftr_trace_on();
    request();
    while (getchar() != EOF)
        ;
}
