#include "cmd/record/output/feed.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libmcount/abi/pool.h"
#include "utils/base/scratch.h"
#include "utils/base/units.h"

/* One that is being shown, and one that waits. */
enum { MOST_UNANSWERED = 2 };
enum { CHECK_MS = 50 };
/* The summary should follow what the viewer shows, but must not depend on its reader. */
enum { LAST_ANSWER_MS = 500 };

union descriptor_message {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static void begin_excerpt(struct feed *feed)
{
    feed->full_size = trace_writer_size(feed->writer) + feed->options.most_bytes;
    feed->calls_before = feed->writer->calls + feed->writer->counted_calls;
    feed->blocks_before = feed->writer->blocks_of_calls;
}

void feed_start(struct feed *feed)
{
    if (!feed->options.interval_ns)
        return;
    feed->writer->is_series = feed->writer->is_excerpted = true;
    trace_writer_add(feed->writer, ENTRY_FACT,
                     &(struct fact_entry){EXCERPT_TOPIC, "", "a stretch of a longer run", 0});
    feed->due_ns = feed->start.start_ns + feed->options.first_ns;
    begin_excerpt(feed);
}

void feed_has_target(struct feed *feed, bool has_target)
{
    shared_store(&feed->has_target, has_target);
}

uint64_t feed_deadline_ns(const struct feed *feed)
{
    return feed->options.interval_ns && !feed->awaits_target ? feed->due_ns : UINT64_MAX;
}

/* Returns whether there were any. */
static bool take_answers(struct feed *feed, int timeout_ms)
{
    char answer;

    if (poll(&(struct pollfd){feed->options.socket, POLLIN, 0}, 1, timeout_ms) <= 0)
        return false;
    if (recv(feed->options.socket, &answer, 1, MSG_DONTWAIT) == 1)
        feed->unanswered--;
    else
        feed->lacks_viewer = true;
    if (!feed->lacks_viewer)
        take_answers(feed, 0);
    return true;
}

static bool is_full(const struct feed *feed)
{
    return trace_writer_size(feed->writer) >= feed->full_size;
}

static bool is_behind(const struct feed *feed)
{
    return feed->unanswered >= MOST_UNANSWERED && !feed->lacks_viewer;
}

bool feed_is_due(struct feed *feed, uint64_t now_ns, const uint32_t *stopping)
{
    uint64_t interval_ns = feed->options.interval_ns;

    if (interval_ns && feed->awaits_target) {
        feed->awaits_target = !shared_load(&feed->has_target);
        feed->due_ns = now_ns + feed->options.first_ns;
        return feed->note.is_before_start = !feed->awaits_target;
    }
    if (!interval_ns || (now_ns < feed->due_ns && !is_full(feed)))
        return false;
    /* A late round does not move the later intervals. */
    if (now_ns >= feed->due_ns)
        feed->due_ns += ((now_ns - feed->due_ns) / interval_ns + 1) * interval_ns;
    take_answers(feed, 0);
    while (feed->options.waits && is_full(feed) && is_behind(feed) && !shared_load(stopping))
        take_answers(feed, CHECK_MS);
    return !is_behind(feed) || (is_full(feed) && !feed->options.waits);
}

static void send_excerpt(struct feed *feed)
{
    union descriptor_message control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){&feed->note, sizeof feed->note},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};

    memcpy(CMSG_DATA(&control.header), &feed->destination->descriptor, sizeof(int));
    if (sendmsg(feed->options.socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0)
        feed->unanswered++;
    else if (errno == EPIPE || errno == ECONNRESET)
        feed->lacks_viewer = true;
    else
        feed->writer->failure = errno;
    feed->note = (struct excerpt_note){0};
}

static void replace_file(struct feed *feed, int descriptor)
{
    close(feed->destination->descriptor);
    feed->destination->descriptor = feed->writer->descriptor = descriptor;
}

static bool has_news(const struct feed *feed)
{
    return feed->options.measures_time || feed->writer->blocks_of_calls != feed->blocks_before ||
           feed->note.skipped_ns || is_full(feed);
}

void feed_advance(struct feed *feed, uint64_t now_ns)
{
    struct trace_writer *writer = feed->writer;
    uint64_t length_ns = now_ns - feed->start.start_ns;
    struct error error;
    int next;

    if (!has_news(feed))
        return;
    next = open_scratch_file(&error);
    if (next < 0) {
        writer->failure = errno;
        return;
    }
    feed->start.date_ns += length_ns;
    feed->start.start_ns = now_ns;
    trace_writer_next_file(writer, next, &feed->start);
    if (is_behind(feed)) {
        feed->note.skipped_ns += length_ns;
        feed->note.skipped_calls += writer->calls + writer->counted_calls - feed->calls_before;
    } else {
        send_excerpt(feed);
    }
    replace_file(feed, next);
    begin_excerpt(feed);
}

void feed_finish(struct feed *feed)
{
    if (!feed->options.interval_ns)
        return;
    feed->options.interval_ns = 0;
    feed->note.is_last = true;
    send_excerpt(feed);
    feed->writer->spare_bytes = 0;
    replace_file(feed, open("/dev/null", O_WRONLY | O_CLOEXEC));
    while (feed->unanswered && !feed->lacks_viewer && take_answers(feed, LAST_ANSWER_MS))
        continue;
}

int feed_receive(int socket, struct excerpt_note *note)
{
    union descriptor_message control;
    struct msghdr message = {.msg_iov = &(struct iovec){note, sizeof *note},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int descriptor = -1;

    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) == sizeof *note &&
        CMSG_FIRSTHDR(&message))
        memcpy(&descriptor, CMSG_DATA(&control.header), sizeof descriptor);
    return descriptor;
}

void feed_answer(int socket)
{
    send(socket, "", 1, MSG_NOSIGNAL);
}
