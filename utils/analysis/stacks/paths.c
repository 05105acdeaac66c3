#include "utils/analysis/stacks/paths.h"

struct file_name {
    struct rb_node node;
    char text[];
};

/* What a stack's frames have come to, from the outermost as far as some frame. */
struct partial_path {
    uint32_t path;
    uint32_t extended; /* with the system's frames after it, in case they call the program back */
    uint32_t levels;   /* that -D has left */
    uint8_t owner;     /* the highest enum code_owner so far */
    bool is_inside;    /* of a -F */
    bool is_blocked;   /* by a -N */
};

struct known_stack {
    struct partial_path callers;
    struct event_path whole;
    bool has_callers;
    bool has_whole;
};

void path_tree_init(struct path_tree *tree)
{
    *tree = (struct path_tree){0};
    array_add(&tree->nodes, allocate(1, sizeof(struct path_node)));
    tree->nodes.items[EMPTY_PATH]->frame.file = "";
}

void path_tree_deinit(struct path_tree *tree)
{
    array_for_each(node, &tree->nodes)
        free(*node);
    array_free(&tree->nodes);
    rb_clear(&tree->files, free);
}

static int compare_files(const void *text, const void *file, void *unused)
{
    (void)unused;
    return strcmp(text, ((const struct file_name *)file)->text);
}

static const char *intern_file(struct path_tree *tree, const char *text)
{
    struct rb_place place = rb_search(&tree->files, text, compare_files, NULL);
    struct file_name *file = (struct file_name *)place.node;

    if (place.order) {
        size_t size = strlen(text) + 1;

        file = allocate(1, sizeof *file + size);
        memcpy(file->text, text, size);
        rb_insert_at(&tree->files, place, file);
    }
    return file->text;
}

static int compare_nodes(const void *left, const void *right, void *unused)
{
    const struct path_node *a = left, *b = right;

    (void)unused;
    return COMPARE(a->parent, b->parent)
               ?: COMPARE(a->frame.function, b->frame.function)
               ?: COMPARE(a->frame.line, b->frame.line)
               ?: COMPARE(a->frame.offset, b->frame.offset)
               ?: strcmp(a->frame.file, b->frame.file);
}

uint32_t path_extend(struct path_tree *tree, uint32_t path, struct path_frame frame)
{
    struct path_node wanted = {.frame = frame,
                               .index = tree->nodes.count,
                               .parent = path,
                               .length = tree->nodes.items[path]->length + 1},
                     *node;
    bool is_new;

    if (wanted.length > MOST_PATH_FRAMES)
        return path;
    wanted.frame.offset = frame.line ? 0 : frame.offset;
    node = rb_intern(&tree->by_frame, &wanted, sizeof wanted, compare_nodes, NULL, &is_new);
    if (is_new) {
        node->frame.file = intern_file(tree, frame.file);
        array_add(&tree->nodes, node);
    }
    return node->index;
}

/* NOLINTNEXTLINE(misc-no-recursion): a path has at most MOST_PATH_FRAMES */
uint32_t path_without_lines(struct path_tree *tree, uint32_t path)
{
    struct path_node *node = tree->nodes.items[path];

    if (path != EMPTY_PATH && !node->without_lines)
        node->without_lines = path_extend(tree, path_without_lines(tree, node->parent),
                                          (struct path_frame){node->frame.function, .file = ""});
    return node->without_lines;
}

void path_frames(const struct path_tree *tree, uint32_t path, path_t *frames)
{
    const struct path_node *node = tree->nodes.items[path];

    array_reserve(frames, node->length);
    for (frames->count = node->length; node->length; node = tree->nodes.items[node->parent])
        frames->items[node->length - 1] = node->frame;
}

static void add_rule(struct rule_table *rules, const struct function *function)
{
    rule_table_add(rules,
                   &(struct function_entry){.kind = function->kind,
                                            .address = function->address,
                                            .size = function->size,
                                            .symbol = function->symbol,
                                            .aliases = function->aliases,
                                            .file = function->file,
                                            .line = function->line,
                                            .is_fortran = function->is_fortran},
                   &(struct module_entry){.path = function->module_path,
                                          .base = function->address - function->offset},
                   false);
}

void path_finder_init(struct path_finder *finder, const struct trace *trace,
                      struct catalog *catalog, struct path_tree *tree, struct filters *filters)
{
    *finder = (struct path_finder){
        .tree = tree,
        .keeps_thread = allocate(trace->threads.count + 1, sizeof *finder->keeps_thread),
        .known = allocate(trace->runs.count + 1, sizeof(struct known_stack *))};
    stacks_init(&finder->stacks, trace, catalog);
    filters_resolve_labels_in(filters, catalog);
    rule_table_init(&finder->rules, filters);
    array_for_each(function, &catalog->functions)
        add_rule(&finder->rules, *function);
    for (size_t i = 0; i < trace->threads.count; i++)
        finder->keeps_thread[i] = filters_keep_thread(filters, &trace->threads.items[i].entry);
    for (size_t i = 0; i < trace->runs.count; i++)
        finder->known[i] = allocate(trace->runs.items[i].stacks.count + 1, sizeof **finder->known);
}

void path_finder_deinit(struct path_finder *finder)
{
    for (size_t i = 0; i < finder->stacks.trace->runs.count; i++)
        free(finder->known[i]);
    free(finder->known);
    free(finder->keeps_thread);
    array_free(&finder->pending);
    array_free(&finder->frames);
    rule_table_deinit(&finder->rules);
    stacks_deinit(&finder->stacks);
}

static uint32_t most_levels(const struct path_finder *finder)
{
    return finder->rules.filters->depth ?: UINT32_MAX;
}

static struct partial_path outside_any_frame(const struct path_finder *finder)
{
    bool is_inside = !(finder->rules.effects & EFFECT_FILTER);

    return (struct partial_path){.levels = is_inside ? most_levels(finder) : UINT32_MAX,
                                 .is_inside = is_inside};
}

/* Returns whether the function may be in a path. */
static bool apply_rule(const struct path_finder *finder, struct partial_path *partial,
                       uint32_t function)
{
    uint32_t effects = finder->rules.functions.items[function].effects;

    partial->is_blocked |= effects & EFFECT_NOTRACE;
    if (effects & EFFECT_FILTER) {
        partial->is_inside = true;
        partial->levels = most_levels(finder);
    }
    return !(effects & EFFECT_HIDE);
}

static void take_frame(struct path_finder *finder, struct partial_path *partial,
                       struct path_frame frame)
{
    enum code_owner owner = owner_of(&finder->stacks, frame.function);

    if (owner == OWNER_SYSTEM && finder->rules.filters->paths_enter_libraries)
        owner = OWNER_PROGRAM;
    if (!apply_rule(finder, partial, frame.function) ||
        (owner == OWNER_STANDARD && partial->owner > OWNER_STANDARD))
        return;
    /* What came before was the start of the process or the thread. */
    if (owner > OWNER_STANDARD && partial->owner == OWNER_STANDARD) {
        partial->extended = EMPTY_PATH;
        partial->levels = partial->is_inside ? most_levels(finder) : UINT32_MAX;
    }
    if (partial->levels) {
        partial->levels--;
        partial->extended = path_extend(finder->tree, partial->extended, frame);
    }
    if (owner >= partial->owner) {
        partial->owner = owner;
        partial->path = partial->extended;
    }
}

/* Stacks share their outer entries, so each entry is worked out once, from its caller's. */
static struct partial_path find_callers(struct path_finder *finder, const struct run *run,
                                        struct known_stack *known, const struct stack_entry *entry)
{
    struct partial_path partial = outside_any_frame(finder);

    for (; entry && !known[entry - run->stacks.items].has_callers;
         entry = stack_entry_of(run, entry->parent))
        array_add(&finder->pending, entry);
    if (entry)
        partial = known[entry - run->stacks.items].callers;
    while (finder->pending.count) {
        entry = finder->pending.items[--finder->pending.count];
        finder->frames.count = 0;
        add_calling_frames(&finder->stacks, run, entry, &finder->frames);
        array_for_each(frame, &finder->frames)
            take_frame(finder, &partial, *frame);
        known[entry - run->stacks.items].callers = partial;
        known[entry - run->stacks.items].has_callers = true;
    }
    return partial;
}

static struct event_path find_whole(struct path_finder *finder, const struct run *run,
                                    struct known_stack *known, const struct stack_entry *entry)
{
    struct partial_path partial = find_callers(finder, run, known, entry);
    uint32_t function = function_of_entry(&finder->stacks, run, entry);

    /* The allocator or the lock's function is in no path that has more, even as the program's. */
    if (stack_entry_of(run, entry->parent))
        apply_rule(finder, &partial, function);
    else
        take_frame(finder, &partial, (struct path_frame){function, .file = ""});
    return (struct event_path){partial.path, partial.is_inside && !partial.is_blocked,
                               partial.path != partial.extended};
}

struct event_path path_of_event(struct path_finder *finder, const struct run *run,
                                const struct resource_event *event)
{
    struct known_stack *known = finder->known[run - finder->stacks.trace->runs.items], *own;
    const struct stack_entry *entry = stack_entry_of(run, event->stack);
    bool keeps_thread = finder->keeps_thread[event->thread];

    if (!entry)
        return (struct event_path){EMPTY_PATH, keeps_thread && outside_any_frame(finder).is_inside,
                                   false};
    own = &known[entry - run->stacks.items];
    if (unlikely(!own->has_whole)) {
        own->whole = find_whole(finder, run, known, entry);
        own->has_whole = true;
    }
    return (struct event_path){own->whole.path, own->whole.is_kept && keeps_thread,
                               own->whole.goes_on_in_library};
}

const char *filter_unfit_for_paths(const struct filters *filters)
{
    array_for_each(trigger, &filters->triggers) {
        if (!strchr("FNH", trigger->option[1]))
            return trigger->option;
        if (!same_text(trigger->typed, trigger->pattern_text))
            return "a condition (@if:)";
    }
    return filters->least_ns           ? "-t"
           : filters->least_size       ? "-Z"
           : filters->starts_off       ? "--trace=off"
           : filters->no_library_calls ? "--no-libcall"
           : filters->kernel_only      ? "--kernel-only"
                                       : NULL;
}
