#include "utils/analysis/values/grouping.h"

#include "utils/trace/read/pieces.h"
#include "utils/trace/read/reader.h"

struct off_cpu_sums {
    uint64_t sleep_ns;
    uint64_t preempted_ns;
};

struct open_member {
    size_t text_at; /* in its thread's texts */
    uint64_t hash;
    bool is_counted; /* among its thread's open values */
    struct off_cpu_sums before;
};

struct grouped_thread {
    ARRAY(struct open_member) calls;
    bytes_t texts;
    struct map open_values; /* by hash: how many calls have it, apart from the innermost */
    struct off_cpu_sums off_cpu;
};

/* A coroutine's call, until its last piece. */
struct pieced_call {
    char *text;
    struct grouped_call sums;
};

struct grouping {
    struct value_groups *groups;
    const struct group_source *source;
    struct group_findings *findings;
    struct grouped_thread *threads;
    struct pieces pieces;
    struct map pieced;
};

bool group_by_parse(struct group_by *by, const char *text, struct error *error)
{
    const char *at = strrchr(text, '@');
    AUTO_FREE char *function = copy_prefix(text, at ? at - text : 0);
    struct error cause;

    group_by_deinit(by);
    by->function = trimmed_text(function);
    if (!at || !*by->function)
        return fail(error, "'%s' is not FUNC@ARG, as in 'handle@kind' or 'call@c->cmd->name'",
                    text);
    return value_name_parse(&by->value, at + 1, &cause) ||
           fail(error, "'%s': %s", at + 1, cause.text);
}

void group_by_deinit(struct group_by *by)
{
    free(by->function);
    by->function = NULL;
    value_name_deinit(&by->value);
}

struct shown_value group_of_call(const struct value_name *name, struct cursor arguments,
                                 struct cursor result)
{
    struct shown_value value;

    return value_find(name, name->is_result ? result : arguments, &value)
               ? value
               : (struct shown_value){.text = ""};
}

static void note_names(texts_t *names, struct cursor fields, bool of_result)
{
    for (struct field field; field_read(&fields, &field);)
        if (*field.name || of_result)
            array_add(names, copy_text(*field.name ? field.name : "retval"));
        else if (field.position)
            array_add(names, copy_text(position_name(field.position).text));
}

static struct shown_value value_at(struct grouping *grouping, const struct call_decoder *decoder,
                                   const struct call_event *event)
{
    const struct value_name *name = grouping->source->value;
    struct group_findings *findings = grouping->findings;
    struct shown_value value = {.text = ""};
    struct cursor fields;

    if (!event->values.left || name->is_result != (event->kind == EVENT_LEAVE))
        return value;
    fields = decoder_unpack(decoder, event->note_type, event->values);
    value = group_of_call(name, fields, fields);
    findings->has_value |= value.length > 0;
    if (!findings->has_value && !findings->names.count)
        note_names(&findings->names, fields, name->is_result);
    return value;
}

/* Only a function that calls itself needs the map. */
static void enter(struct grouping *grouping, const struct call_decoder *decoder,
                  const struct call_event *event)
{
    struct grouped_thread *thread = &grouping->threads[event->thread];
    struct shown_value value = value_at(grouping, decoder, event);
    struct open_member *caller = thread->calls.count ? array_last(&thread->calls) : NULL;

    if (caller && !caller->is_counted) {
        caller->hash = value_hash((const char *)thread->texts.items + caller->text_at,
                                  thread->texts.count - caller->text_at);
        caller->is_counted = true;
        ++*(size_t *)map_intern(&thread->open_values, caller->hash, sizeof(size_t));
    }
    array_add(&thread->calls, {thread->texts.count, .before = thread->off_cpu});
    array_reserve(&thread->texts, 1);
    bytes_put(&thread->texts, value.text, value.length);
}

static void add_call(struct grouping *grouping, struct shown_value value, uint32_t thread,
                     struct grouped_call call)
{
    const struct group_source *source = grouping->source;

    call.run = source->first_run + source->trace->threads.items[thread].run;
    call.side = source->side;
    call.timing = source->timing;
    grouping->findings->calls += source->timing == AS_SHOWN;
    value_groups_add(grouping->groups, value.text, value.length, &call);
}

static void add_whole_call(struct grouping *grouping, const struct whole_call *whole)
{
    AUTO_FREE struct pieced_call *call = map_remove(&grouping->pieced, whole->key);
    const char *text = call && call->text ? call->text : "";

    if (call && whole->entered)
        add_call(grouping, (struct shown_value){text, .length = strlen(text)}, whole->thread,
                 call->sums);
    if (call)
        free(call->text);
}

static void add_piece(struct grouping *grouping, const struct call_event *event,
                      struct shown_value value, const struct grouped_call *piece)
{
    struct pieced_call *call = map_intern(&grouping->pieced, piece_key(event), sizeof *call);
    struct whole_call whole;

    if (value.length && !call->text)
        call->text = copy_prefix(value.text, value.length);
    call->sums.total_ns += piece->total_ns;
    call->sums.self_ns += piece->self_ns;
    call->sums.sleep_ns += piece->sleep_ns;
    call->sums.preempted_ns += piece->preempted_ns;
    call->sums.nested_ns += piece->nested_ns;
    call->sums.nested_sleep_ns += piece->nested_sleep_ns;
    call->sums.nested_preempted_ns += piece->nested_preempted_ns;
    if (pieces_add(&grouping->pieces, event, &whole))
        add_whole_call(grouping, &whole);
}

static void leave(struct grouping *grouping, const struct call_decoder *decoder,
                  const struct call_event *event)
{
    struct grouped_thread *thread = &grouping->threads[event->thread];
    struct open_member open = thread->calls.items[--thread->calls.count];
    struct grouped_call call = {
        event->total_ns, event->self_ns, thread->off_cpu.sleep_ns - open.before.sleep_ns,
        .preempted_ns = thread->off_cpu.preempted_ns - open.before.preempted_ns};
    struct shown_value value = {(const char *)thread->texts.items + open.text_at,
                                .length = thread->texts.count - open.text_at};

    if (open.is_counted && !--*(size_t *)map_get(&thread->open_values, open.hash))
        free(map_remove(&thread->open_values, open.hash));
    if (grouping->source->value->is_result) {
        value = value_at(grouping, decoder, event);
        grouping->findings->repeats_time |= thread->calls.count > 0;
    } else if (thread->calls.count && event->call->origin == CALL_ENTERED &&
               map_get(&thread->open_values, value_hash(value.text, value.length))) {
        call.nested_ns = call.total_ns;
        call.nested_sleep_ns = call.sleep_ns;
        call.nested_preempted_ns = call.preempted_ns;
    }
    if (is_piece(event))
        add_piece(grouping, event, value, &call);
    else
        add_call(grouping, value, event->thread, call);
    thread->texts.count = open.text_at;
}

static void thread_deinit(struct grouped_thread *thread)
{
    array_free(&thread->calls);
    array_free(&thread->texts);
    map_clear(&thread->open_values, free);
}

enum role { ROLE_NONE, ROLE_CHOSEN, ROLE_ASLEEP, ROLE_PREEMPTED };

static uint8_t *find_roles(const struct group_source *source)
{
    const struct trace *trace = source->trace;
    uint8_t *roles = allocate(trace->functions.count, sizeof *roles);

    for (size_t i = 0; i < trace->functions.count; i++)
        if (source->chosen[source->indexes[i]])
            roles[i] = ROLE_CHOSEN;
        else if (is_off_cpu(trace->functions.items[i].kind))
            roles[i] =
                trace->functions.items[i].kind == FUNCTION_ASLEEP ? ROLE_ASLEEP : ROLE_PREEMPTED;
    return roles;
}

static void take_call(struct grouping *grouping, const struct call_decoder *decoder,
                      struct call_event event, enum role role)
{
    struct off_cpu_sums *off_cpu = &grouping->threads[event.thread].off_cpu;

    if (role == ROLE_CHOSEN && event.call->origin <= CALL_RESUMED)
        (event.kind == EVENT_ENTER ? enter : leave)(grouping, decoder, &event);
    else if (role != ROLE_CHOSEN && event.kind == EVENT_LEAVE)
        *(role == ROLE_ASLEEP ? &off_cpu->sleep_ns : &off_cpu->preempted_ns) += event.total_ns;
}

static void take_rare(struct grouping *grouping, struct call_event event)
{
    struct whole_call whole;

    if (event.kind == EVENT_ABANDON && pieces_add(&grouping->pieces, &event, &whole))
        add_whole_call(grouping, &whole);
    if (event.kind == EVENT_THREAD_END)
        thread_deinit(&grouping->threads[event.thread]);
}

void read_value_groups(struct value_groups *groups, const struct group_source *source,
                       struct group_findings *findings)
{
    const struct trace *trace = source->trace;
    AUTO_FREE struct grouped_thread *threads = allocate(trace->threads.count, sizeof *threads);
    AUTO_FREE uint8_t *roles = find_roles(source);
    struct grouping grouping = {groups, source, findings, threads, .pieces = PIECES_INITIALIZER};
    struct reader reader =
        reader_open(trace, IN_FILE_ORDER, WITH_STORED_VALUES | WITH_THREAD_ENDS, NULL);
    struct whole_call whole;

    for (struct call_event event = {0}; reader_next(&reader, &event);)
        if (event.kind != EVENT_ENTER && event.kind != EVENT_LEAVE)
            take_rare(&grouping, event);
        else if (unlikely(roles[event.call->function]))
            take_call(&grouping, reader.fast.decoder, event, roles[event.call->function]);
    reader_close(&reader);
    while (pieces_take_rest(&grouping.pieces, &whole))
        add_whole_call(&grouping, &whole);
    for (size_t i = 0; i < trace->threads.count; i++)
        thread_deinit(&threads[i]);
}
