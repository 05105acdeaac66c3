#include "utils/symbol/downloads.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>
#ifndef WITHOUT_LIBDEBUGINFOD
#include <elfutils/debuginfod.h>
#endif

#include "utils/base/text.h"
#include "utils/base/units.h"

/* For all waits together, while they hold up no program. */
#define UNHURRIED_NS (10 * NS_PER_S)
#define LONGEST_SILENCE_NS (3 * NS_PER_S)
/* Past those limits a file may still be in the cache, so each gets a moment, out of a reserve. */
#define MOMENT_NS (50 * NS_PER_MS)
#define RESERVE_NS NS_PER_S
/* libdebuginfod asks once a second whether to go on. */
#define CANCELLING_NS (1500 * NS_PER_MS)

enum { MOST_RUNNING = 64 };

struct download {
    char *build_id;
    char *owner;
    bool is_done;
    bool was_given_up;
    char *path;
    int failure;
    long received;
};

static struct {
    pthread_mutex_t lock; /* for all of this */
    pthread_cond_t has_ended;
    bool is_on;
    ARRAY(struct download *) all;
    size_t running;
    uint64_t waiting_left_ns;
    uint64_t reserve_left_ns;
    uint64_t heard_ns; /* when a server last sent something, or was asked after a rest */
    struct error library_failure;
} downloads = {PTHREAD_MUTEX_INITIALIZER, .has_ended = PTHREAD_COND_INITIALIZER};

#ifdef WITHOUT_LIBDEBUGINFOD
static bool load_library(struct error *error)
{
    return fail(error, "this ftr was built without libdebuginfod");
}

static int fetch(struct download *download, char **path)
{
    (void)download;
    (void)path;
    return ENOSYS;
}
#else
#define FUNCTIONS(each)                                                                            \
    each(begin) each(end) each(find_debuginfo) each(set_progressfn) each(set_user_data)            \
        each(get_user_data)
#define DECLARE(name) __typeof__(debuginfod_##name) *(name);
#define FIND(name) &&(library.name = dlsym(handle, "debuginfod_" #name))

static struct {
    FUNCTIONS(DECLARE)
} library;

/* Only when it is needed: it brings in libcurl and some thirty libraries more. */
static bool load_library(struct error *error)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);

    return (handle FUNCTIONS(FIND)) || fail(error, "%s", dlerror());
}

/* Anything but 0 cancels the download. */
static int note_progress(debuginfod_client *client, long received, long size)
{
    struct download *download = library.get_user_data(client);
    bool is_cancelled;

    pthread_mutex_lock(&downloads.lock);
    /* Until a server answers, the size is 0 or less, and the other number only counts turns. */
    if (size > 0 && received != download->received)
        downloads.heard_ns = clock_ns(CLOCK_MONOTONIC);
    download->received = received;
    is_cancelled = !downloads.is_on;
    pthread_mutex_unlock(&downloads.lock);
    return is_cancelled;
}

/* Returns 0, or an error number. */
static int fetch(struct download *download, char **path)
{
    debuginfod_client *client = library.begin();
    int result;

    if (!client)
        return ENOMEM;
    library.set_user_data(client, download);
    library.set_progressfn(client, note_progress);
    result = library.find_debuginfo(client, (const unsigned char *)download->build_id, 0, path);
    if (result >= 0)
        close(result);
    library.end(client);
    return result < 0 ? -result : 0;
}
#endif

static void *run_download(void *argument)
{
    struct download *download = argument;
    char *path = NULL;
    int failure;

    /* With descriptors of its own, so that no program inherits a connection. */
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE);
    failure = fetch(download, &path);
    pthread_mutex_lock(&downloads.lock);
    download->path = path;
    download->failure = failure;
    download->is_done = true;
    downloads.running--;
    downloads.heard_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_cond_broadcast(&downloads.has_ended);
    pthread_mutex_unlock(&downloads.lock);
    return NULL;
}

static int start_thread(struct download *download)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    int failure;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setsigmask_np(&attributes, &all);
    failure = pthread_create(&thread, &attributes, run_download, download);
    pthread_attr_destroy(&attributes);
    return failure;
}

static void sleep_until(uint64_t ns)
{
    pthread_cond_clockwait(&downloads.has_ended, &downloads.lock, CLOCK_MONOTONIC,
                           &(struct timespec){ns / NS_PER_S, ns % NS_PER_S});
}

/* For this download, or if it is null for room to start one. */
static void wait_for(const struct download *download)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), time_ns = start_ns;
    bool is_over_limit = !downloads.waiting_left_ns;
    uint64_t *left_ns = is_over_limit ? &downloads.reserve_left_ns : &downloads.waiting_left_ns;
    uint64_t last_ns = start_ns + (is_over_limit ? MIN(MOMENT_NS, *left_ns) : *left_ns);

    while (download ? !download->is_done : downloads.running == MOST_RUNNING) {
        uint64_t until_ns =
            MIN(last_ns, MAX(downloads.heard_ns + LONGEST_SILENCE_NS, start_ns + MOMENT_NS));

        if (time_ns >= until_ns) {
            downloads.waiting_left_ns = 0;
            break;
        }
        sleep_until(until_ns);
        time_ns = clock_ns(CLOCK_MONOTONIC);
    }
    *left_ns -= MIN(*left_ns, time_ns - start_ns);
}

static struct download *find_or_start(const char *build_id, const char *owner)
{
    struct download *download;

    array_for_each(each, &downloads.all)
        if (same_text((*each)->build_id, build_id))
            return *each;
    if (!downloads.all.count)
        load_library(&downloads.library_failure);
    download = allocate(1, sizeof *download);
    *download = (struct download){copy_text(build_id), .owner = copy_text(owner)};
    array_add(&downloads.all, download);
    wait_for(NULL);
    if (!downloads.running)
        downloads.heard_ns = clock_ns(CLOCK_MONOTONIC);
    download->failure = *downloads.library_failure.text     ? ELIBACC
                        : downloads.running == MOST_RUNNING ? EBUSY
                                                            : start_thread(download);
    download->is_done = download->failure;
    downloads.running += !download->is_done;
    return download;
}

void download_start(const char *build_id, const char *owner)
{
    pthread_mutex_lock(&downloads.lock);
    if (downloads.is_on && *build_id)
        find_or_start(build_id, owner);
    pthread_mutex_unlock(&downloads.lock);
}

char *download_wait(const char *build_id, const char *owner)
{
    char *path = NULL;

    pthread_mutex_lock(&downloads.lock);
    if (downloads.is_on && *build_id) {
        struct download *download = find_or_start(build_id, owner);

        if (!download->was_given_up)
            wait_for(download);
        download->was_given_up |= !download->is_done;
        path = download->path ? copy_text(download->path) : NULL;
    }
    pthread_mutex_unlock(&downloads.lock);
    return path;
}

bool downloads_begin(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS") ?: "";

    pthread_mutex_lock(&downloads.lock);
    downloads.is_on = servers[strspn(servers, " ")];
    downloads.waiting_left_ns = UNHURRIED_NS;
    downloads.reserve_left_ns = RESERVE_NS;
    pthread_mutex_unlock(&downloads.lock);
    return downloads.is_on;
}

void downloads_limit_waiting(uint64_t ns)
{
    pthread_mutex_lock(&downloads.lock);
    /* A server that has been too slow gets no second chance. */
    downloads.waiting_left_ns = downloads.waiting_left_ns ? ns : 0;
    pthread_mutex_unlock(&downloads.lock);
}

/* It is no fault that a server does not have a file. */
static bool was_missed(const struct download *download)
{
    return download->failure != ENOENT && (download->was_given_up || download->failure);
}

static char *why_missed(const struct download *download)
{
    if (*downloads.library_failure.text)
        return copy_text(downloads.library_failure.text);
    if (download->failure)
        return format_text("DEBUGINFOD_URLS: %s", strerror(download->failure));
    if (download->is_done)
        return copy_text("it came too late, but is in the cache for the next time");
    return format_text("the server is too slow; 'debuginfod-find debuginfo %s' fetches it for the "
                       "next time",
                       download->build_id);
}

static char *describe_missed(void)
{
    AUTO_FREE char *why = NULL, *others = NULL;
    const struct download *first = NULL;
    size_t count = 0;

    array_for_each(download, &downloads.all)
        if (was_missed(*download) && !count++)
            first = *download;
    if (!first)
        return NULL;
    why = why_missed(first);
    others = format_text(" and %s more", count_text(count - 1).text);
    return format_text("names or lines may be missing, as the debug file of %s%s was not "
                       "downloaded (%s)",
                       first->owner, count > 1 ? others : "", why);
}

char *downloads_end(void)
{
    uint64_t last_ns = clock_ns(CLOCK_MONOTONIC) + CANCELLING_NS;
    char *warning;

    pthread_mutex_lock(&downloads.lock);
    warning = describe_missed();
    downloads.is_on = false;
    while (downloads.running && clock_ns(CLOCK_MONOTONIC) < last_ns)
        sleep_until(last_ns);
    /* A thread that is stuck, as in looking up a host's name, still uses its download. */
    array_for_each(download, &downloads.all) {
        if ((*download)->is_done) {
            free((*download)->build_id);
            free((*download)->owner);
            free((*download)->path);
            free(*download);
        }
    }
    array_free(&downloads.all);
    pthread_mutex_unlock(&downloads.lock);
    return warning;
}
