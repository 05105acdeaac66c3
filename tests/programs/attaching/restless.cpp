// Its threads do all that makes attaching hard, and end the process if they notice anything.
// For each line of input it waits until all have made progress, and then answers: to "code" with
// the number of bytes of its code that differ from the files', and to anything else with 0.
#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <stdexcept>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#define KEEP extern "C" __attribute__((noinline))
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

enum { BLOCK = 300000, SLEEP_MS = 7 };

static std::atomic<long> received;
static pthread_t signalled;
static int pipe_ends[2], socket_ends[2];

static void give_up(const char *condition, int line)
{
    fprintf(stderr, "line %d: %s (errno %d)\n", line, condition, errno);
    _exit(1);
}

static long now_ms()
{
    timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

KEEP long step_leaf(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

KEEP double step_vectors(double value, int depth)
{
    return depth ? step_vectors(value * 2, depth - 1) / 2 + (double)step_leaf(0) : value;
}

KEEP void step_throw(int depth)
{
    std::vector<int> cleanup(3);

    if (!depth)
        throw std::runtime_error("thrown");
    step_throw(depth - 1);
}

KEEP void step_jump(jmp_buf *buffer, int depth)
{
    if (step_leaf(depth) == 1)
        longjmp(*buffer, 7);
    if (depth)
        step_jump(buffer, depth - 1);
    step_leaf(0);
}

KEEP void *step_thread(void *argument)
{
    if (step_leaf((long)argument) % 2)
        pthread_exit(argument);
    return argument;
}

static void compute(long turn)
{
    for (int i = 0; i < 100; i++)
        REQUIRE(step_vectors((double)turn, 5) == (double)turn + 1.9375 && step_leaf(i) == i + 1);
}

static void allocate(long turn)
{
    for (size_t size = 16 + turn % 16; size < 1 << 20; size *= 3) {
        char *volatile memory = static_cast<char *>(calloc(1, size));

        REQUIRE(memory && step_leaf(memory[size - 1]) == 1);
        free(memory);
    }
}

static void load(long turn)
{
    void *plugin = dlopen("./plugin.so", RTLD_LAZY);

    REQUIRE(plugin);
    REQUIRE(reinterpret_cast<long (*)(long)>(dlsym(plugin, "plugin_work"))(turn) == turn + 1);
    REQUIRE(dlclose(plugin) == 0);
}

static void catch_exception(long turn)
{
    try {
        step_throw((int)(turn % 5));
        REQUIRE(false);
    } catch (const std::runtime_error &error) {
        REQUIRE(strcmp(error.what(), "thrown") == 0);
    }
}

static void jump(long turn)
{
    jmp_buf buffer;

    if (setjmp(buffer) == 7)
        return;
    step_jump(&buffer, (int)(turn % 5));
    REQUIRE(false);
}

static void reap(pid_t child, int expected)
{
    int status;

    REQUIRE(waitpid(child, &status, 0) == child && status == expected << 8);
}

static void start_children(long turn)
{
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
    pid_t child = vfork();

    if (!child)
        _exit((int)step_leaf(2)); // NOLINT(clang-analyzer-unix.Vfork)
    reap(child, 3);
    if (turn % 4)
        return;
    // From 2.41 on glibc blocks signals during fork, and a SIGCHLD then would wake another thread.
    int has_forked[2];
    char byte = 0;

    REQUIRE(pipe(has_forked) == 0);
    child = fork();
    if (!child) {
        close(has_forked[1]);
        _exit((int)(read(has_forked[0], &byte, 1) + step_leaf(3)));
    }
    close(has_forked[0]);
    close(has_forked[1]);
    reap(child, 4);
}

static void start_thread(long turn)
{
    pthread_t thread;
    void *result;

    REQUIRE(pthread_create(&thread, nullptr, step_thread, (void *)turn) == 0);
    REQUIRE(pthread_join(thread, &result) == 0 && result == (void *)turn);
}

static void on_signal(int)
{
    received = step_leaf(received);
}

// One that was lost would leave it here for good.
static void send_signal(long turn)
{
    REQUIRE(pthread_kill(signalled, SIGRTMIN) == 0);
    while (received != turn + 1)
        REQUIRE(usleep(50) == 0);
}

static void wait_for_events(long turn)
{
    static int events = epoll_create1(0);
    const timespec timeout = {0, SLEEP_MS * 1000000};
    long start = now_ms();
    epoll_event event;
    sigset_t none;

    sigemptyset(&none);
    if (turn % 4 == 0)
        REQUIRE(epoll_wait(events, &event, 1, SLEEP_MS) == 0);
    else if (turn % 4 == 1)
        REQUIRE(sigtimedwait(&none, nullptr, &timeout) < 0 && errno == EAGAIN);
    else if (turn % 4 == 2)
        REQUIRE(nanosleep(&timeout, nullptr) == 0);
    else
        REQUIRE(poll(nullptr, 0, SLEEP_MS) == 0);
    REQUIRE(now_ms() - start >= SLEEP_MS);
}

static void wait_for_ever(long)
{
    epoll_event event;

    epoll_wait(epoll_create1(0), &event, 1, -1);
    REQUIRE(false);
}

// A blocking transfer is whole, however often its thread is woken.
static void send_block(long turn)
{
    static char block[BLOCK];
    iovec pieces[] = {{block, 1000}, {block + 1000, BLOCK - 1000}};
    msghdr message = {};

    for (int i = 0; i < BLOCK; i += 1000)
        block[i] = (char)(i / 1000);
    message.msg_iov = pieces;
    message.msg_iovlen = 2;
    REQUIRE((turn % 2 ? write(pipe_ends[1], block, BLOCK) : writev(pipe_ends[1], pieces, 2)) ==
            BLOCK);
    REQUIRE((turn % 2 ? send(socket_ends[1], block, BLOCK, 0)
                      : sendmsg(socket_ends[1], &message, 0)) == BLOCK);
}

static void receive_block(long)
{
    static char blocks[2][BLOCK];

    for (ssize_t done = 0, size; done < BLOCK; done += size) {
        REQUIRE(usleep(1000) == 0);
        REQUIRE((size = read(pipe_ends[0], blocks[0] + done, BLOCK - done)) > 0);
    }
    REQUIRE(usleep(2000) == 0 && recv(socket_ends[0], blocks[1], BLOCK, MSG_WAITALL) == BLOCK);
    for (int i = 0; i < BLOCK; i += 1000)
        REQUIRE(blocks[0][i] == (char)(i / 1000) && blocks[1][i] == blocks[0][i]);
}

static struct worker {
    void (*work)(long turn);
    unsigned rest_us; // so that two cores leave ftr some time
    std::atomic<long> turns;
} workers[] = {
    {compute, 0, {}},          {allocate, 100, {}},    {load, 100, {}},
    {catch_exception, 50, {}}, {jump, 20, {}},         {start_children, 1000, {}},
    {start_thread, 100, {}},   {send_signal, 0, {}},   {wait_for_events, 0, {}},
    {send_block, 0, {}},       {receive_block, 0, {}},
};

static void *run(void *argument)
{
    worker *self = static_cast<worker *>(argument);

    for (;; self->turns++) {
        self->work(self->turns);
        REQUIRE(!self->rest_us || usleep(self->rest_us) == 0);
    }
}

static int count_changed_bytes(dl_phdr_info *module, size_t size, void *count)
{
    bool is_file = size == sizeof *module && (!*module->dlpi_name || *module->dlpi_name == '/');
    int file =
        is_file ? open(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", O_RDONLY) : -1;

    for (int i = 0; file >= 0 && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) &segment = module->dlpi_phdr[i];
        const char *code = reinterpret_cast<char *>(module->dlpi_addr + segment.p_vaddr);

        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        std::vector<char> bytes(segment.p_filesz);
        REQUIRE(pread(file, bytes.data(), bytes.size(), (off_t)segment.p_offset) ==
                (ssize_t)bytes.size());
        for (size_t at = memcmp(bytes.data(), code, bytes.size()) ? 0 : bytes.size();
             at < bytes.size(); at++)
            *static_cast<long *>(count) += bytes[at] != code[at];
    }
    if (file >= 0)
        close(file);
    return 0;
}

int main()
{
    static worker sleeper = {wait_for_ever, 0, {}};
    const itimerval no_timer = {};
    struct sigaction action = {};
    pthread_t thread;
    char line[16] = "";

    // The timer of -pg would interrupt the waits.
    REQUIRE(setitimer(ITIMER_PROF, &no_timer, nullptr) == 0);
    action.sa_handler = on_signal;
    REQUIRE(sigaction(SIGRTMIN, &action, nullptr) == 0 && pipe(pipe_ends) == 0);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
    REQUIRE(pthread_create(&thread, nullptr, run, &sleeper) == 0);
    for (worker &each : workers)
        REQUIRE(pthread_create(&each == workers ? &signalled : &thread, nullptr, run, &each) == 0);
    do {
        std::vector<long> seen;
        long changed = 0;

        for (worker &each : workers)
            seen.push_back(each.turns);
        for (worker &each : workers)
            while (each.turns == seen[&each - workers])
                REQUIRE(usleep(200) == 0);
        if (strcmp(line, "code\n") == 0)
            dl_iterate_phdr(count_changed_bytes, &changed);
        printf("%ld\n", changed);
        fflush(stdout);
    } while (fgets(line, sizeof line, stdin));
    REQUIRE(feof(stdin));
    _exit(0);
}
