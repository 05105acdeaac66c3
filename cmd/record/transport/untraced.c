#include "cmd/record/transport/untraced.h"

#include <stdio.h>

#include "cmd/base/message.h"
#include "utils/base/text.h"

enum { MOST_WARNINGS = 5 };

static const char *const reasons[UNTRACED_BEING_WRITTEN] = {
    [UNTRACED_STATIC] = "is statically linked, so ftr's runtime cannot be preloaded; link it "
                        "without -static",
    [UNTRACED_FOREIGN] = "is a 32-bit program, or is for another processor; build it as ftr is",
    [UNTRACED_OTHER_LIBC] = "uses musl, a glibc before 2.35 or another loader that cannot load "
                            "ftr's runtime; build it with glibc 2.35 or later",
    [UNTRACED_PRIVILEGED] = "is setuid, setgid or has capabilities, so the loader will not preload "
                            "ftr's runtime; trace a plain copy of it, as the user that it would "
                            "become",
    [UNTRACED_NO_RUNTIME] = "could not be given ftr's runtime, which is outside its chroot or "
                            "hidden from its user",
    [UNTRACED_NO_RECORDER] = "could not reach the recorder from its network namespace, as they "
                             "share no writable " SOCKET_FOLDER,
    [UNTRACED_NO_MEMORY] = "had too little address space for ftr's runtime; raise ulimit -v",
    [UNTRACED_IN_SANDBOX] = "started under a seccomp filter that forbids system calls which ftr's "
                            "runtime needs",
    [UNTRACED_ENTERED_SANDBOX] = "installed a seccomp filter that forbids system calls which ftr's "
                                 "runtime needs, so its trace ends there",
    [UNTRACED_UNSEEN_FILTER] = "may install a seccomp filter by an instruction of its own, "
                               "which ftr cannot watch",
    [UNTRACED_NO_COUNTER] = "forbade reading the cycle counter, so its trace ends there; record "
                            "with --clock=monotonic",
    [UNTRACED_OWN_HOOKS] = "was loaded by dlmopen or with RTLD_DEEPBIND, and the system refused to "
                           "let ftr bind its hooks",
    [UNTRACED_PYTHON_BUILD] = "has a Python whose functions ftr cannot trace; it knows CPython 3.9 "
                              "to 3.14, but not their free-threaded builds",
    [UNTRACED_PYTHON_PROFILER] =
        "set a Python profiler of its own, so ftr stepped aside, and lacks "
        "that thread's Python calls while the profiler was in place",
    [UNTRACED_SUBINTERPRETER] = "started a Python subinterpreter, whose functions ftr cannot trace",
};

const char *untraced_reason(enum untraced_cause cause)
{
    return reasons[cause];
}

static void write_fact(struct trace_writer *writer, const char *name, const char *text)
{
    trace_writer_add(writer, ENTRY_FACT, &(struct fact_entry){"not traced", name, text, 0});
}

void untraced_add(struct untraced_list *list, struct trace_writer *writer,
                  enum untraced_cause cause, const char *path)
{
    struct untraced note = {.cause = cause};

    snprintf(note.path, sizeof note.path, "%s", path);
    for (size_t i = 0; i < list->count; i++)
        if (list->notes[i].cause == cause && same_text(list->notes[i].path, note.path))
            return;
    if (list->count == COUNT_OF(list->notes))
        return;
    write_fact(writer, note.path, reasons[cause]);
    list->notes[list->count++] = note;
}

static void take(struct untraced_list *list, struct trace_writer *writer,
                 const struct untraced *shared)
{
    uint32_t cause = shared_load(&shared->cause);
    struct untraced note = *shared;

    if (cause == TRACED || cause >= UNTRACED_BEING_WRITTEN)
        return;
    note.path[sizeof note.path - 1] = '\0';
    untraced_add(list, writer, cause, note.path);
}

void untraced_collect(struct untraced_list *list, struct trace_writer *writer, struct pool *pool)
{
    for (size_t i = 0; i < MAX_UNTRACED; i++)
        take(list, writer, &pool->untraced[i]);
    take(list, writer, &pool->unmapped);
    if (shared_load(&pool->has_more_untraced) && list->count && !list->has_more) {
        write_fact(writer, "others", "were too many to list");
        list->has_more = true;
    }
}

void untraced_warn(const struct untraced_list *list, size_t explained)
{
    size_t end = MIN(list->count, explained + MOST_WARNINGS);

    for (const struct untraced *note = list->notes + explained; note < list->notes + end; note++)
        warn("not traced: %s %s", note->path, reasons[note->cause]);
    if (end < list->count)
        warn("not traced: %s%zu more, which 'ftr info' lists", list->has_more ? "over " : "",
             list->count - end);
}
