#include "utils/analysis/locks/source.h"

#include "utils/base/text.h"

enum futex_use { FUTEX_UNJUDGED, FUTEX_OF_LOCK, FUTEX_OF_EVENT };

/* An address moves from run to run, but not within its page. */
enum { PAGE_OFFSET_MASK = 0xfff };

void lock_source_init(struct lock_source *source, const struct trace *trace,
                      struct filters *filters, enum name_style style)
{
    *source = (struct lock_source){trace, .style = style};
    path_tree_init(&source->tree);
    path_finder_init(&source->finder, trace, &source->catalog, &source->tree,
                     filters ?: &source->no_filters);
    name_functions(source->catalog.functions.items, source->catalog.functions.count, style);
}

void lock_source_deinit(struct lock_source *source)
{
    map_clear(&source->futex_uses, free);
    rb_clear(&source->by_identity, free);
    array_free(&source->names);
    path_finder_deinit(&source->finder);
    path_tree_deinit(&source->tree);
    catalog_deinit(&source->catalog);
}

struct event_path path_of_user(struct lock_source *source, struct lock_user user)
{
    if (user.thread == NO_THREAD)
        return (struct event_path){EMPTY_PATH, false};
    return path_of_event(&source->finder, run_of_thread(source->trace, user.thread),
                         &(struct resource_event){.stack = user.stack, .thread = user.thread});
}

/* Static variables of two files can have the same symbol. */
static int compare_variables(const struct variable_entry *a, const struct variable_entry *b)
{
    if (!a || !b)
        return COMPARE(!a, !b);
    return COMPARE(a->address & PAGE_OFFSET_MASK, b->address & PAGE_OFFSET_MASK)
               ?: COMPARE(a->offset, b->offset)
               ?: strcmp(a->symbol, b->symbol);
}

static int compare_names(const void *left, const void *right, void *unused)
{
    const struct lock_name *a = left, *b = right;

    (void)unused;
    return COMPARE(a->kind, b->kind)
               ?: compare_variables(a->variable, b->variable)
               ?: COMPARE(a->has_place, b->has_place)
               ?: COMPARE(a->place.function, b->place.function)
               ?: COMPARE(a->place.line, b->place.line)
               ?: COMPARE(a->place.offset, b->place.offset)
               ?: strcmp(a->place.file, b->place.file);
}

static const struct variable_entry *find_variable(const struct run *run,
                                                  const struct resource_event *event)
{
    for (size_t i = array_count_up_to(&run->variables, address, event->address);
         i-- > 0 && run->variables.items[i].address == event->address;)
        if (run->variables.items[i].program == event->ids.program)
            return &run->variables.items[i];
    return NULL;
}

uint32_t name_lock(struct lock_source *source, const struct resource_event *event)
{
    struct lock_name wanted = {
        .index = source->names.count,
        .kind = kind_of_lock(event),
        .variable = find_variable(run_of_thread(source->trace, event->thread), event),
        .place.file = ""};
    uint32_t path = path_of_user(source, (struct lock_user){event->thread, event->stack}).path;
    struct lock_name *name;
    bool is_new;

    wanted.has_place = !wanted.variable && path != EMPTY_PATH;
    if (wanted.has_place)
        wanted.place = source->tree.nodes.items[path]->frame;
    name = rb_intern(&source->by_identity, &wanted, sizeof wanted, compare_names, NULL, &is_new);
    if (is_new)
        array_add(&source->names, name);
    return name->index;
}

static bool has_any(const char *name, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(name, *parts))
            return true;
    return false;
}

/*
 * None of these calls the program back, so any frame will do. A lock's function decides, since
 * parking_lot's locks park, and a condition variable ends by taking its mutex.
 */
static enum futex_use judge_futex(struct lock_source *source, struct lock_user waiter)
{
    static const char *const of_locks[] = {"lock_contended", "read_contended",    "write_contended",
                                           "RawMutex",       "RawRwLock",         "g_mutex_lock",
                                           "Mutex::Lock",    "Mutex::ReaderLock", NULL};
    static const char *const of_events[] = {
        /* Rust's std, parking_lot and crossbeam. */
        "Condvar", "thread::park", "Parker", "sync::mpmc", "sync::mpsc", "crossbeam_channel",
        /* C++'s futures, and atomic waits with the latches and semaphores that are made of them. */
        "__atomic_futex_unsigned", "__atomic_wait", "__platform_wait", "__libcpp_atomic_wait",
        /* GLib and Abseil. */
        "g_cond_wait", "CondVar::Wait", NULL};
    enum futex_use use = FUTEX_OF_LOCK;
    path_t frames = {0};

    stack_frames(&source->finder.stacks, run_of_thread(source->trace, waiter.thread), waiter.stack,
                 &frames);
    for (size_t i = 0; i < frames.count; i++) {
        AUTO_FREE char *name = name_in_style(
            source->catalog.functions.items[frames.items[i].function]->symbol, NAME_SHORT);

        if (has_any(name, of_locks)) {
            use = FUTEX_OF_LOCK;
            break;
        }
        if (has_any(name, of_events))
            use = FUTEX_OF_EVENT;
    }
    array_free(&frames);
    return use;
}

bool is_idle_futex_wait(struct lock_source *source, struct lock_user waiter)
{
    uint64_t run = source->trace->threads.items[waiter.thread].run;
    enum futex_use *use = map_intern(&source->futex_uses, run << 32 | waiter.stack, sizeof *use);

    if (*use == FUTEX_UNJUDGED)
        *use = judge_futex(source, waiter);
    return *use == FUTEX_OF_EVENT;
}
