#include "utils/analysis/diff/match.h"

#include <inttypes.h>

#include "utils/base/text.h"
#include "utils/symbol/name.h"

struct match_candidate {
    struct function *function;
    enum side side;
    char *key;
    bool matched;
};
typedef ARRAY(struct match_candidate) candidates_t;

/* A stage matches the functions that are left by a key; one with a null key is skipped. */
struct match_stage {
    char *(*key)(const struct function *function, int folders);
    int folders;
    bool in_order; /* several with one key are paired in the order of their addresses */
};

/* The last `folders` folders of a path, and its file name. */
static const char *path_end(const char *path, int folders)
{
    for (size_t at = strlen(path); at > 0; at--)
        if (path[at - 1] == '/' && folders-- == 0)
            return path + at;
    return path;
}

/* Rust's symbols carry a hash that changes from build to build, but its names do not. */
static char *stable_name(const struct function *function)
{
    return *function->symbol ? full_name(function->symbol)
                             : format_text("%s+%" PRIx64, function->build_id, function->offset);
}

static char *module_and_name(const struct function *function, const char *name, const char *file)
{
    const char *version = strstr(function->module, ".so.");
    int length =
        version ? version + strlen(".so") - function->module : (int)strlen(function->module);

    return format_text("%.*s\n%" PRIu32 "\n%s\n%s", length, function->module, function->module_twin,
                       name, file);
}

static char *by_symbol_and_file(const struct function *function, int folders)
{
    return *function->symbol
               ? module_and_name(function, function->symbol, path_end(function->file, folders))
               : NULL;
}

/* A global function may move to another file; a static one in another file is another function. */
static char *by_name(const struct function *function, int folders)
{
    AUTO_FREE char *name = stable_name(function);

    return module_and_name(function, name,
                           function->is_local ? path_end(function->file, folders) : "");
}

/* The module has another name, as in app-old and app-new. */
static char *in_any_module(const struct function *function, int folders)
{
    AUTO_FREE char *name = stable_name(function);

    return format_text("%d\n%s\n%s", function->in_program, name,
                       function->is_local || folders ? path_end(function->file, folders) : "");
}

/* One build has no debug information, or was compiled from a file with another name. */
static char *by_name_alone(const struct function *function, int folders)
{
    (void)folders;
    return stable_name(function);
}

static int compare_candidates(const void *left, const void *right, void *context)
{
    const struct match_candidate *a = left, *b = right;
    int order = a->key && b->key ? strcmp(a->key, b->key) : COMPARE(!a->key, !b->key);

    (void)context;
    if (!order)
        order = COMPARE(a->side, b->side);
    if (!order)
        order = COMPARE(a->function->address, b->function->address);
    return order ? order : COMPARE(a->function->index, b->function->index);
}

static void pair_group(struct match_candidate *group, size_t count, bool in_order,
                       function_pairs_t *pairs)
{
    size_t olds = 0;

    while (olds < count && group[olds].side == OLD)
        olds++;
    if (2 * olds != count || (olds > 1 && !in_order))
        return;
    for (size_t i = 0; i < olds; i++) {
        array_add(pairs, {{group[i].function, group[olds + i].function}});
        group[i].matched = group[olds + i].matched = true;
    }
}

static void run_stage(candidates_t *left, const struct match_stage *stage, function_pairs_t *pairs)
{
    size_t kept = 0;

    array_for_each(candidate, left)
        candidate->key = stage->key(candidate->function, stage->folders);
    /* In the tree's order, those with one key are neighbours, the old ones first. */
    array_order(left, SIZE_MAX, compare_candidates, NULL);
    for (size_t first = 0, end = 0; first < left->count && left->items[first].key; first = end) {
        while (end < left->count && left->items[end].key &&
               same_text(left->items[first].key, left->items[end].key))
            end++;
        pair_group(left->items + first, end - first, stage->in_order, pairs);
    }
    array_for_each(candidate, left) {
        free(candidate->key);
        if (!candidate->matched)
            left->items[kept++] = *candidate;
    }
    left->count = kept;
}

static void add_alone(const struct match_candidate *candidate, function_pairs_t *pairs)
{
    array_add(pairs, {{NULL, NULL}});
    array_last(pairs)->sides[candidate->side] = candidate->function;
}

/* Leaves out the static functions whose source file is on both sides: those are new, or gone. */
static void settle_known_files(candidates_t *left, const struct catalog *const *catalogs,
                               function_pairs_t *pairs)
{
    ARRAY(const char *) files[SIDES] = {{0}};
    size_t kept = 0;

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(function, &catalogs[side]->functions)
            array_add(&files[side], basename((*function)->file));
        array_sort(&files[side], compare_text_items);
    }
    array_for_each(candidate, left) {
        const char *file = basename(candidate->function->file);
        const __typeof__(*files) *others = &files[!candidate->side];

        if (candidate->function->is_local && candidate->function->line && others->count &&
            bsearch(&file, others->items, others->count, sizeof file, compare_text_items))
            add_alone(candidate, pairs);
        else
            left->items[kept++] = *candidate;
    }
    left->count = kept;
    array_free(&files[OLD]);
    array_free(&files[NEW]);
}

void match_functions(const struct catalog *old, const struct catalog *new, function_pairs_t *pairs)
{
    static const struct match_stage stages[] = {
        {by_symbol_and_file, INT16_MAX, true},
        {by_symbol_and_file, 4, false},
        {by_symbol_and_file, 2, false},
        {by_symbol_and_file, 1, false},
        {by_symbol_and_file, 0, true},
        {by_name, 0, true},
        {in_any_module, INT16_MAX, false},
        {in_any_module, 1, false},
        {in_any_module, 0, true},
    };
    const struct catalog *catalogs[SIDES] = {old, new};
    candidates_t left = {0};

    for (int side = OLD; side < SIDES; side++)
        array_for_each(function, &catalogs[side]->functions)
            array_add(&left, {*function, side, NULL, false});
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        run_stage(&left, &stages[i], pairs);
    settle_known_files(&left, catalogs, pairs);
    run_stage(&left, &(struct match_stage){by_name_alone, 0, false}, pairs);
    array_for_each(candidate, &left)
        add_alone(candidate, pairs);
    array_free(&left);
}

void name_pairs(const function_pairs_t *pairs, enum name_style style)
{
    ARRAY(struct function *) shown = {0};

    array_for_each(pair, pairs) {
        array_add(&shown, pair_function(pair));
        if (pair->sides[OLD] && pair->sides[NEW])
            name_functions(&pair->sides[OLD], 1, style);
    }
    name_functions(shown.items, shown.count, style);
    array_free(&shown);
}

uint32_t *pairs_by_function(const function_pairs_t *pairs, enum side side)
{
    uint32_t *numbers = allocate(pairs->count, sizeof *numbers);

    array_for_each(pair, pairs)
        if (pair->sides[side])
            numbers[pair->sides[side]->index] = pair - pairs->items;
    return numbers;
}
