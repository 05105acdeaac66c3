/*
 * Carries the runtime into a program that is started without its variables. They are added as the
 * last two entries, and the new image takes them out again: it sees only what it was given. A
 * program that cannot load the runtime gets neither.
 */
#include <elf.h>

#include "libmcount/wrap/wrap.h"

#define PRELOAD "LD_PRELOAD="
#define SESSION SESSION_VARIABLE "="
/* Starts the value of a session variable that was added here. */
#define ADDED "+"

/* The loader goes by the last of several. */
const char *environment_value(char *const *environment, const char *prefix)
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
    char *session = ftr_injection.session;
    const char *value = environment_value(environment, SESSION);

    if (!value || text_length(value) >= sizeof ftr_injection.session)
        return;
    if (text_after(value, ADDED)) {
        value = text_after(value, ADDED);
        remove_added(environment);
    }
    text_append(session, value);
    runtime.session = session;
}

bool environment_is_ours(char *const *environment)
{
    const char *session = environment_value(environment, SESSION);

    return runtime.session && (!session || text_contains(session, runtime.session));
}

size_t environment_room(char *const *environment, enum child_kind kind)
{
    const char *preload = environment_value(environment, PRELOAD);
    bool is_preloaded = preload && text_contains(preload, RUNTIME_NAME);
    bool has_session = environment_value(environment, SESSION);

    if (kind == CHILD_AS_GIVEN ||
        (kind == CHILD_WITH_RUNTIME ? is_preloaded && has_session : !is_preloaded && !has_session))
        return 0;
    return (entry_count(environment) + 3) * sizeof *environment + sizeof PRELOAD ":" +
           text_length(runtime.path) + (preload ? text_length(preload) : 0) + sizeof SESSION ADDED +
           text_length(runtime.session);
}

static void add_runtime(char *const *environment, char **entries, char *text)
{
    const char *preload = environment_value(environment, PRELOAD);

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

static bool is_separator(char letter)
{
    return !letter || letter == ':' || letter == ' ';
}

/* Returns whether any library is left. */
static bool copy_other_libraries(char *to, const char *list)
{
    char *end = to;

    for (bool is_start = true; *list;) {
        const char *rest = is_start ? text_after(list, runtime.path) : NULL;

        if (rest && is_separator(*rest)) {
            list = *rest ? rest + 1 : rest;
        } else {
            is_start = is_separator(*list);
            *end++ = *list++;
        }
    }
    *end = '\0';
    return end > to;
}

static void remove_runtime(char *const *environment, char **entries, char *text)
{
    const char *preload = environment_value(environment, PRELOAD);

    for (; *environment; environment++) {
        if (!text_after(*environment, PRELOAD) && !text_after(*environment, SESSION))
            *entries++ = *environment;
        else if (preload && text_after(*environment, PRELOAD) == preload &&
                 copy_other_libraries(text_append(text, PRELOAD), preload))
            *entries++ = text;
    }
    *entries = NULL;
}

char **environment_adapt(char *const *environment, enum child_kind kind, void *room)
{
    char **entries = room, *text = (char *)(entries + entry_count(environment) + 3);

    (kind == CHILD_WITH_RUNTIME ? add_runtime : remove_runtime)(environment, entries, text);
    return entries;
}
