#include "cmd/view/explain/waiting.h"

#include "cmd/view/locks/lock_words.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/trace/resources/reader.h"

/* A holder with less of the wait than this was one of several. */
#define MAIN_SHARE 0.8

enum { MOST_NAMED_FRAMES = 3 };

typedef ARRAY(const struct function *) functions_t;

static const char *const state_words[] = {"", "running", "asleep", "preempted", "stalled"};

/* Threads often have their program's name. */
static void put_thread(FILE *out, const struct trace *trace, uint32_t thread)
{
    const struct thread_entry *own = &trace->threads.items[thread].entry;
    struct id_range all = run_of_thread(trace, thread)->threads;
    AUTO_FREE char *text = NULL;
    size_t namesakes = 0;

    for (uint32_t i = 0; i < all.count; i++)
        namesakes += same_text(trace->threads.items[all.first + i].entry.name, own->name);
    text = namesakes == 1 && *own->name ? printable_text(own->name) : thread_text(trace, thread);
    fprintf(out, "thread %s", text);
}

static functions_t functions_of_user(struct lock_source *source, struct lock_user user)
{
    functions_t functions = {0};
    path_t frames = {0};

    path_frames(&source->tree, path_of_user(source, user).path, &frames);
    array_for_each(frame, &frames)
        array_add(&functions, source->catalog.functions.items[frame->function]);
    array_free(&frames);
    return functions;
}

/* The program's own, as in a path. Returns the last function if it is not one of those. */
static const struct function *functions_of_activity(struct wait_chain *chain, functions_t *own)
{
    struct lock_source *source = &chain->source;
    const struct function *other = NULL;

    array_for_each(id, &chain->activity.path) {
        uint32_t index = source->finder.stacks.indexes[*id];
        const struct function *function = source->catalog.functions.items[index];
        bool is_own = function->kind != FUNCTION_LIBRARY && !is_kernel_side(function->kind) &&
                      owner_of(&source->finder.stacks, index) != OWNER_STANDARD;

        if (is_own)
            array_add(own, function);
        other = is_own ? NULL : function;
    }
    return other;
}

/* The thread's start function says little, unless there is nothing else. */
static void put_functions(FILE *out, const functions_t *functions)
{
    size_t first =
        functions->count > 2 ? functions->count - MIN(functions->count - 1, MOST_NAMED_FRAMES) : 0;

    for (size_t i = first; i < functions->count; i++)
        fprintf(out, "%s%s", i == first ? " in " : " > ", functions->items[i]->label);
}

/* If the thread was inside the function that took the lock, the two paths read as one. */
static void join_paths(functions_t *taken, functions_t *doing)
{
    for (size_t i = doing->count; taken->count && i-- > 0;) {
        if (!same_text(doing->items[i]->symbol, (*array_last(taken))->symbol) ||
            !*doing->items[i]->symbol)
            continue;
        while (++i < doing->count)
            array_add(taken, doing->items[i]);
        doing->count = 0;
        return;
    }
}

static void put_holder(FILE *out, const struct wait_chain *chain, const struct chain_link *link,
                       const functions_t *path)
{
    fputs(link->is_contention ? ", held" : ", signalled", out);
    if (link->blocking_ns < MAIN_SHARE * link->wait_ns)
        fprintf(out, " for %s of that", brief_duration_text(link->blocking_ns).text);
    fputs(" by ", out);
    put_thread(out, chain->source.trace, link->holder.thread);
    if (link->holder_count > 1)
        fprintf(out, " and %s other%s", count_text(link->holder_count - 1).text,
                plural(link->holder_count - 1));
    put_functions(out, path);
}

static void put_link(FILE *out, const struct wait_chain *chain, const struct chain_link *link,
                     const functions_t *path)
{
    AUTO_FREE char *lock = lock_phrase(&chain->source, link->name);
    bool has_holder = link->holder.thread != NO_THREAD;

    if (chain->source.names.items[link->name]->kind != LOCK_THREAD) {
        fprintf(out, "for %s", lock);
        if (link->is_handover)
            fprintf(out, ", of which %s came after %s, until the next thread had a CPU",
                    brief_duration_text(link->handover_ns).text,
                    link->is_contention ? "a release" : "the signal");
        else if (has_holder)
            put_holder(out, chain, link, path);
        else
            fputs(link->is_contention ? ", whose holder is not known"
                                      : ", which no thread signalled",
                  out);
    } else if (has_holder) {
        fputs("for ", out);
        put_thread(out, chain->source.trace, link->holder.thread);
        fputs(" to end", out);
    } else {
        fputs("for a thread to end", out);
    }
}

static void put_activity(FILE *out, const struct wait_chain *chain, functions_t *doing,
                         const struct function *last)
{
    enum activity_state state = chain->activity.state;

    if (!chain->activity.time_ns || (!state && !doing->count && !last))
        return;
    fprintf(out, ". Meanwhile that thread was%s%s", state ? " " : "",
            state == STATE_PREEMPTED ? "pre-empted"
            : state == STATE_STALLED ? "waiting for ftr's recorder"
                                     : state_words[state]);
    if (last)
        array_add(doing, last);
    put_functions(out, doing);
    fprintf(out, " for %s", brief_duration_text(chain->activity.time_ns).text);
}

void put_wait_chain(FILE *out, struct wait_chain *chain)
{
    functions_t doing = {0};
    const struct function *last = functions_of_activity(chain, &doing);

    array_for_each(link, &chain->links) {
        functions_t taken = functions_of_user(&chain->source, link->holder);

        if (link == chain->links.items)
            fputs("waiting ", out);
        else
            fprintf(out, ". Meanwhile that thread waited %s ",
                    brief_duration_text(link->wait_ns).text);
        if (link == array_last(&chain->links) && link->is_contention)
            join_paths(&taken, &doing);
        put_link(out, chain, link, &taken);
        array_free(&taken);
    }
    if (array_last(&chain->links)->holder.thread == chain->links.items[0].waiter.thread &&
        !array_last(&chain->links)->is_handover)
        fputs(", which is this call's own thread", out);
    put_activity(out, chain, &doing, last);
    array_free(&doing);
}

static void add_activity(json_t *holder, const struct wait_chain *chain)
{
    const struct lock_source *source = &chain->source;
    json_t *activity = json_set_object(holder, "activity"), *path = json_add_list(activity, "path");

    array_for_each(id, &chain->activity.path)
        json_add_text(path,
                      source->catalog.functions.items[source->finder.stacks.indexes[*id]]->label);
    json_set_text(activity, "state", state_words[chain->activity.state]);
    json_set_count(activity, "time_ns", chain->activity.time_ns);
}

void add_wait_chain(json_t *document, struct wait_chain *chain)
{
    json_t *list = json_add_list(document, "waiting");

    array_for_each(link, &chain->links) {
        json_t *object = json_add_object(list), *holder;

        holder = wait_to_json(object, &chain->source, link->name, link->waiter, link->holder);
        json_set_count(object, "wait_ns", link->wait_ns);
        json_set_count(object, "handover_ns", link->handover_ns);
        if (link == chain->links.items)
            json_set_count(object, "excess_ns", chain->excess_ns);
        if (holder)
            json_set_count(holder, "blocking_ns", link->blocking_ns);
        if (holder && link == array_last(&chain->links) && chain->activity.time_ns)
            add_activity(holder, chain);
    }
}

static bool has_other_threads(const struct trace *trace, uint32_t thread)
{
    struct id_range all = run_of_thread(trace, thread)->threads;

    for (uint32_t other = all.first; other < all.first + all.count; other++)
        if (other != thread &&
            trace->threads.items[other].entry.pid == trace->threads.items[thread].entry.pid)
            return true;
    return false;
}

static bool is_in_lock_function(const struct explanation *explanation)
{
    const struct cause *cause = &explanation->cause;
    nodes_t path = {0};
    bool has_wait = false;

    if (cause->kind == CAUSE_EXTRA_CALLEE || cause->kind == CAUSE_MORE_CALLS)
        follow_most_time(explanation->calls, cause->node, &path);
    for (uint32_t node = cause->node; node;
         node = explanation->calls->tree.nodes.items[node].parent)
        array_add(&path, node);
    array_for_each(node, &path)
        has_wait |= role_of_function(explained_function(explanation, *node)) != ROLE_NONE;
    array_free(&path);
    return has_wait;
}

/* The call that slept was not recorded, so it may be a lock's. */
static bool is_unexplained_sleep(const struct explanation *explanation)
{
    const struct slow_calls *calls = explanation->calls;
    uint64_t kind = explained_function(explanation, explanation->cause.node)->kind;

    return explanation->cause.kind == CAUSE_ASLEEP && kind != FUNCTION_LIBRARY &&
           !is_kernel_side(kind) &&
           has_other_threads(calls->trace, calls->slowest.items[explanation->rank].call.thread);
}

void put_lock_advice(FILE *out, const struct explanation *explanation)
{
    if (explanation->cause.kind == CAUSE_PREEMPTED ||
        trace_has_resources(explanation->calls->trace, BLOCK_LOCKS))
        return;
    if (is_in_lock_function(explanation))
        fputs(". To see which thread it waited for, record with --locks", out);
    else if (is_unexplained_sleep(explanation))
        fputs(". To see whether it waited for another thread, record with --locks", out);
}
