// Gets into the state that its argument names, prints "ready", and stays there until a line comes.
// Then it checks that it has noticed nothing, and prints "done".
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

extern "C" {
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
// It loops in the bytes that a patch replaces.
void spin_until(volatile char *flag);
// Gives 1 if the kernel has sent it to its abort address.
int spin_in_sequence(volatile char *flag, void *rseq_cs);
}

__asm__(".text\n"
        ".type spin_until, @function\n"
        "spin_until: .cfi_startproc\n"
        "    nop\n"
        "1:  cmpb $0, (%rdi)\n"
        "    je 1b\n"
        "    ret\n"
        ".cfi_endproc; .size spin_until, . - spin_until\n"
        "spin_in_sequence: lea 4f(%rip), %rax\n"
        "    mov %rax, (%rsi)\n"
        "1:  cmpq $0, (%rsi)\n" // Only one that was not aborted finds this cleared.
        "    jne 1b\n"
        "2:  xor %eax, %eax\n"
        "    ret\n"
        "    .long 0x53053053\n"
        "3:  mov $1, %eax\n"
        "    ret\n"
        ".data; .p2align 5\n"
        "4:  .quad 0, 1b, 2b - 1b, 3b\n"
        ".text");

static volatile char is_over;
static std::atomic<bool> holds_allocator, is_in_place;

static void say(const char *line)
{
    CHECK(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static void await_line()
{
    char byte;

    say("ready\n");
    CHECK(read(STDIN_FILENO, &byte, 1) == 1);
}

// Whoever allocates while the allocator is held has taken a lock that it should not have.
extern "C" void *malloc(size_t size)
{
    CHECK(!holds_allocator);
    return __libc_malloc(size);
}

extern "C" void *calloc(size_t count, size_t size)
{
    CHECK(!holds_allocator);
    return __libc_calloc(count, size);
}

extern "C" {
COUNTED(counted)

KEEP void wait_and_throw()
{
    await_line();
    throw 7;
}

KEEP long wait_and_return()
{
    await_line();
    return counted(41);
}
}

static void in_malloc()
{
    holds_allocator = true;
    await_line();
    CHECK(counted(1) == 2);
    holds_allocator = false;
}

static void holding_the_loader()
{
    dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return await_line(), 1; }, nullptr);
}

static void beside(void *(*function)(void *), void (*meanwhile)(pthread_t))
{
    pthread_t thread;

    CHECK(pthread_create(&thread, nullptr, function, nullptr) == 0);
    while (!is_in_place)
        usleep(1000);
    meanwhile(thread);
    await_line();
    is_over = 1;
    CHECK(pthread_join(thread, nullptr) == 0);
}

static void *spin(void *)
{
    is_in_place = true;
    spin_until(&is_over);
    return nullptr;
}

static void in_first_bytes()
{
    beside(spin, [](pthread_t) {});
}

static void wait_if_in_first_bytes(int, siginfo_t *, void *context)
{
    greg_t interrupted = static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];

    if (interrupted != reinterpret_cast<greg_t>(spin_until) + 1 &&
        interrupted != reinterpret_cast<greg_t>(spin_until) + 4)
        return;
    is_in_place = true;
    while (!is_over)
        usleep(1000);
}

static void interrupted_in_first_bytes()
{
    beside(spin, [](pthread_t thread) {
        struct sigaction action = {};

        action.sa_sigaction = wait_if_in_first_bytes;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGUSR1, &action, nullptr);
        for (is_in_place = false; !is_in_place; usleep(1000))
            pthread_kill(thread, SIGUSR1);
    });
}

// The only thread waits with its stack pointer in a part of the stack that is not mapped yet.
static void below_the_stack()
{
    long result = SYS_read;
    char byte;

    say("ready\n");
    __asm__ volatile("sub $0x100000, %%rsp; syscall; add $0x100000, %%rsp"
                     : "+a"(result)
                     : "D"(STDIN_FILENO), "S"(&byte), "d"(1L)
                     : "rcx", "r11", "memory");
    CHECK(result == 1);
}

// With one thread, that is the one which ftr borrows. A signal ends it.
static void in_restartable_sequence()
{
    rseq *area =
        reinterpret_cast<rseq *>(static_cast<char *>(__builtin_thread_pointer()) + __rseq_offset);

    signal(SIGUSR1, [](int) { is_over = 1; });
    say("ready\n");
    while (!is_over)
        CHECK(spin_in_sequence(&is_over, &area->rseq_cs) == 1);
}

static void in_long_timeout()
{
    const int timeout_ms = 1500;
    timespec start, end;
    epoll_event event;

    clock_gettime(CLOCK_MONOTONIC, &start);
    say("ready\n");
    CHECK(epoll_wait(epoll_create1(0), &event, 1, timeout_ms) == 0);
    clock_gettime(CLOCK_MONOTONIC, &end);
    CHECK((end.tv_sec - start.tv_sec) * 1000 + (end.tv_nsec - start.tv_nsec) / 1000000 >=
          timeout_ms - 1);
}

// These two make their second call while ftr is attached, and end it after ftr has left.
static void returning_later()
{
    await_line();
    CHECK(wait_and_return() == 42);
}

static void throwing_later()
{
    await_line();
    try {
        wait_and_throw();
        CHECK(false);
    } catch (int thrown) {
        CHECK(thrown == 7);
    }
}

static void far_from_the_loader()
{
    CHECK(mmap(nullptr, 8UL << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
          MAP_FAILED);
    await_line();
}

static void out_of_descriptors()
{
    while (dup(STDIN_FILENO) >= 0)
        continue;
    CHECK(errno == EMFILE);
    await_line();
}

// The rest are busy until the line comes.
static bool has_line()
{
    pollfd input = {STDIN_FILENO, POLLIN, 0};

    return poll(&input, 1, 0) == 1;
}

static void call_until_line()
{
    while (!has_line())
        call_times(counted, 100000);
}

// A timer that repeats would make ftr keep the runtime, wherever the threads are.
static void in_3_ms(void (*handler)(int), int flags)
{
    struct sigaction action = {};

    action.sa_handler = handler;
    action.sa_flags = flags | SA_RESTART;
    CHECK(sigaction(SIGALRM, &action, nullptr) == 0);
    ualarm(3000, 0);
    say("ready\n");
}

template <size_t depth>
static void sleep_in_handler(int)
{
    volatile char room[depth];

    room[0] = 0;
    for (int i = 0; i < 100 && !has_line(); i++)
        usleep(3000 + room[0]);
    // So that the next signal finds the thread at work again.
    ualarm(3000, 0);
}

static void in_unmasked_handler()
{
    in_3_ms(sleep_in_handler<1>, SA_NODEFER);
    call_until_line();
}

static void in_deep_handler()
{
    in_3_ms(sleep_in_handler<1 << 20>, 0);
    call_until_line();
}

#ifdef WITH_COROUTINES
static void with_preempted_coroutines()
{
    static ucontext_t contexts[16], finished;
    static char stacks[16][1 << 16];
    static unsigned current;
    static sigset_t timer;
    // swapcontext sets the mask before the stack, so a coroutine lets the timer in only once it
    // runs.
    void (*start)() = [] {
        sigprocmask(SIG_UNBLOCK, &timer, nullptr);
        call_until_line();
        sigprocmask(SIG_BLOCK, &timer, nullptr);
    };

    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    sigprocmask(SIG_BLOCK, &timer, nullptr);
    for (unsigned i = 0; i < 16; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = {stacks[i], 0, sizeof stacks[i]};
        contexts[i].uc_link = &finished;
        makecontext(&contexts[i], start, 0);
    }
    in_3_ms(
        [](int) { current++, swapcontext(&contexts[(current - 1) % 16], &contexts[current % 16]); },
        0);
    ualarm(3000, 3000);
    swapcontext(&finished, contexts);
}
#endif

static void with_threads_of_another_libc()
{
    void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(libc, "pthread_create"));
    auto join = reinterpret_cast<decltype(&pthread_join)>(dlsym(libc, "pthread_join"));
    pthread_t thread;

    for (bool is_first = true; !has_line(); is_first = false) {
        CHECK(create(
                  &thread, nullptr, [](void *none) { return call_times(counted, 9), none; },
                  nullptr) == 0);
        CHECK(join(thread, nullptr) == 0 && usleep(500) == 0);
        if (is_first)
            say("ready\n");
    }
}

static void reading_devices()
{
    static char bytes[4 << 20];
    int zero = open("/dev/zero", O_RDONLY);

    for (say("ready\n"); !has_line();)
        CHECK(read(zero, bytes, sizeof bytes) == sizeof bytes &&
              getrandom(bytes, 1 << 18, 0) == 1 << 18);
}

static void awaiting_io_uring()
{
    io_uring_params sizes = {};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &sizes);

    if (ring < 0)
        return await_line();
    char *queues = static_cast<char *>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING));
    auto *request = static_cast<io_uring_sqe *>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES));

    request->opcode = IORING_OP_POLL_ADD;
    request->poll_events = POLLIN;
    *reinterpret_cast<unsigned *>(queues + sizes.sq_off.tail) = 1;
    say("ready\n");
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0) == 1);
    CHECK(*reinterpret_cast<unsigned *>(queues + sizes.cq_off.tail) == 1);
}

static void with_writable_slots()
{
    volatile long *slot;

    __asm__("lea dlsym@GOTPCREL(%%rip), %0" : "=r"(slot));
    CHECK(mprotect(reinterpret_cast<void *>(reinterpret_cast<long>(slot) & -4096L), 4096,
                   PROT_READ | PROT_WRITE) == 0);
    await_line();
    *slot = *slot;
}

// Built with -pg, it has a timer that counts CPU time.
static void polling()
{
    pollfd input = {STDIN_FILENO, POLLIN, 0};

    say("ready\n");
    CHECK(poll(&input, 1, -1) == 1);
}

static void starting_again()
{
    await_line();
    execl("./app", "./app", "computing", nullptr);
    CHECK(false);
}

static void computing()
{
    while (clock() < CLOCKS_PER_SEC / 10)
        call_times(counted, 1000);
}

int main(int argc, char **argv)
{
#define STATE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*function)();
    } states[] = {
        STATE(in_malloc),
        STATE(holding_the_loader),
        STATE(in_first_bytes),
        STATE(interrupted_in_first_bytes),

        STATE(in_restartable_sequence),
        STATE(in_long_timeout),
        STATE(returning_later),
        STATE(throwing_later),
        STATE(below_the_stack),
        STATE(far_from_the_loader),
        STATE(out_of_descriptors),
        STATE(in_unmasked_handler),
        STATE(in_deep_handler),
#ifdef WITH_COROUTINES
        STATE(with_preempted_coroutines),
#endif
        STATE(with_threads_of_another_libc),
        STATE(reading_devices),
        STATE(awaiting_io_uring),
        STATE(with_writable_slots),
        STATE(polling),
        STATE(starting_again),
        STATE(computing),
    };

    for (const auto &state : states) {
        if (argc == 2 && strcmp(argv[1], state.name) == 0) {
            state.function();
            CHECK(counted(0) == 1);
            say("done\n");
            return 0;
        }
    }
    return 2;
}
