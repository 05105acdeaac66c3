/* The client's search for a recorder. It connects only to those whose names fit. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/record/control/channel.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* For a recorder that is just starting, or whose socket is crowded. */
#define PATIENCE_NS (3 * NS_PER_S)
enum { BETWEEN_TRIES_US = 2000 };

typedef ARRAY(struct channel_name) names_t;

struct found {
    struct channel_name name;
    int connection;
};

struct search {
    pid_t pid;
    names_t names;
    ARRAY(struct found) found;
    bool has_met_other_user;
    bool has_met_crowd;
};

static bool list_names(names_t *names, struct error *error)
{
    const unsigned long is_listening = 1 << 16;
    FILE *file = fopen("/proc/net/unix", "re");
    AUTO_FREE char *line = NULL;
    struct channel_name name;
    unsigned long flags;
    size_t capacity = 0;

    if (!file)
        return fail(error, "cannot read /proc/net/unix, which lists the recordings: %m");
    while (getline(&line, &capacity, file) > 0)
        /* NOLINTNEXTLINE(cert-err34-c): a wrong number only names no socket */
        if (sscanf(line, "%*s %*s %*s %lx %*s %*s %*s @" CHANNEL_NAME, &flags, &name.recorder,
                   &name.target, &name.pool, &name.random) == 5 &&
            flags & is_listening)
            array_add(names, name);
    fclose(file);
    return true;
}

/* Its effective id, or -1. The owner of its folder is root if it has ever changed its user. */
static uid_t user_of(pid_t pid)
{
    char ids[64], *effective;

    if (!process_read_field(pid, pid, "Uid", ids, sizeof ids))
        return -1;
    effective = ids + strspn(ids, " \t");
    return strtoul(effective + strcspn(effective, " \t"), NULL, 10);
}

/* Root also takes the recorder of the user whose process it has named. */
static bool is_trusted(const struct search *search, uid_t user)
{
    return user == geteuid() || (!geteuid() && search->pid && user == user_of(search->pid));
}

static bool has_found(const struct search *search, pid_t recorder)
{
    array_for_each(found, &search->found)
        if (found->name.recorder == recorder)
            return true;
    return false;
}

static void try_name(struct search *search, struct channel_name name)
{
    struct sockaddr_un address;
    socklen_t size = channel_address(name, &address);
    uid_t user = user_of(name.recorder);
    struct ucred peer = {0};
    int connection;

    search->has_met_other_user |= user != (uid_t)-1 && !is_trusted(search, user);
    /* A list that changes while it is read can have a line twice. */
    if (!is_trusted(search, user) || has_found(search, name.recorder))
        return;
    connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(connection, (struct sockaddr *)&address, size))
        search->has_met_crowd |= errno == EAGAIN;
    else
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (peer.pid && peer.pid == name.recorder && peer.uid == user)
        array_add(&search->found, {name, connection});
    else
        close(connection);
}

static bool try_recorder(void *argument, pid_t pid)
{
    struct search *search = argument;

    array_for_each(name, &search->names)
        if (name->recorder == pid)
            try_name(search, *name);
    return search->found.count || search->has_met_other_user;
}

/* A recorder may be the child of another, and a process may be unable to load the runtime. */
static void try_names(struct search *search)
{
    struct thread_status status;

    if (!search->pid) {
        array_for_each(name, &search->names)
            try_name(search, *name);
        return;
    }
    try_recorder(search, search->pid);
    if (search->found.count || !process_read_status(search->pid, search->pid, &status) ||
        same_text(status.name, "ftr"))
        return;
    array_for_each(name, &search->names)
        if (name->target == search->pid || process_maps_pool(search->pid, name->pool) == ANSWER_YES)
            try_name(search, *name);
    if (!search->found.count)
        process_any_ancestor(status.parent, try_recorder, search);
}

static bool may_be_starting(pid_t pid)
{
    const uint64_t until_exec_ns = 500 * NS_PER_MS;
    struct thread_status status;

    return pid && process_read_status(pid, pid, &status) && status.state != THREAD_ZOMBIE &&
           (same_text(status.name, "ftr") ||
            clock_ns(CLOCK_BOOTTIME) < status.start_ns + until_exec_ns);
}

static void list_choices(const struct search *search, struct error *error)
{
    bytes_t list = {0};

    array_for_each(found, &search->found) {
        struct thread_status status = {.name = "ended"};
        AUTO_FREE char *item = NULL;

        process_read_status(found->name.target, found->name.target, &status);
        item = format_text("%d (of %s, %d)", found->name.recorder, status.name, found->name.target);
        bytes_put_item(&list, ", ", item);
    }
    error_set(error, "there are %zu recordings, so give the pid of one: %s", search->found.count,
              bytes_as_text(&list));
    array_free(&list);
}

static void explain(const struct search *search, struct error *error)
{
    pid_t pid = search->pid;

    if (search->found.count)
        list_choices(search, error);
    else if (search->has_met_crowd)
        error_set(error, "the recorder takes no connection; it may be stopped");
    else if (!pid)
        error_set(error, "you have no recording that is running%s",
                  search->has_met_other_user && !geteuid() ? "; for another user's, give its pid"
                                                           : "");
    else if (user_of(pid) == (uid_t)-1)
        error_set(error, "there is no process %d", pid);
    else if (search->has_met_other_user)
        error_set(
            error,
            "process %d is of another user's recording, which only that user and root can control",
            pid);
    else
        error_set(
            error,
            "process %d is not a recorder, and no recorder in this network namespace traces it",
            pid);
}

int channel_connect(pid_t pid, struct error *error)
{
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    struct search search = {.pid = pid};
    int connection = -1;
    bool is_listed;

    for (;; usleep(BETWEEN_TRIES_US)) {
        search.names.count = search.has_met_crowd = search.has_met_other_user = 0;
        is_listed = list_names(&search.names, error);
        try_names(&search);
        if (!is_listed || search.found.count || clock_ns(CLOCK_MONOTONIC) > end_ns ||
            !(search.has_met_crowd || (!search.has_met_other_user && may_be_starting(pid))))
            break;
    }
    if (search.found.count == 1) {
        connection = search.found.items[--search.found.count].connection;
        fcntl(connection, F_SETFL, 0);
    } else if (is_listed) {
        explain(&search, error);
    }
    array_for_each(found, &search.found)
        close(found->connection);
    array_free(&search.found);
    array_free(&search.names);
    return connection;
}
