#include "cmd/record/symbols/early_downloads.h"

#include "cmd/base/message.h"
#include "cmd/record/host/procfs.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/symbol/debug_file.h"
#include "utils/symbol/downloads.h"

/* A launched program's libraries are known only once it runs. */
#define LAUNCHED_WAITING_NS (3 * NS_PER_S)

typedef ARRAY(struct mapped_file *) files_t;

static void add_file(files_t *files, const char *route, const char *path)
{
    struct mapped_file *file = mapped_file_open(route);

    if (!file)
        return;
    free(file->path);
    file->path = copy_text(path);
    array_add(files, file);
    request_debug_file(file->elf, path);
}

static bool add_process(void *files, pid_t pid)
{
    mappings_t mappings = {0};

    process_list_code(pid, &mappings);
    array_for_each(mapping, &mappings) {
        AUTO_FREE char *route = format_text("/proc/%d/root%s", pid, mapping->path);

        if (mapping->executable && *mapping->path == '/')
            add_file(files, route, mapping->path);
    }
    mappings_free(&mappings);
    return false;
}

void download_early(pid_t pid, bool takes_children, const char *program)
{
    files_t files = {0};

    if (!downloads_begin())
        return;
    if (pid) {
        add_process(&files, pid);
    } else {
        /* A debuglink is followed from where the file really is. */
        AUTO_FREE char *real = realpath(program, NULL);

        add_file(&files, program, real ? real : program);
    }
    if (pid && takes_children)
        process_any_descendant(pid, add_process, &files);
    array_for_each(file, &files) {
        await_debug_files((*file)->elf, (*file)->path);
        mapped_file_release(*file);
    }
    array_free(&files);
    /* A running process's symbols are also read while all its threads are stopped. */
    downloads_limit_waiting(pid ? 0 : LAUNCHED_WAITING_NS);
}

void finish_downloads(void)
{
    AUTO_FREE char *warning = downloads_end();

    if (warning)
        warn("%s", warning);
}
