#include "cmd/base/progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "utils/base/activity.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

enum { DRAWS_PER_S = 4 };

static struct {
    bool is_off;
    bool is_running;
    pthread_t thread;
    sem_t stop;
    int width; /* of what is shown; stderr's lock guards it */
} line;

static char *describe(struct activity activity)
{
    int percent = MIN(100.0 * activity.done / MAX(activity.total, 1), 99);

    if (!activity.name)
        return copy_text("working");
    if (!activity.total)
        return format_text("%s, %s", activity.name, size_text(activity.done).text);
    if (activity.round > 1)
        return format_text("%s (pass %u), %d%%", activity.name, activity.round, percent);
    return format_text("%s, %d%%", activity.name, percent);
}

/* A job in the background would draw over what the user types. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    return foreground > 0 && foreground != getpgrp();
}

/* The command before it in a pipeline may be asking for a password. */
static bool awaits_first_input(struct activity activity)
{
    return activity.name && !activity.total && !activity.done;
}

static void draw(unsigned seconds)
{
    AUTO_FREE char *activity = describe(activity_now());
    AUTO_FREE char *text = format_text("ftr: %s [%u s]", activity, seconds);

    flockfile(stderr);
    line.width = MAX(line.width, (int)strlen(text));
    fprintf(stderr, "\r%-*s", line.width, text);
    funlockfile(stderr);
}

static void *keep_drawing(void *unused)
{
    struct timespec start;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (uint64_t turn = DRAWS_PER_S;; turn++) {
        uint64_t ns = start.tv_nsec + turn * (NS_PER_S / DRAWS_PER_S);
        struct timespec due = {start.tv_sec + ns / NS_PER_S, ns % NS_PER_S};

        if (sem_clockwait(&line.stop, CLOCK_MONOTONIC, &due) == 0)
            return unused;
        if (!is_in_background() && !awaits_first_input(activity_now()))
            draw(turn / DRAWS_PER_S);
    }
}

void progress_start(void)
{
    sigset_t all, before;

    if (line.is_off || line.is_running || !isatty(STDERR_FILENO))
        return;
    sem_init(&line.stop, false, 0);
    /* Handlers must run on the thread whose work they undo. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    line.is_running = !pthread_create(&line.thread, NULL, keep_drawing, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_stop(void)
{
    if (!line.is_running)
        return;
    sem_post(&line.stop);
    pthread_join(line.thread, NULL);
    line.is_running = false;
    progress_erase();
}

void progress_yield_to(FILE *output)
{
    struct stat status;

    if (isatty(fileno(output)) || fstat(fileno(output), &status) || S_ISFIFO(status.st_mode) ||
        S_ISSOCK(status.st_mode))
        progress_stop();
}

void progress_turn_off(void)
{
    line.is_off = true;
}

void progress_erase(void)
{
    if (line.width)
        fprintf(stderr, "\r%*s\r", line.width, "");
    line.width = 0;
}
