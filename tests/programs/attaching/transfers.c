/*
 * Blocks in the middle of the transfer that its argument names. At each line that comes, the other
 * end moves a further part. Prints "done" if the call has then moved all, in order.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "case.h"

enum {
    PARTS = 3,
    PART = 64 << 10,
    SIZE = PARTS * PART,
    SMALL_PART = 10,
    SMALL = PARTS * SMALL_PART
};

static char sent[SIZE], received[SIZE];
static struct iovec pieces[] = {{received, 3}, {received + 3, SMALL - 3}};
static int own, other;

COUNTED(counted)

static void await_line(void)
{
    char byte;

    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) == 1);
}

static void *feed(void *unused)
{
    for (long i = 0; i < PARTS; i++) {
        if (i)
            await_line();
        CHECK(write(other, sent + i * SMALL_PART, SMALL_PART) == SMALL_PART);
    }
    return unused;
}

static void *drain(void *unused)
{
    for (long done = 0, goal = PART; done < SIZE; goal = SIZE) {
        await_line();
        for (ssize_t size; done < goal; done += size)
            CHECK((size = read(other, received + done, goal - done)) > 0);
    }
    return unused;
}

static void connect_by_tcp(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof address;

    own = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0 &&
          getsockname(listener, (void *)&address, &size) == 0 &&
          connect(own, (void *)&address, size) == 0);
    other = accept(listener, NULL, NULL);
}

static void set_option(int name, int value)
{
    CHECK(setsockopt(own, SOL_SOCKET, name, &value, sizeof value) == 0);
}

static void by_sendfile(void)
{
    int file = memfd_create("sent", 0);
    off_t offset = 0;

    CHECK(write(file, sent, SIZE) == SIZE);
    CHECK(sendfile(own, file, &offset, SIZE) == SIZE && offset == SIZE);
}

/* It asks for more than the pipe has, and must not wait for that. */
static void by_splice(void)
{
    int ends[2];

    CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, SIZE) >= SIZE);
    CHECK(write(ends[1], sent, SIZE) == SIZE);
    CHECK(splice(ends[0], NULL, own, NULL, SIZE + 1, 0) == SIZE);
}

static void by_messages(char *bytes, size_t size, unsigned count)
{
    static struct mmsghdr messages[SIZE >> 10];
    static struct iovec parts[SIZE >> 10];

    for (unsigned i = 0; i < count; i++) {
        parts[i] = (struct iovec){bytes + i * size, size};
        messages[i].msg_hdr = (struct msghdr){.msg_iov = &parts[i], .msg_iovlen = 1};
    }
    CHECK((bytes == sent ? sendmmsg(own, messages, count, 0)
                         : recvmmsg(own, messages, count, 0, NULL)) == (int)count);
    CHECK(messages[count - 1].msg_len == size);
}

static void by_recvmmsg(void)
{
    by_messages(received, SMALL_PART, PARTS);
}

static void by_sendmmsg(void)
{
    by_messages(sent, 1 << 10, SIZE >> 10);
}

static void by_recvmsg(void)
{
    CHECK(recvmsg(own, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 2}, MSG_WAITALL) == SMALL);
}

static void by_read(void)
{
    set_option(SO_RCVLOWAT, SMALL);
    CHECK(read(own, received, SIZE) == SMALL);
}

static void by_readv(void)
{
    pieces[1].iov_len = PART;
    set_option(SO_RCVLOWAT, SMALL);
    CHECK(readv(own, pieces, 2) == SMALL);
}

/* This one may be short, but must not wait for ever. */
static void by_recv_with_mark(void)
{
    for (ssize_t done = 0, size; done < SMALL; done += size) {
        set_option(SO_RCVLOWAT, SMALL - (int)done);
        CHECK((size = recv(own, received + done, SMALL - done, MSG_WAITALL)) > 0);
    }
}

static const struct kind {
    const char *name;
    void (*transfer)(void);
    void *(*other_end)(void *);
    int type; /* of a Unix socket; 0 for TCP */
} kinds[] = {
    {"sendfile", by_sendfile, drain, SOCK_STREAM},
    {"splice", by_splice, drain, SOCK_STREAM},
    {"sendmmsg", by_sendmmsg, drain, SOCK_DGRAM},
    {"recvmmsg", by_recvmmsg, feed, SOCK_DGRAM},
    {"recvmsg", by_recvmsg, feed, SOCK_STREAM},
    {"tcp_recvmsg", by_recvmsg, feed, 0},
    {"read", by_read, feed, SOCK_STREAM},
    {"readv", by_readv, feed, SOCK_STREAM},
    {"tcp_recv_with_mark", by_recv_with_mark, feed, 0},
};

static void run(const struct kind *kind)
{
    int ends[2], error = -1;
    pthread_t thread;

    if (kind->type) {
        CHECK(socketpair(AF_UNIX, kind->type, 0, ends) == 0);
        own = ends[0], other = ends[1];
    } else {
        connect_by_tcp();
    }
    set_option(SO_SNDBUF, 8 << 10);
    CHECK(pthread_create(&thread, NULL, kind->other_end, NULL) == 0);
    kind->transfer();
    CHECK(pthread_join(thread, NULL) == 0);
    CHECK(memcmp(sent, received, kind->other_end == feed ? SMALL : SIZE) == 0);
    CHECK(getsockopt(own, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) == 0 && !error);
    puts("done");
}

int main(int argc, char **argv)
{
    for (int i = 0; i < SIZE; i++)
        sent[i] = (char)(1 + i % 251);
    for (const struct kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++)
        if (argc == 2 && strcmp(argv[1], kind->name) == 0)
            run(kind);
    return (int)counted(-1);
}
