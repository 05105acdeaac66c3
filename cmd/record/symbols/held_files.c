#include "cmd/record/symbols/held_files.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <unistd.h>

#include "cmd/record/host/procfs.h"
#include "utils/base/text.h"

/* Of the files that have had no call, the oldest is let go past this many. */
enum { MOST_UNUSED = 8192 };

static uint64_t path_key(const char *path)
{
    return libdeflate_crc32(0, path, strlen(path));
}

static uint64_t key_of(const struct held_file *held, enum file_index index)
{
    return index == BY_INODE ? held->file->status.st_ino : path_key(held->path);
}

static void destroy(void *item)
{
    struct held_file *held = item;

    mapped_file_release(held->file);
    free(held->path);
    free(held);
}

void files_deinit(struct held_files *files)
{
    for (int index = 0; index < FILE_INDEXES; index++)
        map_clear(&files->indexes[index], NULL);
    map_clear(&files->kept, destroy);
    map_clear(&files->unused, destroy);
}

static void remove_from_index(struct held_files *files, struct held_file *held,
                              enum file_index index)
{
    struct held_file *newest = map_remove(&files->indexes[index], key_of(held, index));
    struct held_file **link = &newest;

    while (*link != held)
        link = &(*link)->older[index];
    *link = held->older[index];
    if (newest)
        map_put(&files->indexes[index], key_of(held, index), newest);
}

static void release_unused(struct held_files *files, size_t most_left)
{

    for (; files->unused_count > most_left; files->unused_count--) {
        struct held_file *oldest = map_pop(&files->unused);

        for (int index = 0; index < FILE_INDEXES; index++)
            remove_from_index(files, oldest, index);
        destroy(oldest);
    }
}

void files_keep(struct held_files *files, struct held_file *held, uint32_t binary)
{
    held->binary = binary;
    map_put(&files->kept, held->first_load, map_remove(&files->unused, held->first_load));
    files->unused_count--;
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

/* Takes `path`. */
static struct held_file *add(struct held_files *files, const char *route, char *path,
                             const struct stat *status)
{
    /* A route through /proc ends with its process, so the path is better where it will do. */
    const char *way = leads_to(path, status) ? path : route;
    struct mapped_file *file = mapped_file_open(way);
    struct held_file *held;

    if (!file && errno == ENOMEM) {
        release_unused(files, 0);
        file = mapped_file_open(way);
    }
    if (!file) {
        files->shortage = is_shortage(errno) ? errno : files->shortage;
        free(path);
        return NULL;
    }
    release_unused(files, MOST_UNUSED - 1);
    held = allocate(1, sizeof *held);
    *held = (struct held_file){.file = file, .path = path, .first_load = ++files->loads};
    for (int index = 0; index < FILE_INDEXES; index++)
        held->older[index] = map_put(&files->indexes[index], key_of(held, index), held);
    map_put(&files->unused, held->first_load, held);
    files->unused_count++;
    return held;
}

/* Opens `route`. `path` is what to call the file; null to ask the system. */
static struct held_file *hold(struct held_files *files, const char *route, const char *path)
{
    struct held_file *held;
    struct stat status;

    if (stat(route, &status) || !S_ISREG(status.st_mode))
        return NULL;
    held = map_get(&files->indexes[BY_INODE], status.st_ino);
    while (held && held->file->status.st_dev != status.st_dev)
        held = held->older[BY_INODE];
    if (!held || !is_same_version(&held->file->status, &status) ||
        !mapped_file_is_unchanged(held->file))
        held = add(files, route, path ? copy_text(path) : name_of(route), &status);
    if (held)
        held->last_load = ++files->loads;
    return held;
}

void files_hold_mapped(struct held_files *files, pid_t pid)
{
    mappings_t mappings = {0};

    process_list_mappings(pid, UINT64_MAX, &mappings);
    array_for_each(mapping, &mappings)
        if (mapping->executable && !same_text(mapping->path, VDSO_PATH))
            hold(files, mapping->path, mapping->path);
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

void files_hold_path(struct held_files *files, pid_t pid, const char *path)
{
    AUTO_FREE char *route = route_to(pid, path);

    hold(files, route, NULL);
}

static struct held_file *checked(struct held_file *held, const struct request *request)
{
    return held && mapped_file_is_unchanged(held->file) &&
                   memcmp(held->file->bytes.next, request->head,
                          MIN(held->file->bytes.left, sizeof request->head)) == 0
               ? held
               : NULL;
}

/* Where the binary's first mapping ends, by its program headers. 0 if the head has none. */
static uint64_t first_mapping_end(const struct request *request)
{
    Elf64_Phdr segment;
    Elf64_Ehdr header;

    memcpy(&header, request->head, sizeof header);
    for (uint64_t at = header.e_phoff; at <= sizeof request->head - sizeof segment;
         at += sizeof segment) {
        memcpy(&segment, request->head + at, sizeof segment);
        if (segment.p_type == PT_LOAD)
            return request->address + roundup(segment.p_offset + segment.p_filesz, getpagesize());
    }
    return 0;
}

static char *link_to_mapping(const struct request *request, uint64_t end)
{
    return format_text("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, request->pid, request->address,
                       end);
}

/*
 * Anyone may read the name of one mapping, which spares the kernel listing them all. The name
 * settles which file it is unless it means another file to the process, or several files have had
 * it.
 */
static struct held_file *find_by_name(struct held_files *files, const struct request *request)
{
    AUTO_FREE char *link = link_to_mapping(request, first_mapping_end(request));
    AUTO_FREE char *path = NULL, *route = NULL;
    char name[PATH_MAX] = "";
    struct held_file *held;
    struct stat status;

    if (readlink(link, name, sizeof name - 1) <= 0)
        return NULL;
    path = without_deletion_mark(name);
    if (!same_text(path, name)) {
        held = map_get(&files->indexes[BY_PATH], path_key(path));
        return held && !held->older[BY_PATH] && same_text(held->path, path) &&
                       !leads_to(path, &held->file->status)
                   ? checked(held, request)
                   : NULL;
    }
    route = route_to(request->pid, path);
    return stat(path, &status) == 0 && leads_to(route, &status)
               ? checked(hold(files, path, path), request)
               : NULL;
}

static struct held_file *find_by_inode(struct held_files *files, const struct request *request,
                                       const struct file_mapping *mapping)
{
    /* The link works for a deleted file too, but following it needs privileges. */
    AUTO_FREE char *link = link_to_mapping(request, mapping->end);
    AUTO_FREE char *as_loaded = route_to(request->pid, request->path);
    const char *const routes[] = {link, mapping->path, as_loaded};
    struct held_file *held = map_get(&files->indexes[BY_INODE], mapping->inode);

    while (held && !checked(held, request))
        held = held->older[BY_INODE];
    for (size_t i = 0; i < COUNT_OF(routes) && !held && !files->shortage; i++)
        held = checked(hold(files, routes[i], mapping->path), request);
    return held;
}

/* Copies of a library start alike, so the name must fit too, as libz.so.1 fits libz.so.1.2. */
static struct held_file *find_by_head(struct map *list, const struct request *request,
                                      struct held_file *best)
{
    for (struct held_file *held = map_at_or_above(list, 0); held;
         held = map_at_or_above(list, held->first_load + 1))
        if ((!best || held->last_load > best->last_load) &&
            starts_with(basename(held->path), basename(request->path)) && checked(held, request))
            best = held;
    return best;
}

struct held_file *files_find(struct held_files *files, const struct request *request)
{
    mappings_t mappings = {0};
    struct held_file *held;

    files->shortage = 0;
    held = find_by_name(files, request);
    if (held || files->shortage)
        return held;
    if (!process_list_mappings(request->pid, request->address, &mappings) && is_shortage(errno))
        files->shortage = errno;
    if (mappings.count && array_last(&mappings)->start == request->address)
        held = find_by_inode(files, request, array_last(&mappings));
    mappings_free(&mappings);
    /* The process may be hidden from us, or in another pid namespace. */
    if (!held && !files->shortage)
        held = checked(hold(files, request->path, NULL), request);
    if (!held && !files->shortage)
        held = find_by_head(&files->kept, request, find_by_head(&files->unused, request, NULL));
    return held;
}
