#include "cmd/record/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmd/record/process.h"
#include "utils/base/text.h"

/* Of the files that have had no call, the oldest is let go past this many. */
enum { MOST_UNUSED = 768 };

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool files_is_unchanged(const struct held_file *file)
{
    struct stat now;

    return fstat(file->descriptor, &now) == 0 && is_same_file(&now, &file->status);
}

static bool has_head(const struct held_file *file, const unsigned char *head)
{
    unsigned char found[BINARY_HEAD_SIZE];
    ssize_t size;

    if (!files_is_unchanged(file))
        return false;
    size = pread(file->descriptor, found, sizeof found, 0);
    return size > 0 && memcmp(found, head, size) == 0;
}

static void release(struct held_file *file)
{
    close(file->descriptor);
    free(file->path);
}

static void make_room(held_files_t *files)
{
    struct held_file *oldest = NULL;
    size_t unused = 0;

    array_for_each(file, files)
        if (!file->binary && !unused++)
            oldest = file;
    if (unused < MOST_UNUSED)
        return;
    release(oldest);
    memmove(oldest, oldest + 1, (array_last(files) - oldest) * sizeof *oldest);
    files->count--;
}

/* A memfd has no path, but its link in /proc has the name that it was given. */
static char *name_of(const char *route)
{
    char *path = realpath(route, NULL), link[PATH_MAX] = "";

    if (path)
        return path;
    if (readlink(route, link, sizeof link - 1) <= 0)
        return copy_text(route);
    return without_deletion_mark(link);
}

/* Opens `route`, which it frees. `path` is what to call the file; null to ask the system. */
static struct held_file *hold(held_files_t *files, char *route, const char *path)
{
    AUTO_FREE char *owned_route = route;
    struct held_file file = {0};

    if (stat(owned_route, &file.status) || !S_ISREG(file.status.st_mode))
        return NULL;
    array_for_each(known, files)
        if (is_same_file(&known->status, &file.status))
            return known;
    file.descriptor = open(owned_route, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file.descriptor < 0)
        return NULL;
    fstat(file.descriptor, &file.status);
    file.path = path ? copy_text(path) : name_of(owned_route);
    make_room(files);
    array_add(files, file);
    return array_last(files);
}

void files_hold_mapped(held_files_t *files, pid_t pid)
{
    mappings_t mappings = {0};

    process_list_mappings(pid, &mappings);
    array_for_each(mapping, &mappings)
        if (mapping->executable)
            hold(files, copy_text(mapping->path), mapping->path);
    mappings_free(&mappings);
}

/* How the recorder reaches what the process calls `path`. */
static char *route_to(pid_t pid, const char *path)
{
    if (!*path)
        return format_text("/proc/%d/exe", pid);
    if (starts_with(path, "/proc/self/"))
        return format_text("/proc/%d/%s", pid, path + strlen("/proc/self/"));
    return format_text("/proc/%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
}

void files_hold_path(held_files_t *files, pid_t pid, const char *path)
{
    hold(files, route_to(pid, path), NULL);
}

static struct held_file *checked(struct held_file *file, const struct request *request)
{
    return file && has_head(file, request->head) ? file : NULL;
}

/* With an inode of 0, any file that starts right. */
static struct held_file *find_held(held_files_t *files, const struct request *request, ino_t inode)
{
    for (size_t i = files->count; i-- > 0;)
        if ((!inode || files->items[i].status.st_ino == inode) &&
            checked(&files->items[i], request))
            return &files->items[i];
    return NULL;
}

static struct held_file *find_mapped(held_files_t *files, const struct request *request,
                                     const struct mapping *mapping)
{
    struct held_file *file = find_held(files, request, mapping->inode);

    /* This one works for a deleted file too, but needs privileges. */
    if (!file)
        file = checked(hold(files,
                            format_text("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, request->pid,
                                        mapping->start, mapping->end),
                            mapping->path),
                       request);
    if (!file)
        file = checked(hold(files, copy_text(mapping->path), mapping->path), request);
    if (!file)
        file = checked(hold(files, route_to(request->pid, request->path), mapping->path), request);
    return file;
}

struct held_file *files_find(held_files_t *files, const struct request *request)
{
    struct held_file *file = NULL;
    mappings_t mappings = {0};

    process_list_mappings(request->pid, &mappings);
    array_for_each(mapping, &mappings)
        if (mapping->start == request->address)
            file = find_mapped(files, request, mapping);
    mappings_free(&mappings);
    /* The process may be hidden from us, or in another pid namespace. */
    if (!file)
        file = find_held(files, request, 0);
    if (!file)
        file = checked(hold(files, copy_text(request->path), NULL), request);
    return file;
}

void files_free(held_files_t *files)
{
    array_for_each(file, files)
        release(file);
    array_free(files);
}
