#include "cmd/watch.h"

#include <fcntl.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/view/top/history.h"
#include "cmd/view/top/interval.h"
#include "cmd/view/tui/browser.h"
#include "utils/base/scratch.h"
#include "utils/base/units.h"

enum { QUICKLY_READ_BYTES = 1 << 20 };

struct watch {
    const struct watch_options *options;
    struct viewer *viewer;
    struct interval_reader reader;
    struct history history;
    struct interval *latest; /* null once it has been shown */
    struct error error;
    bool has_failed;
    /* On the screen. */
    struct interval *shown;
    struct subject subject;
    struct health health;
    bool is_dismissed;
};

static struct watch watch_start(struct viewer *viewer, const struct watch_options *options)
{
    return (struct watch){options, viewer, .reader = {options->name, .names = options->view.names},
                          .history = {.wanted_ns = options->kept_ns}};
}

/* Returns whether all has gone well, and says why if not. */
static bool watch_finish(struct watch *watch)
{
    if (watch->has_failed)
        say("%s", watch->error.text);
    interval_destroy(watch->latest);
    spanning_calls_clear(&watch->reader.calls);
    history_clear(&watch->history);
    return !watch->has_failed;
}

/* Waits for it, and makes it the latest. False if there is none. */
static bool take_interval(struct watch *watch)
{
    const struct excerpt_note *note = &watch->viewer->note;
    int descriptor = note->is_last ? -1 : viewer_next(watch->viewer);

    if (descriptor < 0)
        return false;
    if (note->skipped_ns)
        history_clear(&watch->history);
    interval_destroy(watch->latest);
    viewer_set_busy(watch->viewer, true);
    watch->latest = interval_read(&watch->reader, fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
                                  note->skipped_ns, note->is_last, &watch->error);
    history_add(&watch->history, descriptor,
                watch->latest ? run_length_ns(watch->latest->trace.runs.items) : 0);
    viewer_set_busy(watch->viewer, false);
    viewer_answer(watch->viewer);
    watch->has_failed = !watch->latest;
    if (!watch->latest || !note->is_before_start)
        return watch->latest;
    watch->reader.origin_ns = 0;
    return take_interval(watch);
}

/* Returns what to tell the user, for the caller to free; or null, with the error. */
static char *save_history(const struct watch *watch, struct error *error)
{
    struct destination destination;
    char *message = NULL;

    if (!destination_init(&destination, watch->options->path ?: DEFAULT_TRACE, DESTINATION_REPLACE,
                          error))
        return NULL;
    viewer_set_busy(watch->viewer, true);
    if (history_write(&watch->history, destination.descriptor, destination.path, error) &&
        destination_commit(&destination, 0, error) && destination_finish(&destination, true, error))
        message = format_text("the last %s are in %s",
                              brief_duration_text(watch->history.length_ns).text, destination.path);
    destination_deinit(&destination);
    viewer_set_busy(watch->viewer, false);
    return message;
}

bool watch_in_tables(struct viewer *viewer, void *context)
{
    struct watch_options *options = context;
    struct watch watch = watch_start(viewer, options);
    AUTO_FREE char *saved = NULL;
    struct output output;
    uint64_t printed = 0;
    bool is_written;

    options->view.output.no_pager = true;
    output_open(&output, &options->view.output);
    while (!watch.has_failed && (!options->intervals || printed < options->intervals) &&
           !ferror(output.file) && take_interval(&watch)) {
        watch.has_failed =
            !print_interval(&output, watch.latest, &options->request, !printed++, &watch.error);
        fflush(output.file);
        warn_of_health(&watch.latest->trace);
    }
    if (!viewer->note.is_last)
        viewer_quit(viewer);
    if (options->path && printed && !watch.has_failed)
        watch.has_failed = !(saved = save_history(&watch, &watch.error));
    if (saved && !options->view.quiet)
        say("%s", saved);
    is_written = output_close(&output) == 0;
    return watch_finish(&watch) && is_written;
}

/* What is left of the last interval may be too short to say anything. */
static void take_last_seconds(struct watch *watch)
{
    const struct history last = history_end(&watch->history, QUICKLY_READ_BYTES);
    struct interval_reader reader = watch->reader;
    struct interval *whole = NULL;
    struct error error;
    int descriptor = open_scratch_file(&error);

    reader.calls = (struct spanning_calls){0};
    if (descriptor >= 0 && history_write(&last, descriptor, "a temporary trace", &error))
        whole = interval_read(&reader, descriptor, 0, true, &error);
    else if (descriptor >= 0)
        close(descriptor);
    if (whole) {
        interval_destroy(watch->latest);
        watch->latest = whole;
    }
}

static bool take_news(void *context)
{
    struct watch *watch = context;

    /* After the last interval, the only news is that ftr is ending. */
    watch->is_dismissed = watch->viewer->note.is_last;
    if (!take_interval(watch))
        return false;
    held_output_trim(watch->options->held);
    if (watch->viewer->note.is_last)
        take_last_seconds(watch);
    return true;
}

static void drop_subject(struct watch *watch)
{
    if (watch->shown)
        subject_deinit(&watch->subject);
    interval_destroy(watch->shown);
    texts_free(&watch->health.warnings);
}

static char *status_text(const struct watch *watch)
{
    const struct run *run = watch->shown->trace.runs.items;
    AUTO_FREE char *figures = interval_text(watch->shown), *outcome = describe_outcome(run);

    if (!watch->viewer->note.is_last)
        return copy_text(figures);
    if (run->end.outcome != RUN_EXITED && run->end.outcome != RUN_KILLED)
        return format_text("%s; the recording has ended", figures);
    return format_text("%s; the program %s%s", figures,
                       run->end.outcome == RUN_KILLED ? "was " : "", outcome);
}

static bool renew_subject(void *context)
{
    struct watch *watch = context;
    char *status;

    if (!watch->latest)
        return false;
    drop_subject(watch);
    watch->shown = watch->latest;
    watch->latest = NULL;
    status = status_text(watch);
    subject_init_folded(&watch->subject, &watch->shown->trace, &watch->shown->set,
                        watch->options->view.names);
    health_add(&watch->health, &watch->shown->trace);
    watch->subject.warnings = &watch->health.warnings;
    watch->subject.status = status;
    return true;
}

static char *save_at_key(void *context)
{
    struct error error;

    return save_history(context, &error) ?: copy_text(error.text);
}

static char *held_text(void *context)
{
    return held_output_text(((struct watch *)context)->options->held);
}

bool watch_on_screen(struct viewer *viewer, void *context)
{
    const struct watch_options *options = context;
    struct watch watch = watch_start(viewer, options);
    const struct live_source source = {&watch,        viewer->socket, take_news,
                                       renew_subject, save_at_key,    held_text};

    if (take_news(&watch) && renew_subject(&watch))
        watch.has_failed |= !browse_live(&watch.subject, &source, &options->request,
                                         output_wants_color(&options->view.output), &watch.error);
    if (!watch.is_dismissed)
        viewer_quit(viewer);
    held_output_show(options->held);
    drop_subject(&watch);
    return watch_finish(&watch);
}
