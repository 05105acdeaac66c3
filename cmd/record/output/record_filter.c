#include "cmd/record/output/record_filter.h"

#include "utils/trace/write/stored_event.h"

struct recorded_thread {
    struct thread_filter filter;
    struct call_stack stack; /* before the pending events; kept only if something needs it */
    bool is_chosen;
    bool has_missed; /* calls, while it had another name */
};

static void add_rule(struct record_filter *filter, const struct function_entry *function)
{
    const struct module_entry *module = &filter->modules.items[function->module];
    struct function_rule *rule = rule_table_add(filter->rules, function, module, false);

    if (rule->effects & EFFECT_COLOR)
        trace_writer_add(filter->writer, ENTRY_TRAIT,
                         &(struct trait_entry){function->id, TRAIT_COLOR, rule->color});
}

static void add_function(struct record_filter *filter, const struct function_entry *function)
{
    struct function_entry *copy = array_push(&filter->functions);

    *copy = *function;
    copy->symbol = copy_text(function->symbol ?: "");
    copy->file = copy_text(function->file ?: "");
    copy->aliases = copy_text(function->aliases ?: "");
    add_rule(filter, function);
    muting_add_function(filter->muting, function, &filter->modules.items[function->module]);
}

static void add_thread(struct record_filter *filter, const struct thread_entry *entry)
{
    struct recorded_thread *thread = map_get(&filter->threads, entry->id);

    if (!thread) {
        map_put(&filter->threads, entry->id, thread = allocate(1, sizeof *thread));
        filter_init(&thread->filter, filter->rules, filter->costs, filter->writer, entry->id);
    }
    thread->is_chosen = filters_keep_thread(filter->filters, entry);
}

static void on_entry(void *context, enum entry_type type, const void *entry)
{
    const struct module_entry *module = entry;
    const struct hook_cost *cost = entry;
    struct record_filter *filter = context;

    if (type == ENTRY_MODULE)
        array_add(&filter->modules,
                  {.path = copy_text(module->path),
                   .build_id = copy_text(module->build_id ? module->build_id : ""),
                   .is_program = module->is_program});
    else if (type == ENTRY_FUNCTION)
        add_function(filter, entry);
    else if (type == ENTRY_THREAD && filter->writer->hooks.on_calls)
        add_thread(filter, entry);
    else if (type == ENTRY_HOOK_COST)
        filter->costs[cost->kind] = *cost;
}

static void catch_up(struct recorded_thread *thread)
{
    array_for_each(call, &thread->stack.calls)
        filter_take(&thread->filter, (struct stored_event){.operation = OP_INHERIT,
                                                           .site = call->site,
                                                           .function = call->function,
                                                           .time_ns = thread->stack.now_ns});
    thread->has_missed = false;
}

static void filter_events(struct recorded_thread *thread, const struct call_encoder *encoder)
{
    struct stored_event event;

    if (!thread->is_chosen) {
        filter_end_calls(&thread->filter, thread->filter.now_ns);
        thread->has_missed = true;
        return;
    }
    if (thread->has_missed)
        catch_up(thread);
    for (struct pending_events pending = pending_events_of(encoder);
         pending_events_next(&pending, &event);)
        filter_take(&thread->filter, event);
}

/* They were recorded before the program knew of the muting, and the filter has left them out. */
static void count_muted_calls(struct record_filter *filter, const struct call_encoder *encoder)
{
    struct stored_event event;

    array_extend(&filter->muted_calls, filter->rules->functions.count);
    for (struct pending_events pending = pending_events_of(encoder);
         pending_events_next(&pending, &event);)
        if (event.operation == OP_ENTER &&
            filter->rules->functions.items[event.function].effects & EFFECT_MUTED &&
            !filter->muted_calls.items[event.function]++)
            array_add(&filter->muted_functions, event.function);
    array_for_each(function, &filter->muted_functions) {
        uint64_t *calls = &filter->muted_calls.items[*function];

        trace_writer_add(filter->writer, ENTRY_COUNT,
                         &(struct count_entry){encoder->header.thread, *function, *calls});
        *calls = 0;
    }
    filter->muted_functions.count = 0;
}

static void follow_stack(struct record_filter *filter, struct call_stack *stack,
                         const struct call_encoder *encoder)
{
    struct stored_event event;

    for (struct pending_events pending = pending_events_of(encoder);
         pending_events_next(&pending, &event);) {
        stack->now_ns = event.time_ns;
        if (operation_enters(event.operation)) {
            call_stack_push(stack, event.function,
                            event.operation == OP_ENTER ? CALL_ENTERED : CALL_INHERITED)
                ->site = event.site;
        } else if (operation_leaves(event.operation)) {
            uint64_t total_ns;
            const struct open_call *call = call_stack_pop(stack, &total_ns);

            if (filter->feeds_muting)
                muting_watch(filter->muting, stack, call, event.operation, total_ns);
        } else if (event.operation == OP_PAUSE || event.operation == OP_STALL) {
            stack->stalled_ns += event.amount;
        }
    }
    if (filter->feeds_muting)
        muting_settle(filter->muting, encoder->count,
                      encoder->stack.now_ns - encoder->header.begin_ns);
}

static void thread_destroy(struct recorded_thread *thread)
{
    array_free(&thread->stack.calls);
    filter_deinit(&thread->filter);
    free(thread);
}

static void on_calls(void *context, const struct call_encoder *encoder, enum flush_reason reason)
{
    struct record_filter *filter = context;
    struct recorded_thread *thread = map_get(&filter->threads, encoder->header.thread);

    if (!thread)
        return;
    if (encoder->count) {
        filter_events(thread, encoder);
        if (filter->counts_muted_calls)
            count_muted_calls(filter, encoder);
        if (filter->feeds_muting || filter->filters->thread_names.count)
            follow_stack(filter, &thread->stack, encoder);
        filter_settle(&thread->filter);
    }
    if (reason == FLUSH_ASKED)
        encoder_flush(&thread->filter.backlog.encoder);
    else if (reason == FLUSH_LAST)
        thread_destroy(map_remove(&filter->threads, encoder->header.thread));
}

static void count_calls(void *context, const struct call_encoder *encoder)
{
    /* A prime, so that a loop's period is unlikely to match it. */
    const size_t stride = 127;
    struct record_filter *filter = context;

    filter->calls += encoder->calls;
    for (size_t i = stride / 2; i < encoder->count; i += stride) {
        uint32_t function = encoder->operations[i] - (uint32_t)OP_ENTER;

        if (function < filter->rules->functions.count &&
            filter->rules->functions.items[function].kind == FUNCTION_LIBRARY)
            filter->library_calls += stride;
    }
}

void record_filter_start(struct record_filter *filter)
{
    struct filters wanted = *filter->filters;

    /* Library calls that are not wanted are never made visible, so they need no filter. */
    wanted.no_library_calls = false;
    filter->writer->hooks = (struct writer_hooks){
        filter, on_entry,
        filters_change_calls(&wanted) || muting_is_automatic(filter->muting) ? on_calls : NULL,
        count_calls};
}

void record_filter_renew(struct record_filter *filter, bool has_library_calls)
{
    struct filters wanted = *filter->filters;
    struct rule_table old = *filter->rules;

    rule_table_init(filter->rules, filter->filters);
    array_for_each(function, &filter->functions) {
        add_rule(filter, function);
        if (old.functions.items[function->id].effects & EFFECT_MUTED)
            muting_keep(filter->muting, function->id);
    }
    rule_table_deinit(&old);
    wanted.no_library_calls &= has_library_calls;
    /* It stays in the way for good, as its encoders number the threads' blocks from now on. */
    if (filters_change_calls(&wanted))
        filter->writer->hooks.on_calls = on_calls;
}

void record_filter_renew_thread(struct record_filter *filter, const struct thread_entry *entry,
                                const struct call_encoder *encoder)
{
    bool is_new = !map_get(&filter->threads, entry->id);
    struct recorded_thread *thread;

    if (!filter->writer->hooks.on_calls)
        return;
    add_thread(filter, entry);
    thread = map_get(&filter->threads, entry->id);
    if (is_new)
        encoder_take_over(&thread->filter.backlog.encoder, encoder);
    filter_catch_up(&thread->filter);
}

void record_filter_deinit(struct record_filter *filter)
{
    /* Only threads without an event are left, which write nothing. */
    for (struct recorded_thread *thread; (thread = map_pop(&filter->threads));)
        thread_destroy(thread);
    array_for_each(module, &filter->modules)
        entry_free(ENTRY_MODULE, module);
    array_for_each(function, &filter->functions)
        entry_free(ENTRY_FUNCTION, function);
    array_free(&filter->functions);
    array_free(&filter->modules);
    array_free(&filter->muted_calls);
    array_free(&filter->muted_functions);
}
