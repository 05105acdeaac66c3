#include "cmd/view/locks/lock_words.h"

#include <inttypes.h>

#include "cmd/view/text/call_words.h"
#include "utils/base/text.h"

const char *word_of_lock_kind(unsigned kind)
{
    static const char *const words[LOCK_KINDS] = {
        [LOCK_MUTEX] = "mutex",         [LOCK_RWLOCK] = "rwlock", [LOCK_CONDITION] = "condition",
        [LOCK_SEMAPHORE] = "semaphore", [LOCK_THREAD] = "join",   [LOCK_FUTEX] = "futex"};

    kind &= ~LOCK_OF_PROCESSES;
    return kind < LOCK_KINDS ? words[kind] : NULL;
}

const char *lock_kind_word(const struct lock_source *source, uint32_t name)
{
    return word_of_lock_kind(source->names.items[name]->kind);
}

static char *variable_text(const struct variable_entry *variable, enum name_style style)
{
    AUTO_FREE char *name = name_in_style(variable->symbol, style);
    AUTO_FREE char *printable = printable_text(name);

    return variable->offset ? format_text("%s+0x%" PRIx64, printable, variable->offset)
                            : copy_text(printable);
}

char *lock_name_text(const struct lock_source *source, uint32_t name)
{
    const struct lock_name *lock = source->names.items[name];

    return lock->variable    ? variable_text(lock->variable, source->style)
           : lock->has_place ? frame_text(&source->catalog, &lock->place)
                             : copy_text("(unknown)");
}

char *lock_phrase(const struct lock_source *source, uint32_t name)
{
    const struct lock_name *lock = source->names.items[name];
    AUTO_FREE char *text = lock_name_text(source, name);

    if (lock->variable)
        return copy_text(text);
    return lock->has_place ? format_text("the %s in %s", lock_kind_word(source, name), text)
                           : format_text("a %s", lock_kind_word(source, name));
}

char *lock_path_text(const struct lock_source *source, uint32_t path, size_t most)
{
    const struct path_node *node = source->tree.nodes.items[path];
    size_t count = MIN(node->length, most);
    AUTO_FREE const char **labels = allocate(count + 1, sizeof *labels);
    AUTO_FREE char *last = count ? frame_text(&source->catalog, &node->frame) : NULL;

    if (!count)
        return copy_text("(unknown)");
    for (size_t i = 0; i < count; i++, node = source->tree.nodes.items[node->parent])
        labels[i] = i ? source->catalog.functions.items[node->frame.function]->label : last;
    return caller_chain_text(labels, count, !node->length);
}

char *lock_user_path_text(struct lock_source *source, struct lock_user user)
{
    enum { MOST_FRAMES = 12 };

    return lock_path_text(source, path_of_user(source, user).path, MOST_FRAMES);
}

char *lock_span_text(const struct lock_source *source, const struct lock_span *span)
{
    enum lock_kind kind = source->names.items[span->lock.name]->kind;
    AUTO_FREE char *lock = lock_phrase(source, span->lock.name);

    if (kind == LOCK_THREAD)
        return copy_text(is_wait(span) ? "waits for a thread to end" : "ends");
    return format_text("%s %s",
                       is_wait(span)                               ? "waits for"
                       : span->kind == SPAN_HOLD                   ? "holds"
                       : kind == LOCK_MUTEX || kind == LOCK_RWLOCK ? "releases"
                                                                   : "signals",
                       lock);
}

char *thread_text(const struct trace *trace, uint32_t thread)
{
    const struct thread_entry *entry = &trace->threads.items[thread].entry;
    AUTO_FREE char *name = printable_text(entry->name);

    return format_text("%s%s(tid %" PRIu64 ")", name, *name ? " " : "", entry->tid);
}

void lock_path_to_json(json_t *object, const struct lock_source *source, uint32_t path)
{
    const struct path_frame *last = &source->tree.nodes.items[path]->frame;
    json_t *list = json_add_list(object, "path");
    path_t frames = {0};

    path_frames(&source->tree, path, &frames);
    array_for_each(frame, &frames)
        json_add_text(list, source->catalog.functions.items[frame->function]->label);
    array_free(&frames);
    json_set_text(object, "file", last->line ? last->file : "");
    json_object_set_new(object, "line",
                        last->line ? json_value(VALUE_ID, last->line) : json_null());
}

static json_t *user_to_json(json_t *object, struct lock_source *source, struct lock_user user)
{
    const struct thread_entry *thread = &source->trace->threads.items[user.thread].entry;

    json_set_text(object, "thread", thread->name);
    json_set_count(object, "tid", thread->tid);
    lock_path_to_json(object, source, path_of_user(source, user).path);
    return object;
}

json_t *wait_to_json(json_t *object, struct lock_source *source, uint32_t name,
                     struct lock_user waiter, struct lock_user holder)
{
    json_t *lock = json_set_object(user_to_json(object, source, waiter), "lock");
    AUTO_FREE char *text = lock_name_text(source, name);

    json_set_text(lock, "name", text);
    json_set_text(lock, "kind", lock_kind_word(source, name));
    if (holder.thread != NO_THREAD)
        return user_to_json(json_set_object(object, "holder"), source, holder);
    json_object_set_new(object, "holder", json_null());
    return NULL;
}
