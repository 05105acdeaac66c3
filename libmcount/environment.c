/*
 * Carries the runtime into a program that is started without its variables. They are added as the
 * last two entries, and the new image takes them out again: it sees only what it was given.
 */
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "libmcount/runtime.h"

#define PRELOAD "LD_PRELOAD="
#define SESSION SESSION_VARIABLE "="
/* Starts the value of a session variable that was added here. */
#define ADDED "+"

/* The loader goes by the last of several. */
static const char *last_value(char *const *environment, const char *prefix)
{
    const char *value = NULL;

    for (; environment && *environment; environment++)
        if (text_after(*environment, prefix))
            value = text_after(*environment, prefix);
    return value;
}

static size_t entry_count(char *const *environment)
{
    size_t count = 0;

    while (environment && environment[count])
        count++;
    return count;
}

static bool is_added_pair(const char *preload, const char *session)
{
    return text_after(preload, PRELOAD) && text_after(session, SESSION ADDED);
}

static void remove_added(char **environment)
{
    size_t count = entry_count(environment);

    /* qemu-user reverses the list. */
    if (count >= 2 && is_added_pair(environment[1], environment[0])) {
        for (size_t i = 2; i < count; i++)
            environment[i - 2] = environment[i];
    } else if (count < 2 || !is_added_pair(environment[count - 2], environment[count - 1])) {
        return;
    }
    /* The auxiliary vector follows the list, so the two freed words become an entry of it. */
    environment[count - 2] = NULL;
    environment[count - 1] = (char *)AT_IGNORE;
}

void environment_start(char **environment)
{
    /* The program may overwrite its environment, as daemons do to set their title. */
    static char session[64];
    const char *value = last_value(environment, SESSION);

    if (!value || text_length(value) >= sizeof session)
        return;
    if (text_after(value, ADDED)) {
        value = text_after(value, ADDED);
        remove_added(environment);
    }
    text_append(session, value);
    runtime.session = session;
}

static bool contains(const char *text, const char *part)
{
    for (; *text; text++)
        if (text_after(text, part))
            return true;
    return false;
}

bool environment_lacks_runtime(char *const *environment, struct environment_room *room)
{
    const char *preload = last_value(environment, PRELOAD);

    if (runtime.phase != PHASE_RECORDING || !pool_recorder_alive())
        return false;
    if (preload && contains(preload, RUNTIME_NAME) && last_value(environment, SESSION))
        return false;
    /* Naming a library that it may no longer read would make the loader complain. */
    if (SYSCALL(faccessat, AT_FDCWD, runtime.path, R_OK))
        return false;
    room->entries = entry_count(environment) + 3;
    room->text = sizeof PRELOAD ":" + text_length(runtime.path) +
                 (preload ? text_length(preload) : 0) + sizeof SESSION ADDED +
                 text_length(runtime.session);
    return true;
}

void environment_extend(char *const *environment, char **entries, char *text)
{
    const char *preload = last_value(environment, PRELOAD);

    for (; environment && *environment; environment++)
        *entries++ = *environment;
    *entries++ = text;
    text = text_append(text_append(text, PRELOAD), runtime.path);
    if (preload)
        text = text_append(text_append(text, ":"), preload);
    *entries++ = ++text;
    text_append(text_append(text, SESSION ADDED), runtime.session);
    *entries = NULL;
}
