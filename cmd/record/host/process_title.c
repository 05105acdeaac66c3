#include "cmd/record/host/process_title.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "cmd/record/host/procfs.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

#define LEAST_WAIT_NS NS_PER_MS
#define LONGEST_WAIT_NS NS_PER_S

/* Of a name, by the kernel. */
enum { KEPT_BYTES = 15 };

static bool is_path_of_program(const char *text, pid_t pid, const char *name)
{
    char link[32], program[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return same_text(basename(text), name) || (readlink(link, program, sizeof program - 1) > 0 &&
                                               same_text(basename(text), basename(program)));
}

/* A title is a first argument of several words that is not just the program's path. */
static bool read_title(pid_t pid, const char *name, char *title, size_t size)
{
    char first[PATH_MAX], current[KEPT_BYTES + 1] = "";
    const char *rest;
    size_t length;

    if (!process_read_first_argument(pid, first, sizeof first))
        return false;
    for (length = strlen(first); length && first[length - 1] == ' ';)
        first[--length] = '\0';
    if (!strchr(first, ' ') || is_path_of_program(first, pid, name))
        return false;
    /* After an exec, the title is another program's. */
    process_read_thread_name(pid, pid, current, sizeof current);
    if (!same_text(current, name))
        return false;
    /* redis starts with its whole path. */
    rest = (char *)memrchr(first, '/', strcspn(first, " ")) ?: first;
    rest += *rest == '/';
    /* Some libraries also set the name, to as much of the title as fits. */
    if (strlen(name) == KEPT_BYTES && starts_with(rest, name))
        return snprintf(title, size, "%s", rest) > 0;
    if (starts_with(rest, name) && strspn(rest + strlen(name), ": "))
        rest += strlen(name) + strspn(rest + strlen(name), ": ");
    return *rest && snprintf(title, size, "%s: %s", name, rest) > 0;
}

bool process_title_refresh(struct process_title *title, pid_t pid, const char *name,
                           uint64_t now_ns)
{
    char text[sizeof title->text];

    if (now_ns < title->due_ns)
        return false;
    title->first_ns = title->first_ns ?: now_ns;
    title->due_ns =
        now_ns + MIN(MAX((now_ns - title->first_ns) / 2, LEAST_WAIT_NS), LONGEST_WAIT_NS);
    if (!read_title(pid, name, text, sizeof text) || same_text(text, title->text))
        return false;
    memcpy(title->text, text, sizeof text);
    return true;
}
