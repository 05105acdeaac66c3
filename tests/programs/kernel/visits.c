/* Each function visits the kernel a known number of times. Every argument names one to run. */
#include "../cases/case.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kd.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 300, SLEEPS = 5, TURNS = 20, BLOCKS = 12, PACKETS = 7 };

static volatile long sink;

HELPER long cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Not instrumented, so only samples show it. */
KEEP UNTRACED void unseen_loop(void)
{
    for (int i = 0; i < 200000; i++)
        sink += i;
}

KEEP void spins(void)
{
    for (long start = cpu_ms(); cpu_ms() - start < 200;)
        unseen_loop();
}

KEEP void computes(void)
{
    for (int i = 0; i < 20; i++)
        unseen_loop();
}

KEEP void sleeps(void)
{
    for (int i = 0; i < SLEEPS; i++)
        CHECK(syscall(SYS_nanosleep, &(struct timespec){0, 10000000}, NULL) == 0);
}

KEEP void asks(void)
{
    for (int i = 0; i < 100; i++)
        CHECK(syscall(SYS_getppid) > 0);
    /* The runtime makes these two as well. */
    CHECK(syscall(SYS_gettid) > 0);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, NULL, 8) == 0);
}

KEEP void fails(void)
{
    for (int i = 0; i < 7; i++)
        CHECK(syscall(SYS_openat, AT_FDCWD, "/no/such/file", O_RDONLY) < 0 && errno == ENOENT);
    for (int i = 0; i < 3; i++)
        CHECK(syscall(SYS_fchdir, -1) < 0 && errno == EBADF);
    CHECK(syscall(9999) < 0);
}

KEEP void touch(volatile char *memory, int pages)
{
    for (int i = 0; i < pages; i++)
        memory[i * PAGE] = 1;
}

KEEP void touches(void)
{
    char *memory =
        mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    madvise(memory, PAGES * PAGE, MADV_NOHUGEPAGE);
    touch(memory, PAGES);
}

KEEP void leaf(void)
{
    EFFECT();
}

KEEP void one_call(void)
{
    syscall(SYS_getpgrp);
    EFFECT();
}

/* Enough calls between system calls to make the runtime change chunks often. */
KEEP void alternates(void)
{
    for (int i = 0; i < 2000; i++) {
        for (int j = 0; j < 200; j++)
            leaf();
        one_call();
    }
}

/* For as many seconds as $SECONDS_TO_LAST says. */
KEEP void lasts(void)
{
    const char *seconds = getenv("SECONDS_TO_LAST");

    CHECK(seconds);
    for (long i = 200 * strtol(seconds, NULL, 10); i > 0; i--) {
        leaf();
        one_call();
        leaf();
        usleep(5000);
    }
}

/* Stops the recorder, which is its parent, for longer than a small buffer lasts. */
KEEP void floods(void)
{
    pid_t recorder = getppid();

    CHECK(kill(recorder, SIGSTOP) == 0);
    for (int i = 0; i < 20000; i++)
        syscall(SYS_getpgrp);
    CHECK(kill(recorder, SIGCONT) == 0);
    usleep(50000);
}

static sigjmp_buf escape;

static UNTRACED void on_fault(int signal)
{
    (void)signal;
    siglongjmp(escape, 1);
}

static UNTRACED void on_user_signal(int signal)
{
    (void)signal;
}

KEEP void survives(void)
{
    volatile char *forbidden = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    signal(SIGUSR1, on_user_signal);
    raise(SIGUSR1);
    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(escape, 0))
        *forbidden = 1;
    for (int i = 0; i < 100; i++)
        unseen_loop();
}

static int pipes[2][2];

KEEP void *answers(void *unused)
{
    char byte;

    prctl(PR_SET_NAME, "=answerer");
    for (int i = 0; i < TURNS; i++) {
        CHECK(read(pipes[0][0], &byte, 1) == 1);
        usleep(2000);
        CHECK(write(pipes[1][1], &byte, 1) == 1);
    }
    return unused;
}

KEEP void converses(void)
{
    pthread_t thread;
    char byte = 0;

    CHECK(!pipe(pipes[0]) && !pipe(pipes[1]) && !pthread_create(&thread, NULL, answers, NULL));
    for (int i = 0; i < TURNS; i++)
        CHECK(write(pipes[0][1], &byte, 1) == 1 && read(pipes[1][0], &byte, 1) == 1);
    pthread_join(thread, NULL);
}

KEEP void forks(void)
{
    pid_t child = fork();

    if (child == 0) {
        one_call();
        execl("/proc/self/exe", "app", "fails", NULL);
        _exit(1);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}

/* The rest are for the guest, whose disk and keyboard are there to be used. */

KEEP void migrates(void)
{
    for (int i = 0; i <= TURNS; i++) {
        cpu_set_t cpus;

        CPU_ZERO(&cpus);
        CPU_SET(i % 2, &cpus);
        CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    }
}

KEEP void uses_disk(void)
{
    static _Alignas(PAGE) char block[2 * PAGE];
    const char *path = getenv("SCRATCH_DISK");
    int disk = path ? open(path, O_RDWR | O_DIRECT) : -1;

    CHECK(disk >= 0);
    for (long i = 0; i < BLOCKS; i++)
        CHECK(pwrite(disk, block, sizeof block, i * sizeof block) == sizeof block);
    for (long i = 0; i < BLOCKS / 2; i++)
        CHECK(pread(disk, block, PAGE, i * PAGE) == PAGE);
    close(disk);
}

KEEP void maps_disk(void)
{
    const char *path = getenv("SCRATCH_DISK");
    volatile char *page =
        mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open(path ? path : "", O_RDONLY), 0);

    CHECK(page != MAP_FAILED);
    sink += *page;
}

KEEP void sends(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int ends = socket(AF_INET, SOCK_DGRAM, 0);
    char bytes[100] = {0};

    CHECK(!bind(ends, (struct sockaddr *)&address, sizeof address) &&
          !getsockname(ends, (struct sockaddr *)&address, &(socklen_t){sizeof address}) &&
          !connect(ends, (struct sockaddr *)&address, sizeof address));
    for (int i = 0; i < PACKETS; i++)
        CHECK(write(ends, bytes, sizeof bytes) == sizeof bytes &&
              read(ends, bytes, sizeof bytes) == sizeof bytes);
}

/* The console sets its lights from a tasklet. */
KEEP void blinks(void)
{
    int console = open("/dev/tty0", O_RDWR);

    for (int i = 0; i < SLEEPS; i++) {
        CHECK(ioctl(console, KDSETLED, i % 2 ? 0 : LED_CAP) == 0);
        usleep(20000);
    }
}

KEEP void hangs(void)
{
    puts("hanging");
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *visit = dlsym(RTLD_DEFAULT, argv[i]);

        CHECK(visit);
        ((void (*)(void))visit)();
    }
    return 0;
}
