#include "cmd/view/locks/lock_tables.h"
#include "cmd/view/locks/lock_words.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

/* Outside a cycle, a shorter wait may only have happened to be going on at the end. */
#define LONG_WAIT_NS (100 * NS_PER_MS)

static uint64_t waited_ns(const struct blocked_thread *blocked)
{
    return blocked->wait.end_ns - blocked->wait.start_ns;
}

static void print_stack(FILE *file, struct lock_source *source, struct lock_user user)
{
    for (const struct path_node *node = source->tree.nodes.items[path_of_user(source, user).path];
         node->length; node = source->tree.nodes.items[node->parent]) {
        AUTO_FREE char *text = frame_text(&source->catalog, &node->frame);

        fprintf(file, "      %s\n", text);
    }
}

static void print_holder(FILE *file, struct lock_source *source,
                         const struct blocked_thread *blocked)
{
    struct lock_user holder = blocked->wait.last;
    const struct path_node *path = source->tree.nodes.items[path_of_user(source, holder).path];
    AUTO_FREE char *thread = thread_text(source->trace, holder.thread);
    AUTO_FREE char *place = path->length ? frame_text(&source->catalog, &path->frame) : NULL;

    if (holder.thread == blocked->wait.waiter.thread)
        fputs(", which it took itself", file);
    else
        fprintf(file, ", which %s took", thread);
    if (place)
        fprintf(file, " in %s", place);
    if (blocked->holder_has_exited)
        fputs(" before it ended", file);
}

static void print_blocked(FILE *file, struct lock_source *source,
                          const struct blocked_thread *blocked)
{
    const struct lock_wait *wait = &blocked->wait;
    bool is_join = source->names.items[wait->lock.name]->kind == LOCK_THREAD;
    AUTO_FREE char *thread = thread_text(source->trace, wait->waiter.thread);
    AUTO_FREE char *what = is_join ? thread_text(source->trace, wait->last.thread)
                                   : lock_phrase(source, wait->lock.name);

    fprintf(file, "  %s has waited %s for %s%s", thread,
            brief_duration_text(waited_ns(blocked)).text, what, is_join ? " to end" : "");
    if (!is_join && wait->last.thread != NO_THREAD)
        print_holder(file, source, blocked);
    putc('\n', file);
    print_stack(file, source, wait->waiter);
}

static void add_blocked(json_t *list, struct lock_source *source,
                        const struct blocked_thread *blocked)
{
    const struct lock_wait *wait = &blocked->wait;
    json_t *object = json_add_object(list);
    json_t *holder = wait_to_json(object, source, wait->lock.name, wait->waiter, wait->last);

    json_set_count(object, "wait_ns", waited_ns(blocked));
    if (holder)
        json_object_set_new(holder, "exited", json_boolean(blocked->holder_has_exited));
}

static void print_heading(const struct output *output, const struct lock_source *source,
                          const struct blocked_thread *first, const char *text)
{
    const struct trace *trace = source->trace;

    fprintf(output->file, "%s%s", style_on(output, first->deadlock ? STYLE_RED : STYLE_BOLD), text);
    if (trace->runs.count > 1)
        fprintf(output->file, " of run %u",
                trace->threads.items[first->wait.waiter.thread].run + 1);
    fprintf(output->file, ":%s\n", style_off(output, STYLE_BOLD));
}

static uint64_t group_of(const struct trace *trace, const struct blocked_thread *blocked)
{
    return (uint64_t)trace->threads.items[blocked->wait.waiter.thread].run << 32 |
           blocked->deadlock;
}

void print_blocked_threads(const struct result *result, const struct lock_summary *summary)
{
    json_t *deadlocks = json_add_list(result->document, "deadlocks");
    json_t *others = json_add_list(result->document, "blocked"), *list = others;
    struct lock_source *source = summary->source;
    bool is_text = result->format == FORMAT_TEXT;
    const struct blocked_thread *last = NULL;

    array_for_each(blocked, &summary->blocked) {
        bool is_first = !last || group_of(source->trace, last) != group_of(source->trace, blocked);

        if (!blocked->deadlock && waited_ns(blocked) < LONG_WAIT_NS)
            continue;
        if (is_first)
            list =
                blocked->deadlock ? json_add_list(json_add_object(deadlocks), "threads") : others;
        add_blocked(list, source, blocked);
        if (is_text && is_first) {
            fputs(last ? "\n" : "", result->output->file);
            print_heading(result->output, source, blocked,
                          blocked->deadlock ? "Deadlock at the end" : "Still waiting at the end");
        }
        if (is_text)
            print_blocked(result->output->file, source, blocked);
        last = blocked;
    }
    if (is_text && last)
        putc('\n', result->output->file);
}
