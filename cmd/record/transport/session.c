#include "cmd/record/transport/session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libmcount/abi/ring.h"
#include "utils/base/random.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

#define POOL_NAME "ftr"

/* In place of the second socket, once there may be none. */
enum { CLOSED = -2 };

void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns)
{
    struct timespec timeout = {timeout_ns / NS_PER_S, timeout_ns % NS_PER_S};

    syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout);
}

bool futex_wake(uint32_t *word, int most)
{
    return syscall(SYS_futex, word, FUTEX_WAKE, most) > 0;
}

void wake_recorder(struct pool *pool)
{
    shared_add(&pool->doorbell, 1);
    futex_wake(&pool->doorbell, INT_MAX);
}

/* A file size limit applies to a memfd too, but not to System V memory. */
static void *create_segment(struct session *session)
{
    void *memory;

    close(session->memory);
    session->memory = -1;
    session->segment = shmget(IPC_PRIVATE, pool_size(&session->settings), SHM_NORESERVE | 0600);
    if (session->segment < 0)
        return MAP_FAILED;
    memory = shmat(session->segment, NULL, 0);
    shmctl(session->segment, IPC_RMID, NULL);
    return memory;
}

static void *create_memory(struct session *session)
{
    session->memory = memfd_create(POOL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (session->memory < 0)
        return MAP_FAILED;
    if (ftruncate(session->memory, pool_size(&session->settings)))
        return errno == EFBIG ? create_segment(session) : MAP_FAILED;
    /* A program that shrank it would kill the recorder with SIGBUS. */
    fcntl(session->memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    return mmap(NULL, pool_size(&session->settings), PROT_READ | PROT_WRITE, MAP_SHARED,
                session->memory, 0);
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Who may not enter the namespace as they are may own the user namespace that it belongs to. */
static bool enter_network(int network)
{
    int owner;

    if (setns(network, CLONE_NEWNET) == 0)
        return true;
    owner = ioctl(network, NS_GET_USERNS);
    if (owner >= 0) {
        setns(owner, CLONE_NEWUSER);
        close(owner);
    }
    return setns(network, CLONE_NEWNET) == 0;
}

/* An abstract name is known only in its socket's network namespace. */
static int new_socket_beside(pid_t pid)
{
    AUTO_FREE char *path = format_text("/proc/%d/ns/net", pid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC), status = 0;
    /* There is no way back from a user namespace, so a child goes there, with our descriptors. */
    pid_t child = descriptor < 0 ? -1 : syscall(SYS_clone, CLONE_FILES, NULL, NULL, NULL, NULL);

    if (!child) {
        int made = enter_network(descriptor) ? new_socket() : -1;

        _exit(made < 0 || dup3(made, descriptor, O_CLOEXEC) < 0 || close(made) ? errno : 0);
    }
    if (child > 0 && waitpid(child, &status, __WCLONE) == child && !status)
        return descriptor;
    status = status ? WEXITSTATUS(status) : errno;
    close(descriptor);
    errno = status;
    return -1;
}

/* Returns the socket, or -1. */
static int listen_at(int listener, const struct sockaddr_un *address, size_t length)
{
    if (listener >= 0 && (bind(listener, (const struct sockaddr *)address,
                               offsetof(struct sockaddr_un, sun_path) + length) ||
                          listen(listener, SOMAXCONN))) {
        close(listener);
        return -1;
    }
    return listener;
}

static bool start_listening(struct session *session, pid_t target)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    uint64_t *network = &session->settings.network;
    int length = snprintf(session->name, sizeof session->name, "ftr-%016" PRIx64, random_bits());

    memcpy(address.sun_path + 1, session->name, length);
    if (target)
        snprintf(session->name + length, sizeof session->name - length, "%c%016" PRIx64,
                 SESSION_KEY_MARK, random_bits());
    session->listener = listen_at(
        process_is_in_other_namespace(target, "net") ? new_socket_beside(target) : new_socket(),
        &address, 1 + length);
    if (session->listener < 0)
        return false;
    getsockopt(session->listener, SOL_SOCKET, SO_NETNS_COOKIE, network,
               &(socklen_t){sizeof *network});
    return true;
}

static struct sockaddr_un file_address(const struct session *session)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, SOCKET_FOLDER "%.*s",
             (int)(strchrnul(session->name, SESSION_KEY_MARK) - session->name), session->name);
    return address;
}

void session_listen_in_folder(struct session *session)
{
    struct sockaddr_un address = file_address(session);
    int listener;

    if (shared_load(&session->file_listener) != -1)
        return;
    listener = listen_at(new_socket(), &address, strlen(address.sun_path));
    if (listener < 0)
        return;
    /* The process may have become another user. Only members are served all the same. */
    if (chmod(address.sun_path, 0666) == 0 &&
        shared_replace(&session->file_listener, -1, listener)) {
        kill(getpid(), SIGCHLD);
    } else {
        unlink(address.sun_path);
        close(listener);
    }
}

/* It is the main thread's list, so the word holds the pid, which is that thread's id. */
static bool set_robust_futex(struct session *session)
{
    session->pool->recorder_alive = session->settings.recorder_pid;
    session->robust_entry.next = &session->robust_head.list;
    session->robust_head.list.next = &session->robust_entry;
    session->robust_head.futex_offset =
        (uintptr_t)&session->pool->recorder_alive - (uintptr_t)&session->robust_entry;
    /* qemu-user has no robust lists. */
    return syscall(SYS_set_robust_list, &session->robust_head, sizeof session->robust_head) == 0 ||
           errno == ENOSYS;
}

bool session_init(struct session *session, struct pool_settings settings, pid_t target,
                  bool is_entered, struct error *error)
{
    pid_t peer = is_entered ? target : 0;
    bool has_own_network = process_is_in_other_namespace(peer, "net");
    struct stat pid_namespace;

    if (stat("/proc/self/ns/pid", &pid_namespace))
        return fail(error, "cannot read /proc, which recording needs: %m");
    settings.magic = POOL_MAGIC;
    settings.pid_namespace = pid_namespace.st_ino;
    settings.recorder_pid = getpid();
    *session = (struct session){
        .settings = settings, .listener = -1, .file_listener = -1, .connection = -1};
    session->pool = create_memory(session);
    if (session->pool == MAP_FAILED)
        return fail(error, "cannot map %s of shared memory: %m",
                    size_text(pool_size(&session->settings)).text);
    members_init(&session->members, target);
    members_note(&session->members, target);
    if (session->memory < 0 && process_is_in_other_namespace(peer, "ipc")) {
        error_set(error, "under a limit on file size, ftr cannot share memory with a process in "
                         "another IPC namespace; lift the limit with 'ulimit -f unlimited'");
    } else if (start_listening(session, peer) && set_robust_futex(session)) {
        session->pool->settings = session->settings;
        return true;
    } else {
        error_set(error, "cannot open a socket for the program to reach the recorder%s: %m",
                  has_own_network ? ", in its network namespace (run ftr as root)" : "");
    }
    session_deinit(session);
    return false;
}

void session_deinit(struct session *session)
{
    shared_store(&session->pool->recorder_alive, 0);
    syscall(SYS_set_robust_list, NULL, sizeof session->robust_head);
    munmap(session->pool, pool_size(&session->settings));
    session_stop_serving(session);
    if (session->memory >= 0)
        close(session->memory);
    members_deinit(&session->members);
}

/* The segment's owner may attach it, and the peer may have become another user. */
static void share_segment(const struct session *session, uid_t user)
{
    struct shmid_ds status;

    if (shmctl(session->segment, IPC_STAT, &status) == 0 && user != status.shm_perm.cuid) {
        status.shm_perm.uid = user;
        shmctl(session->segment, IPC_SET, &status);
    }
}

static bool send_pool(struct session *session, int connection, const struct ucred *peer)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.space = {0}};
    struct handshake handshake = {session->segment, peer->pid, pool_size(&session->settings),
                                  sizeof(struct pool)};
    struct iovec data = {&handshake, sizeof handshake};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

    if (session->memory < 0) {
        share_segment(session, peer->uid);
    } else {
        control.header.cmsg_len = CMSG_LEN(sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &session->memory, sizeof(int));
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return sendmsg(connection, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0 || errno == EPIPE;
}

static void close_socket(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

void session_stop_serving(struct session *session)
{
    int file_listener = shared_swap(&session->file_listener, CLOSED);

    if (file_listener >= 0)
        unlink(file_address(session).sun_path);
    close_socket(&file_listener);
    close_socket(&session->listener);
    close_socket(&session->connection);
}

/* A process waits for as long as its connection is neither accepted nor refused. */
static void back_off(struct session *session)
{
    const unsigned most_failures = 20, pause_us = 10000;

    if (++session->failures < most_failures) {
        usleep(pause_us);
        return;
    }
    session->shortage = errno;
    session_stop_serving(session);
}

static bool has_served_user(const struct session *session, uid_t user)
{
    for (size_t i = 0; i < session->user_count; i++)
        if (session->users[i] == user)
            return true;
    return false;
}

/*
 * A member's orphan has no ancestor to show, but has the key in its environment. Other users can
 * glimpse that in the command line of `system`'s shell, so it does not do for a new user.
 */
static enum answer judge_peer(struct session *session, const struct ucred *peer)
{
    enum answer is_member = members_include(&session->members, peer->pid);
    bool is_known_user = has_served_user(session, peer->uid);

    if (is_member == ANSWER_YES && !is_known_user && session->user_count < COUNT_OF(session->users))
        session->users[session->user_count++] = peer->uid;
    if (is_member != ANSWER_NO || !strchr(session->name, SESSION_KEY_MARK) ||
        !process_environment_has(peer->pid, session->name))
        return is_member;
    errno = EPERM;
    if (!is_known_user)
        return ANSWER_UNKNOWN;
    members_note(&session->members, peer->pid);
    return ANSWER_YES;
}

static void answer(struct session *session)
{
    struct ucred peer = {0};
    enum answer is_ours;

    getsockopt(session->connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    is_ours = judge_peer(session, &peer);
    if (is_ours == ANSWER_UNKNOWN ||
        (is_ours == ANSWER_YES && !send_pool(session, session->connection, &peer))) {
        session->shortage = errno;
        session->unserved++;
    }
}

void session_serve(struct session *session, int listener)
{
    /* Bounded, so that a flood of connections cannot keep signals waiting. */
    for (int served = 0; served < 64; served++) {
        session->connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (session->connection < 0) {
            /* The kernel looks for a descriptor first, so only a first failure means a process. */
            if (!served && is_shortage(errno))
                back_off(session);
            return;
        }
        session->failures = 0;
        answer(session);
        close_socket(&session->connection);
    }
}

bool is_pool_mapping(const struct file_mapping *mapping)
{
    return !mapping->offset && (same_text(mapping->path, "/memfd:" POOL_NAME) ||
                                same_text(mapping->path, "/SYSV00000000"));
}

bool session_is_mapped_by(const struct session *session, pid_t pid)
{
    /* The kernel shows a segment's id as its inode. */
    struct stat pool = {.st_ino = session->segment};
    mappings_t mappings = {0};
    bool is_mapped = false;

    if (session->memory >= 0)
        fstat(session->memory, &pool);
    process_list_mappings(pid, UINT64_MAX, &mappings);
    array_for_each(mapping, &mappings)
        is_mapped |= is_pool_mapping(mapping) && mapping->inode == pool.st_ino;
    mappings_free(&mappings);
    return is_mapped;
}

void session_report(const struct session *session, struct losses *losses)
{
    if (session->listener < 0 && session->failures)
        losses_report(losses,
                      format_text("the recorder could take on no more processes (%s), so the "
                                  "later ones ran untraced",
                                  strerror(session->shortage)));
    if (session->unserved)
        losses_report(losses,
                      format_text("the recorder could not take on %s process%s (%s), which "
                                  "ran untraced",
                                  count_text(session->unserved).text,
                                  session->unserved == 1 ? "" : "es", strerror(session->shortage)));
}
