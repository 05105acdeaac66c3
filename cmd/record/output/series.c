#include "cmd/record/output/series.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "utils/base/text.h"

enum { DIGITS = 4 };

static bool is_in_series(const char *name, const char *stem)
{
    const char *number = name + strlen(stem) + 1;

    return starts_with(name, stem) && number[-1] == '.' && strlen(number) >= DIGITS &&
           !number[strspn(number, "0123456789")];
}

char *series_first_path(const char *typed_path, struct error *error)
{
    AUTO_FREE char *path = expand_path(typed_path, getpid());
    const char *stem = basename(path);
    AUTO_FREE char *folder = format_text("%.*s.", (int)(stem - path), path);
    DIR *listing = opendir(folder);
    const struct dirent *entry = NULL;

    while (listing && (entry = readdir(listing)) && !is_in_series(entry->d_name, stem))
        continue;
    if (entry)
        error_set(error,
                  "%.*s%s is of an earlier series, which this one would be mixed with: move that "
                  "series, or choose another name with -d",
                  (int)(stem - path), path, entry->d_name);
    if (listing)
        closedir(listing);
    return entry ? NULL : format_text("%s.%0*d", typed_path, DIGITS, 1);
}

static char *path_of(const struct series *series, uint64_t number)
{
    const char *first = series->destination->path;

    return format_text("%.*s%0*" PRIu64, (int)strlen(first) - DIGITS, first, DIGITS, number);
}

char *series_text(const struct series *series)
{
    uint64_t kept = series->rotation.kept;
    AUTO_FREE char *first = path_of(series, 1), *last = path_of(series, series->number);

    if (kept && kept < series->number)
        return format_text("%s to %s, of which %" PRIu64 " %s kept", first, last, kept,
                           kept == 1 ? "is" : "are");
    return format_text("%s to %s", first, last);
}

void series_advance(struct series *series, struct trace_writer *writer, uint64_t now_ns)
{
    AUTO_FREE char *path = path_of(series, series->number + 1);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    uint64_t start_size;

    if (descriptor < 0) {
        writer->failure = errno;
        return;
    }
    series->start.date_ns += now_ns - series->start.start_ns;
    series->start.start_ns = now_ns;
    start_size = trace_writer_next_file(writer, descriptor, &series->start);
    close(series->destination->descriptor);
    series->destination->descriptor = descriptor;
    /* The names that each file starts with must leave room for calls. */
    series->end_size =
        MAX(start_size + series->rotation.size, writer->size + series->rotation.size / 2);
    if (++series->number > series->rotation.kept && series->rotation.kept) {
        AUTO_FREE char *oldest = path_of(series, series->number - series->rotation.kept);

        unlink(oldest);
    }
}
