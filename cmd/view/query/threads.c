/* The table `threads`. */
#include "cmd/view/query/schema.h"

enum { TID, PID, NAME, PARENT_PID, RUN, ROW_ID };

static const struct sql_column columns[] = {
    [TID] = {"tid", DATUM_INTEGER, 0},
    [PID] = {"pid", DATUM_INTEGER, 0},
    [NAME] = {"name", DATUM_TEXT, MAY_BE_NULL},
    [PARENT_PID] = {"parent_pid", DATUM_INTEGER, MAY_BE_NULL},
    [RUN] = {"run", DATUM_INTEGER, 0},
    [ROW_ID] = ROW_ID_COLUMN,
};

struct thread_source {
    const struct trace *trace;
    size_t next;
};

static uint64_t count_threads(const struct trace *trace)
{
    return trace->threads.count;
}

static void open_threads(void *state, const struct row_request *request)
{
    ((struct thread_source *)state)->trace = request->subject->trace;
}

static bool next_thread(void *state, struct datum *row)
{
    struct thread_source *source = state;
    const struct trace_thread *thread;

    do {
        if (source->next == source->trace->threads.count)
            return false;
        thread = &source->trace->threads.items[source->next++];
    } while (thread->is_hidden);
    row[TID] = integer_datum(thread->entry.tid);
    row[PID] = integer_datum(thread->entry.pid);
    row[NAME] = known_text_datum(thread->entry.name);
    row[PARENT_PID] = datum_if(thread->entry.parent_pid, integer_datum(thread->entry.parent_pid));
    row[RUN] = integer_datum(thread->run + 1);
    row[ROW_ID] = integer_datum(source->next);
    return true;
}

const struct sql_table threads_table = {"threads",
                                        columns,
                                        COUNT_OF(columns),
                                        count_threads,
                                        sizeof(struct thread_source),
                                        open_threads,
                                        next_thread,
                                        NULL};
