#include "cmd/record/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "utils/base/text.h"

static FILE *open_about(pid_t pid, const char *name)
{
    AUTO_FREE char *path = format_text("/proc/%d/%s", pid, name);

    return fopen(path, "re");
}

static bool read_status(pid_t pid, char *state, pid_t *parent)
{
    FILE *file = open_about(pid, "stat");
    char line[256] = {0};
    const char *after_name;

    if (!file)
        return false;
    after_name = fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return after_name && sscanf(after_name, ") %c %d", state, parent) == 2;
}

bool process_is_descendant(pid_t pid)
{
    const int most_retries = 16;
    pid_t ancestor = pid;
    char state;

    for (int retries = 0; ancestor > 0 && retries < most_retries;) {
        if (!read_status(ancestor, &state, &ancestor)) {
            /* An ancestor has just ended, so the chain has changed. */
            ancestor = pid;
            retries++;
        } else if (ancestor == getpid()) {
            return true;
        }
    }
    return false;
}

bool process_is_zombie(pid_t pid)
{
    pid_t parent;
    char state;

    return read_status(pid, &state, &parent) && state == 'Z';
}

bool process_is_runnable(pid_t pid)
{
    pid_t parent;
    char state;

    return read_status(pid, &state, &parent) && state == 'R';
}

void process_read_thread_name(pid_t pid, pid_t tid, char *name, size_t size)
{
    AUTO_FREE char *entry = format_text("task/%d/comm", tid);
    FILE *file = open_about(pid, entry);
    char line[64];

    if (!file)
        return;
    if (fgets(line, sizeof line, file))
        snprintf(name, size, "%.*s", (int)strcspn(line, "\n"), line);
    fclose(file);
}

void process_list_children(pids_t *children)
{
    FILE *file = fopen("/proc/thread-self/children", "re");
    pid_t child;

    if (!file)
        return;
    while (fscanf(file, "%d", &child) == 1)
        array_add(children, child);
    fclose(file);
}

char *without_deletion_mark(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);

    if (length > strlen(mark) && same_text(path + length - strlen(mark), mark))
        length -= strlen(mark);
    return copy_prefix(path, length);
}

static bool read_mapping(FILE *file, struct mapping *mapping)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;

    while (getline(&line, &capacity, file) > 0) {
        char permissions[5];
        int path_at = 0;

        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &mapping->start, &mapping->end, permissions, &mapping->offset, &mapping->inode,
                   &path_at) != 5 ||
            line[path_at] != '/')
            continue;
        line[strcspn(line, "\n")] = '\0';
        mapping->executable = permissions[2] == 'x';
        mapping->path = without_deletion_mark(line + path_at);
        return true;
    }
    return false;
}

void process_list_mappings(pid_t pid, mappings_t *mappings)
{
    FILE *file = open_about(pid, "maps");

    if (!file)
        return;
    for (struct mapping mapping; read_mapping(file, &mapping);)
        array_add(mappings, mapping);
    fclose(file);
}

/* The list is by address, and a new library is usually the lowest, so little of it is read. */
bool process_find_mapping(pid_t pid, uint64_t start, struct mapping *mapping)
{
    FILE *file = open_about(pid, "maps");
    struct mapping next;
    bool is_found = false;

    if (!file)
        return false;
    while (!is_found && read_mapping(file, &next)) {
        is_found = next.start == start;
        if (is_found)
            *mapping = next;
        else
            free(next.path);
    }
    fclose(file);
    errno = ENOENT;
    return is_found;
}

void mappings_free(mappings_t *mappings)
{
    array_for_each(mapping, mappings)
        free(mapping->path);
    array_free(mappings);
}
