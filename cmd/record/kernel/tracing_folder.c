#include "cmd/record/kernel/tracing_folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <mntent.h>
#include <sys/syscall.h>
#include <tracefs.h>
#include <unistd.h>

/* Before version 1.6, libtracefs looks for it only by a function that also mounts it for everyone.
 */
static char *find_mounted(void)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    char *path = NULL;

    if (!table)
        return NULL;
    for (const struct mntent *entry; !path && (entry = getmntent(table));)
        if (same_text(entry->mnt_type, "tracefs"))
            path = copy_text(entry->mnt_dir);
    endmntent(table);
    return path;
}

/* glibc wraps these system calls only from 2.36 on. */
static int mount_privately(void)
{
    int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1, failure;

    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        mount = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    failure = errno;
    close(context);
    errno = failure;
    return mount;
}

bool tracing_folder_open(struct tracing_folder *folder, struct error *error)
{
    AUTO_FREE char *probe = NULL;

    if (folder->path)
        return true;
    folder->mount = -1;
    folder->path = find_mounted();
    if (!folder->path && (folder->mount = mount_privately()) < 0)
        return errno == ENODEV
                   ? fail(error, "the kernel has no tracefs: it needs CONFIG_FTRACE")
                   : fail(error, "tracefs is not mounted, and mounting it needs root (%m)");
    if (!folder->path)
        folder->path = format_text("/proc/self/fd/%d", folder->mount);
    probe = format_text("%s/events/header_page", folder->path);
    if (faccessat(AT_FDCWD, probe, R_OK, AT_EACCESS)) {
        error_set(error, "cannot read %s/events (%m): it needs root, or read access to tracefs",
                  folder->path);
        tracing_folder_close(folder);
        return false;
    }
    folder->top = allocated(tracefs_instance_alloc(folder->path, NULL));
    folder->formats = allocated(tep_alloc());
    tep_set_long_size(folder->formats, sizeof(long));
    tep_set_file_bigendian(folder->formats, tep_is_bigendian());
    tep_set_loglevel(TEP_LOG_NONE);
    return true;
}

void tracing_folder_close(struct tracing_folder *folder)
{
    if (!folder->path)
        return;
    tracefs_instance_free(folder->top);
    tep_free(folder->formats);
    if (folder->mount >= 0)
        close(folder->mount);
    free(folder->path);
    *folder = (struct tracing_folder){0};
}

void tracing_folder_list(const struct tracing_folder *folder, const char *pattern, texts_t *names)
{
    AUTO_FREE char *wanted = copy_text(pattern);
    char *event_pattern = wanted, *system_pattern = strsep(&event_pattern, ":");
    char **systems = tracefs_event_systems(folder->path);

    for (char **system = systems; system && *system; system++) {
        char **events = fnmatch(system_pattern, *system, 0)
                            ? NULL
                            : tracefs_system_events(folder->path, *system);

        for (char **event = events; event && *event; event++)
            if (!fnmatch(event_pattern, *event, 0))
                array_add(names, format_text("%s:%s", *system, *event));
        tracefs_list_free(events);
    }
    tracefs_list_free(systems);
    array_sort(names, compare_text_items);
}

struct tep_event *tracing_folder_format(const struct tracing_folder *folder, const char *name)
{
    AUTO_FREE char *words = copy_text(name);
    char *event_name = words, *system = strsep(&event_name, ":");
    AUTO_FREE char *file = format_text("events/%s/%s/format", system, event_name);
    int size;
    AUTO_FREE char *text = tracefs_instance_file_read(folder->top, file, &size);
    struct tep_event *event = NULL;

    if (text)
        tep_parse_format(folder->formats, &event, text, size, system);
    return event;
}
