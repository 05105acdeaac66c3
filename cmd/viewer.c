#include "cmd/viewer.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/base/progress.h"
#include "cmd/record/host/procfs.h"
#include "cmd/record/recording.h"

/* What the viewer has to show the rest, once ftr has been interrupted. */
enum { GRACE_MS = 1000, CHECK_MS = 100 };
/* On a busy machine, the viewer falls behind rather than take the CPU from a server. */
enum { NICENESS = 10 };

/* In shared memory, as the recorder reaps its children without a look at their statuses. */
struct viewer_outcome {
    enum { VIEWER_RUNS, VIEWER_SUCCEEDED, VIEWER_FAILED } state;
    bool is_busy;
    bool has_quit;
};

static volatile sig_atomic_t is_interrupted;

int viewer_next(struct viewer *viewer)
{
    /* A pipe without a reader, or a terminal that has hung up, shows with no events asked for. */
    struct pollfd events[] = {{viewer->socket, POLLIN, 0}, {STDOUT_FILENO, 0, 0}};

    if (TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) < 0 || events[1].revents)
        return -1;
    return feed_receive(viewer->socket, &viewer->note);
}

void viewer_answer(const struct viewer *viewer)
{
    feed_answer(viewer->socket);
}

void viewer_set_busy(const struct viewer *viewer, bool is_busy)
{
    shared_store(&viewer->outcome->is_busy, is_busy);
}

void viewer_quit(const struct viewer *viewer)
{
    viewer->outcome->has_quit = true;
    if (getppid() == viewer->recorder)
        kill(viewer->recorder, SIGTERM);
}

/* What ftr was started with is the program's, and a copy would keep a pipe open. */
static bool close_if_inherited(void *unused, int descriptor)
{
    (void)unused;
    if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
        close(descriptor);
    return false;
}

static _Noreturn void run_viewer(struct viewer *viewer, const struct viewing *viewing,
                                 bool is_attached)
{
    static const int heeded[] = {SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU, SIGCHLD};
    sigset_t blocked;

    /* The recorder gets the group's signals too, and decides what they mean. */
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(heeded); i++)
        sigdelset(&blocked, heeded[i]);
    if (is_attached) {
        /* That recorder does not stop, so the shell would go on waiting. */
        sigaddset(&blocked, SIGTSTP);
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    }
    /* Only the screen has anything to put back. */
    if (viewing->reads_keys)
        sigdelset(&blocked, SIGTERM);
    else
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    prctl(PR_SET_NAME, "trace-viewer");
    progress_turn_off();
    process_any_descriptor(getpid(), close_if_inherited, NULL);
    if (!viewing->reads_keys)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    viewer->outcome->state =
        viewing->view(viewer, viewing->context) ? VIEWER_SUCCEEDED : VIEWER_FAILED;
    _exit(0);
}

static void note_interruption(int number)
{
    (void)number;
    is_interrupted = true;
}

/* For the time after the recording, which has them blocked. A program gets the defaults back. */
static void catch_interruptions(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction given;

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &given) == 0 && given.sa_handler == SIG_DFL)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = note_interruption}, NULL);
}

static bool has_ended(int socket, int timeout_ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){socket, 0, 0}, 1, timeout_ms)) > 0;
}

/* False if it had to be ended. */
static bool await_viewer(pid_t viewer, int socket, const struct viewing *viewing,
                         const struct viewer_outcome *outcome)
{
    int waited_ms = 0;

    while (!is_interrupted && !has_ended(socket, CHECK_MS))
        continue;
    shutdown(socket, SHUT_WR);
    while (waited_ms < GRACE_MS && !has_ended(socket, CHECK_MS))
        waited_ms += shared_load(&outcome->is_busy) ? 0 : CHECK_MS;
    if (waited_ms >= GRACE_MS)
        kill(viewer, viewing->reads_keys ? SIGTERM : SIGKILL);
    if (has_ended(socket, GRACE_MS))
        waitpid(viewer, NULL, 0);
    return waited_ms < GRACE_MS;
}

static int record_for(pid_t viewer, struct record_options *options, const struct viewing *viewing,
                      const struct viewer_outcome *outcome, struct destination *destination)
{
    struct run_result result;

    catch_interruptions();
    result = record_run(options, destination);
    is_interrupted |= result.interrupted || !result.has_trace;
    if (!await_viewer(viewer, options->feed.socket, viewing, outcome)) {
        /* Not to a terminal that is stopped, or to the same full pipe. */
        if (!viewing->reads_keys && poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0)
            warn("the output was behind, so its end is missing");
    } else if (outcome->state == VIEWER_FAILED ||
               (outcome->state == VIEWER_RUNS && !result.interrupted)) {
        return EXIT_FTR_FAILED;
    }
    return outcome->has_quit && result.status == 128 + SIGTERM ? 0 : result.status;
}

int record_and_view(struct record_options *options, const struct viewing *viewing)
{
    struct viewer viewer = {.recorder = getpid(),
                            .outcome = mmap(NULL, sizeof *viewer.outcome, PROT_READ | PROT_WRITE,
                                            MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    struct destination destination;
    int sockets[2], status = EXIT_FTR_FAILED;
    struct error error;
    pid_t pid;

    if (!destination_init(&destination, NULL, DESTINATION_REPLACE, &error)) {
        say("%s", error.text);
        return status;
    }
    if (viewer.outcome == MAP_FAILED ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) || (pid = fork()) < 0) {
        say("cannot start a process: %m");
    } else if (pid == 0) {
        close(sockets[0]);
        destination_deinit(&destination);
        viewer.socket = sockets[1];
        run_viewer(&viewer, viewing, options->pid);
    } else {
        close(sockets[1]);
        options->feed.socket = sockets[0];
        if (viewing->prepare)
            viewing->prepare(viewing->context);
        status = record_for(pid, options, viewing, viewer.outcome, &destination);
        close(sockets[0]);
    }
    destination_deinit(&destination);
    return status;
}
