#include "cmd/record/target/descriptors.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/host/procfs.h"
#include "utils/base/units.h"
#include "utils/symbol/mapped_file.h"

/* A process that is running may be on its way out, on a busy machine, so it gets more checks. */
enum { MOST_CHECKS = 12, COST_IF_RUNNING = 1, COST_IF_ASLEEP = 4 };

static bool is_inherited(int descriptor)
{
    return fcntl(descriptor, F_GETFD) == 0;
}

/* A lock of fcntl stays with the process through exec, so the recorder holds it for the program. */
static bool holds_lock(int descriptor)
{
    struct flock lock = {.l_type = F_WRLCK};

    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
           lock.l_pid == getpid();
}

static bool add_if_unneeded(void *argument, int descriptor)
{
    struct descriptors *descriptors = argument;
    struct stat status;

    if (descriptor == STDERR_FILENO || !is_inherited(descriptor) || holds_lock(descriptor) ||
        (descriptor == STDOUT_FILENO && descriptors->output.descriptor))
        return false;
    array_add(&descriptors->unneeded, descriptor);
    if (fstat(descriptor, &status) == 0 && is_same_inode(&status, &descriptors->errors.status))
        descriptors->errors.outlasts_program = false;
    return false;
}

static struct kept_output keep(int descriptor)
{
    struct kept_output output = {.descriptor = descriptor, .checks_left = MOST_CHECKS};

    /* Not every kernel lists children, and without that no writer would ever be found. */
    if (is_inherited(descriptor) && fstat(descriptor, &output.status) == 0 &&
        access("/proc/thread-self/children", R_OK) == 0 &&
        (S_ISFIFO(output.status.st_mode) || S_ISSOCK(output.status.st_mode)))
        output.state = OUTPUT_WATCHED;
    return output;
}

bool descriptors_init(struct descriptors *descriptors, bool keeps_output, bool quiet,
                      struct error *error)
{
    *descriptors = (struct descriptors){.errors = keep(STDERR_FILENO)};
    if (keeps_output)
        descriptors->output = keep(STDOUT_FILENO);
    /* Whoever reads nothing but messages wants the summary of a daemon too. */
    descriptors->errors.outlasts_program =
        !quiet && !is_same_inode(&descriptors->output.status, &descriptors->errors.status);
    if (process_any_descriptor(getpid(), add_if_unneeded, descriptors) == ANSWER_UNKNOWN)
        return fail(error, "cannot read /proc, which recording needs: %m");
    descriptors->filler = open("/", O_PATH | O_CLOEXEC);
    return descriptors->filler >= 0 || fail(error, "cannot open a descriptor: %m");
}

void descriptors_deinit(struct descriptors *descriptors)
{
    if (descriptors->filler > 0)
        close(descriptors->filler);
    array_free(&descriptors->unneeded);
}

void descriptors_release(struct descriptors *descriptors)
{
    array_for_each(descriptor, &descriptors->unneeded) {
        if (*descriptor < STDERR_FILENO)
            dup2(descriptors->filler, *descriptor);
        else
            close(*descriptor);
    }
    descriptors->unneeded.count = 0;
}

struct writer_search {
    struct kept_output *output;
    bool saw_running;
};

/* A process that cannot be inspected may be one. */
static bool is_writer(void *argument, pid_t pid)
{
    struct writer_search *search = argument;

    if (process_can_write_to(pid, &search->output->status) == ANSWER_NO) {
        search->saw_running |= process_has_state(pid, pid, THREAD_RUNNABLE);
        return false;
    }
    search->output->writer = pid;
    return true;
}

static int reopen(int descriptor, int flags)
{
    char link[32];

    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return open(link, flags | O_CLOEXEC);
}

/* A descriptor of O_PATH is no writer, but a pipe can be opened again through it. */
static void release_output(const struct descriptors *descriptors, struct kept_output *output)
{
    int handle = reopen(output->descriptor, O_PATH);

    dup2(handle >= 0 ? handle : descriptors->filler, output->descriptor);
    if (handle >= 0)
        close(handle);
    output->state = OUTPUT_RELEASED;
}

static void check_output(const struct descriptors *descriptors, struct kept_output *output)
{
    struct writer_search search = {output, false};

    if (output->state != OUTPUT_WATCHED)
        return;
    /* While ftr's parent has it too, nobody would gain by its release. */
    if ((output->writer && is_writer(&search, output->writer)) ||
        process_can_write_to(getppid(), &output->status) == ANSWER_YES ||
        process_any_descendant(getpid(), is_writer, &search) != ANSWER_NO) {
        output->checks_left = MOST_CHECKS;
        return;
    }
    output->writer = 0;
    output->checks_left -=
        MIN(search.saw_running ? COST_IF_RUNNING : COST_IF_ASLEEP, output->checks_left);
    if (!output->checks_left)
        release_output(descriptors, output);
}

bool descriptors_check(struct descriptors *descriptors, bool program_has_ended)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    struct kept_output *errors = &descriptors->errors;

    if (program_has_ended && errors->outlasts_program && errors->state == OUTPUT_WATCHED)
        errors->state = OUTPUT_KEPT;
    if (!descriptors->checked_ns)
        descriptors->checked_ns = now_ns;
    if (now_ns - descriptors->checked_ns >= DESCRIPTORS_CHECK_MS * NS_PER_MS) {
        descriptors->checked_ns = now_ns;
        check_output(descriptors, &descriptors->output);
        check_output(descriptors, errors);
    }
    return descriptors->output.state == OUTPUT_WATCHED || errors->state == OUTPUT_WATCHED;
}

void descriptors_restore_errors(struct descriptors *descriptors)
{
    int descriptor;

    if (descriptors->errors.state != OUTPUT_RELEASED ||
        !S_ISFIFO(descriptors->errors.status.st_mode))
        return;
    /* Its reader has most likely left, or stopped reading. */
    signal(SIGPIPE, SIG_IGN);
    descriptor = reopen(STDERR_FILENO, O_WRONLY | O_NONBLOCK);
    if (descriptor >= 0) {
        dup2(descriptor, STDERR_FILENO);
        close(descriptor);
    }
}

bool descriptors_restore_output(const struct descriptors *descriptors)
{
    bool has_errors = descriptors->errors.state != OUTPUT_RELEASED;
    int place;

    if (descriptors->output.state != OUTPUT_RELEASED)
        return true;
    place = has_errors ? dup(STDERR_FILENO) : open("/dev/tty", O_WRONLY | O_CLOEXEC);
    if (place < 0) {
        warn("the program closed its output, so the calls cannot be shown; use 'ftr record'");
        return false;
    }
    dup2(place, STDOUT_FILENO);
    close(place);
    say("the program closed standard output, so its calls are shown on %s",
        has_errors ? "standard error" : "the terminal");
    return true;
}
