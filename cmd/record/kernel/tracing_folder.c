#include "cmd/record/kernel/tracing_folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/mount.h>
#include <unistd.h>

static int mount_privately(void)
{
    int context = fsopen("tracefs", FSOPEN_CLOEXEC), mount = -1, failure;

    if (context < 0)
        return -1;
    if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        mount = fsmount(context, FSMOUNT_CLOEXEC, 0);
    failure = errno;
    close(context);
    errno = failure;
    return mount;
}

bool tracing_folder_open(struct tracing_folder *folder, struct error *error)
{
    AUTO_FREE char *probe = NULL;
    const char *mounted;

    if (folder->path)
        return true;
    folder->mount = -1;
    if (tracefs_tracing_dir_is_mounted(false, &mounted) == 1)
        folder->path = copy_text(mounted);
    else if ((folder->mount = mount_privately()) >= 0)
        folder->path = format_text("/proc/self/fd/%d", folder->mount);
    else if (errno == ENODEV)
        return fail(error, "the kernel has no tracefs: it needs CONFIG_FTRACE");
    else
        return fail(error, "tracefs is not mounted, and mounting it needs root (%m)");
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
    int size;
    AUTO_FREE char *text =
        tracefs_event_file_read(folder->top, system, event_name, "format", &size);
    struct tep_event *event = NULL;

    if (text)
        tep_parse_format(folder->formats, &event, text, size, system);
    return event;
}
