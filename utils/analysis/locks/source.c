#include "utils/analysis/locks/source.h"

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
    map_clear(&source->stack_roles, free);
    array_free(&source->roles);
    rb_clear(&source->by_identity, free);
    array_free(&source->names);
    path_finder_deinit(&source->finder);
    path_tree_deinit(&source->tree);
    catalog_deinit(&source->catalog);
}

struct event_path path_of_user(struct lock_source *source, struct lock_user user)
{
    if (user.thread == NO_THREAD)
        return (struct event_path){.path = EMPTY_PATH};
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

static enum wait_role role_at(struct lock_source *source, const struct path_frame *frame)
{
    enum wait_role *role;

    array_extend(&source->roles, frame->function + 1);
    role = &source->roles.items[frame->function];
    if (!*role)
        *role = role_of_function(source->catalog.functions.items[frame->function]);
    return *role;
}

/* Where the program's code is inlined into the library's, a path ends in the lock's own functions.
 */
static struct path_frame place_of_path(struct lock_source *source, uint32_t path)
{
    const struct path_node *node = source->tree.nodes.items[path];

    while (node->length > 1 && role_at(source, &node->frame) != ROLE_NONE)
        node = source->tree.nodes.items[node->parent];
    return node->frame;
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
        wanted.place = place_of_path(source, path);
    name = rb_intern(&source->by_identity, &wanted, sizeof wanted, compare_names, NULL, &is_new);
    if (is_new)
        array_add(&source->names, name);
    return name->index;
}

struct stack_role {
    enum wait_role role;
    bool is_stripped; /* the function that waits has no name */
};

/*
 * None of these functions calls the program back, so any frame will do. A lock's function decides,
 * since parking_lot's locks park, and a condition variable ends by taking its mutex.
 */
static struct stack_role judge_stack(struct lock_source *source, const struct resource_event *wait)
{
    struct stack_role known = {.role = ROLE_NONE};
    path_t frames = {0};

    stack_frames(&source->finder.stacks, run_of_thread(source->trace, wait->thread), wait->stack,
                 &frames);
    array_for_each(frame, &frames)
        known.role = MAX(known.role, role_at(source, frame));
    known.is_stripped =
        known.role == ROLE_NONE && frames.count > 1 &&
        !*source->catalog.functions.items[frames.items[frames.count - 2].function]->symbol;
    array_free(&frames);
    return known;
}

enum wait_role role_of_wait(struct lock_source *source, const struct resource_event *wait)
{
    uint64_t run = source->trace->threads.items[wait->thread].run;
    struct stack_role *known =
        map_intern(&source->stack_roles, run << 32 | wait->stack, sizeof *known);

    if (!known->role)
        *known = judge_stack(source, wait);
    if (known->is_stripped && kind_of_lock(wait) == LOCK_FUTEX && wait->value)
        known->role = role_of_futex_word(wait->value - 1, known->role);
    return known->role;
}
