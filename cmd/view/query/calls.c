/*
 * The table `calls`: the rows of `export --format=csv`, each where its call ends.
 *
 * Most queries need only each call's exit. For ids, values or an upper bound on the start, calls
 * are followed from their entries. A thread is then finished once no wanted call of it is open and
 * no more can start, and the reading ends when all threads are.
 */
#include "cmd/view/export/export.h"
#include "cmd/view/query/numbered_calls.h"
#include "cmd/view/query/schema.h"
#include "cmd/view/text/call_words.h"

enum {
    ID,
    PARENT,
    TID,
    NAME,
    DEPTH,
    START,
    TOTAL,
    SELF,
    OUTER,
    CALLER,
    NESTED,
    PID,
    RUN,
    KIND,
    ORIGIN,
    ENDING,
    ARGUMENTS,
    RESULT,
    ROW_ID
};

static const struct sql_column columns[] = {
    [ID] = {"id", DATUM_INTEGER, IS_SERIAL},
    [PARENT] = {"parent", DATUM_INTEGER, IS_SERIAL},
    [TID] = {"tid", DATUM_INTEGER, IS_SORTABLE},
    [NAME] = {"name", DATUM_NAME, IS_SORTABLE},
    [DEPTH] = {"depth", DATUM_INTEGER, IS_SORTABLE},
    /* The id cannot be the primary key, as it is not known when blocks are skipped. */
    [START] = {"start_ns", DATUM_INTEGER, IS_INSTANT | IS_PRIMARY},
    [TOTAL] = {"total_ns", DATUM_INTEGER, 0},
    [SELF] = {"self_ns", DATUM_INTEGER, 0},
    [OUTER] = {"outer_ns", DATUM_INTEGER, 0},
    [CALLER] = {"caller", DATUM_NAME, IS_SORTABLE | MAY_BE_NULL},
    [NESTED] = {"nested", DATUM_INTEGER, IS_SORTABLE},
    [PID] = {"pid", DATUM_INTEGER, IS_SORTABLE},
    [RUN] = {"run", DATUM_INTEGER, IS_SORTABLE},
    [KIND] = {"kind", DATUM_NAME, IS_SORTABLE},
    [ORIGIN] = {"origin", DATUM_NAME, IS_SORTABLE},
    [ENDING] = {"ending", DATUM_NAME, IS_SORTABLE},
    [ARGUMENTS] = {"arguments", DATUM_TEXT, MAY_BE_NULL},
    [RESULT] = {"result", DATUM_TEXT, MAY_BE_NULL},
    [ROW_ID] = ROW_ID_COLUMN,
};

#define ID_COLUMNS (COLUMN_BIT(ID) | COLUMN_BIT(PARENT))
#define VALUE_COLUMNS (COLUMN_BIT(ARGUMENTS) | COLUMN_BIT(RESULT))
#define FOLLOWED_COLUMNS (ID_COLUMNS | VALUE_COLUMNS | COLUMN_BIT(ROW_ID))

struct entered_call {
    bool is_wanted;
    uint64_t tie; /* how many of the thread's earlier calls start at the same time */
    char *arguments;
};

struct call_thread {
    ARRAY(struct entered_call) stack;
    ARRAY(uint32_t) open_calls; /* of each name, if nesting is to be found */
    uint64_t last_start_ns;
    uint64_t ties;
    size_t open_wanted;
    bool is_finished;
};

struct call_source {
    const struct query_subject *subject;
    column_set_t columns;
    struct trace trace; /* with the range that is read */
    struct numbered_calls calls;
    bool skips_blocks;
    bool finds_nesting;
    bool follows_calls;
    struct key_range starts;
    struct key_range ids;
    bool *wants_function;
    struct call_thread *threads;
    size_t unfinished_threads;
    size_t open_wanted;
    uint32_t kinds[FUNCTION_KINDS];
    uint32_t origins[COUNT_OF(origin_words)];
    uint32_t endings[COUNT_OF(end_words)];
    char *arguments; /* of the last row */
    char *result;
};

static void name_terms(struct call_source *source, struct name_set *names)
{
    for (size_t i = 0; i < COUNT_OF(source->kinds); i++)
        source->kinds[i] = name_set_add(names, kind_term(i));
    for (size_t i = 0; i < COUNT_OF(source->origins); i++)
        source->origins[i] = name_set_add(names, origin_words[i].term);
    for (size_t i = 0; i < COUNT_OF(source->endings); i++)
        source->endings[i] = name_set_add(names, end_words[i].term);
}

/* Returns whether there is any. */
static bool choose_functions(struct call_source *source, const conditions_t *conditions,
                             struct id_range functions)
{
    bool has_any = false;

    for (uint32_t i = functions.first; i < functions.first + functions.count; i++) {
        source->wants_function[i] =
            conditions_allow(conditions, NAME, source->subject->labels[i]) &&
            conditions_allow(conditions, KIND,
                             source->kinds[source->trace.functions.items[i].kind]);
        has_any |= source->wants_function[i];
    }
    return has_any;
}

static void choose_threads(struct call_source *source, const conditions_t *conditions, bool *chosen)
{
    const struct trace *trace = &source->trace;

    array_for_each(run, &trace->runs) {
        bool is_wanted = conditions_allow(conditions, RUN, run - trace->runs.items + 1) &&
                         choose_functions(source, conditions, run->functions);

        for (uint32_t i = run->threads.first; i < run->threads.first + run->threads.count; i++) {
            const struct trace_thread *thread = &trace->threads.items[i];

            chosen[i] = is_wanted && !thread->is_hidden &&
                        conditions_allow(conditions, TID, thread->entry.tid) &&
                        conditions_allow(conditions, PID, thread->entry.pid);
            source->threads[i].is_finished = !chosen[i];
            source->unfinished_threads += chosen[i];
        }
    }
}

/* Ids count all the calls before. Compensation and a running filter also carry state along. */
static bool may_skip_blocks(const struct trace *trace, column_set_t wanted)
{
    return !(wanted & ID_COLUMNS) && !trace->timing.compensate &&
           (!trace->filter || trace->filter->is_cached);
}

static void open_calls(void *state, const struct row_request *request)
{
    const struct trace *trace = request->subject->trace;
    AUTO_FREE bool *chosen = allocate(trace->threads.count, sizeof *chosen);
    bool has_values = request->columns & VALUE_COLUMNS;
    struct call_source *source = state;

    *source = (struct call_source){
        request->subject,
        request->columns,
        *trace,
        .skips_blocks = may_skip_blocks(trace, request->columns),
        .finds_nesting = request->columns & (COLUMN_BIT(NESTED) | COLUMN_BIT(OUTER)),
        .starts = conditions_range(request->conditions, START),
        .ids = conditions_range(request->conditions, ID),
        .wants_function = allocate(trace->functions.count, sizeof *source->wants_function),
        .threads = allocate(trace->threads.count, sizeof *source->threads)};
    source->follows_calls = request->columns & FOLLOWED_COLUMNS || source->starts.high < INT64_MAX;
    name_terms(source, &request->subject->names);
    choose_threads(source, request->conditions, chosen);
    /* The calls that are open there seem to start there, which is just too early to be wanted. */
    if (source->skips_blocks && source->starts.low > 1 && !trace->timing.start.kind)
        source->trace.timing.start =
            (struct time_bound){BOUND_ABSOLUTE, .ns = source->starts.low - 1};
    numbered_calls_open(&source->calls, &source->trace, has_values ? WITH_VALUES : 0,
                        source->skips_blocks ? chosen : NULL);
}

static void finish_thread(struct call_source *source, uint32_t index)
{
    source->unfinished_threads -= !source->threads[index].is_finished;
    source->threads[index].is_finished = true;
    if (source->skips_blocks)
        reader_state_skip_thread(source->calls.reader.state, index);
}

static char *values_text(const struct call_source *source, int column, struct cursor values)
{
    return values.left && source->columns & COLUMN_BIT(column) ? fields_text(values, ", ") : NULL;
}

ALWAYS_INLINE void follow_entry(struct call_source *source, const struct call_event *event)
{
    struct call_thread *thread = &source->threads[event->thread];
    int64_t start_ns = event->call->start_ns, id = source->calls.last_id;
    bool is_wanted = source->wants_function[event->call->function] && !thread->is_finished &&
                     start_ns >= source->starts.low && start_ns <= source->starts.high &&
                     id >= source->ids.low && id <= source->ids.high;

    thread->ties = thread->last_start_ns == (uint64_t)start_ns ? thread->ties + 1 : 0;
    thread->last_start_ns = start_ns;
    array_add(&thread->stack, {is_wanted, thread->ties,
                               is_wanted ? values_text(source, ARGUMENTS, event->values) : NULL});
    thread->open_wanted += is_wanted;
    source->open_wanted += is_wanted;
    if (unlikely(start_ns > source->starts.high && !thread->open_wanted))
        finish_thread(source, event->thread);
}

/* Sets the FOLLOWED_COLUMNS, and returns true, if the call is wanted. */
ALWAYS_INLINE bool follow_exit(struct call_source *source, const struct call_event *event,
                               struct datum *row)
{
    struct call_thread *thread = &source->threads[event->thread];
    const struct entered_call *call = &thread->stack.items[--thread->stack.count];

    if (!call->is_wanted)
        return false;
    thread->open_wanted--;
    source->open_wanted--;
    row[ID] = integer_datum(call_id(&source->calls, event));
    row[PARENT] = integer_datum(enclosing_call_id(&source->calls, event));
    row[ROW_ID] = integer_datum(call->tie * source->trace.threads.count + event->thread);
    if (source->columns & VALUE_COLUMNS) {
        free(source->arguments);
        free(source->result);
        row[ARGUMENTS] = text_datum(source->arguments = call->arguments);
        row[RESULT] = text_datum(source->result = values_text(source, RESULT, event->values));
    }
    return true;
}

/* Counts the open calls of the function, and returns whether the thread has another. */
ALWAYS_INLINE bool is_nested(struct call_source *source, const struct call_event *event)
{
    struct call_thread *thread = &source->threads[event->thread];
    uint32_t name = source->subject->labels[event->call->function];

    if (event->kind == EVENT_LEAVE)
        return --thread->open_calls.items[name];
    array_extend(&thread->open_calls, (size_t)name + 1);
    return thread->open_calls.items[name]++;
}

ALWAYS_INLINE void fill_row(const struct call_source *source, const struct call_event *event,
                            bool nested, struct datum *row)
{
    const column_set_t usual =
        COLUMN_BIT(NAME) | COLUMN_BIT(TOTAL) | COLUMN_BIT(SELF) | COLUMN_BIT(OUTER);
    const struct trace_thread *thread = &source->trace.threads.items[event->thread];
    const struct open_call *call = event->call;
    const uint32_t *labels = source->subject->labels;

    row[NAME] = name_datum(labels[call->function]);
    row[TOTAL] = integer_datum(event->total_ns);
    row[SELF] = integer_datum(event->self_ns);
    row[OUTER] = integer_datum(nested ? 0 : event->total_ns);
    if (!(source->columns & ~usual))
        return;
    row[TID] = integer_datum(thread->entry.tid);
    row[DEPTH] = integer_datum(event->depth);
    row[START] = integer_datum(call->start_ns);
    row[CALLER] =
        event->depth ? name_datum(labels[call[-1].function]) : (struct datum){.type = DATUM_NULL};
    row[NESTED] = integer_datum(nested);
    row[PID] = integer_datum(thread->entry.pid);
    row[RUN] = integer_datum(thread->run + 1);
    row[KIND] = name_datum(source->kinds[source->trace.functions.items[call->function].kind]);
    row[ORIGIN] = name_datum(source->origins[call->origin]);
    row[ENDING] = name_datum(source->endings[event->end]);
}

static void release(struct call_thread *thread)
{
    array_for_each(call, &thread->stack)
        free(call->arguments);
    array_free(&thread->stack);
    array_free(&thread->open_calls);
}

ALWAYS_INLINE bool next_event(struct call_source *source, bool follows, struct call_event *event)
{
    if (!follows)
        return source->unfinished_threads && reader_next(&source->calls.reader, event);
    return (source->open_wanted ||
            (source->unfinished_threads && (int64_t)source->calls.last_id < source->ids.high)) &&
           numbered_calls_next(&source->calls, event);
}

ALWAYS_INLINE bool find_row(struct call_source *source, bool follows, struct datum *row)
{
    for (struct call_event event; next_event(source, follows, &event);) {
        if (event.kind == EVENT_ENTER) {
            if (source->finds_nesting)
                is_nested(source, &event);
            if (follows)
                follow_entry(source, &event);
        } else if (event.kind == EVENT_LEAVE) {
            bool nested = source->finds_nesting && is_nested(source, &event);

            if (follows ? follow_exit(source, &event, row)
                        : source->wants_function[event.call->function]) {
                fill_row(source, &event, nested, row);
                return true;
            }
        } else if (event.kind == EVENT_THREAD_END) {
            release(&source->threads[event.thread]);
        }
    }
    return false;
}

static __attribute__((noinline)) bool find_followed_row(struct call_source *source,
                                                        struct datum *row)
{
    return find_row(source, true, row);
}

static bool next_call(void *state, struct datum *row)
{
    struct call_source *source = state;

    return source->follows_calls ? find_followed_row(source, row) : find_row(source, false, row);
}

static void close_calls(void *state)
{
    struct call_source *source = state;

    numbered_calls_close(&source->calls);
    for (size_t i = 0; i < source->trace.threads.count; i++)
        release(&source->threads[i]);
    free(source->threads);
    free(source->wants_function);
    free(source->arguments);
    free(source->result);
}

const struct sql_table calls_table = {
    "calls",    columns,   COUNT_OF(columns), guess_calls, sizeof(struct call_source),
    open_calls, next_call, close_calls};
