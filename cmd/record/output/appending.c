#include "cmd/record/output/appending.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "utils/base/random.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/symbol/mapped_file.h"
#include "utils/trace/read/scanner.h"

#define WAITING ".waiting-"

int claim_trace(const char *path, struct error *error)
{
    for (;;) {
        int descriptor = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
        struct stat opened;

        if (descriptor < 0) {
            error_set(error, "cannot append to %s: %m", path);
            return CLAIM_FAILED;
        }
        if (flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
            close(descriptor);
            return CLAIM_BUSY;
        }
        if (fstat(descriptor, &opened) || !S_ISREG(opened.st_mode) ||
            (opened.st_size && !starts_as_trace(descriptor))) {
            close(descriptor);
            error_set(error, "cannot append to %s, which is not a trace", path);
            return CLAIM_FAILED;
        }
        /* Another recording may have taken the name before the lock was ours. */
        if (leads_to(path, &opened)) {
            if (!opened.st_size)
                fchmod(descriptor, 0600);
            lseek(descriptor, 0, SEEK_END);
            return descriptor;
        }
        close(descriptor);
    }
}

bool is_being_recorded(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_locked;

    if (descriptor < 0)
        return is_shortage(errno);
    is_locked = flock(descriptor, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    close(descriptor);
    return is_locked;
}

/* By the time, so that the runs are added in the order in which they began. */
char *waiting_path_for(const char *path)
{
    return format_text("%s" WAITING "%016" PRIx64 "%08x", path, clock_ns(CLOCK_REALTIME),
                       (uint32_t)random_bits());
}

/* In a folder that others can write to, only the user's own files count. */
static bool is_ready(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           !is_being_recorded(path);
}

static void list_ready(const char *path, texts_t *ready)
{
    int folder_length = basename(path) - path;
    AUTO_FREE char *folder = format_text("%.*s.", folder_length, path);
    AUTO_FREE char *prefix = format_text("%s" WAITING, basename(path));
    DIR *listing = opendir(folder);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        AUTO_FREE char *found = starts_with(entry->d_name, prefix)
                                    ? format_text("%.*s%s", folder_length, path, entry->d_name)
                                    : NULL;

        if (found && is_ready(found))
            array_add(ready, copy_text(found));
    }
    closedir(listing);
    array_sort(ready, compare_text_items);
}

/* Returns 0, or an error number. The run ends up in one of the two files, and whole. */
static int move_run(int trace, const char *waiting)
{
    int run = open(waiting, O_RDONLY | O_CLOEXEC | O_NOFOLLOW), failure = 0;
    off_t end = lseek(trace, 0, SEEK_END);
    ssize_t sent;

    /* The one that had the lock before may have added it. */
    if (run < 0)
        return errno == ENOENT ? 0 : errno;
    /* sendfile refuses O_APPEND. */
    fcntl(trace, F_SETFL, 0);
    while ((sent = sendfile(trace, run, NULL, INT_MAX)) > 0)
        continue;
    if (sent < 0 || unlink(waiting))
        failure = errno;
    close(run);
    return failure && ftruncate(trace, end) ? errno : failure;
}

bool add_waiting_runs(const char *path, struct error *error)
{
    /* A run that ends while the lock is ours leaves its file to us, so look again after it. */
    for (int trace = 0; trace != CLAIM_BUSY;) {
        texts_t ready = {0};
        int failure = 0;

        list_ready(path, &ready);
        if (!ready.count)
            break;
        trace = claim_trace(path, error);
        for (size_t i = 0; trace >= 0 && i < ready.count && !failure; i++)
            if ((failure = move_run(trace, ready.items[i])))
                error_set(error, "cannot append to %s: %s; a run is left in %s", path,
                          strerror(failure), ready.items[i]);
        texts_free(&ready);
        if (trace >= 0)
            close(trace);
        if (failure || trace == CLAIM_FAILED)
            return false;
    }
    return true;
}
