#include "utils/filter/muted.h"

#include <inttypes.h>

#include "utils/symbol/name.h"

struct muted_key {
    struct rb_node node;
    char text[]; /* from key_of */
};

static int compare_keys(const void *text, const void *item, void *context)
{
    (void)context;
    return strcmp(text, ((const struct muted_key *)item)->text);
}

/* The program may be renamed, a library may change its version, and the sources their folder. */
static char *key_of(const struct function_entry *function, const struct module_entry *module)
{
    const char *name = module->is_program ? "" : basename(module->path);
    const char *symbol = function->symbol ? function->symbol : "";

    if (!*symbol)
        return format_text("%s/%" PRIx64, module->build_id ? module->build_id : "",
                           function->address);
    return format_text("%.*s/%s/%.*s", (int)strcspn(name, "."), name,
                       function->is_local && function->file ? basename(function->file) : "",
                       (int)symbol_stem_length(symbol), symbol);
}

void muted_set_add(struct muted_set *set, const struct trace *trace)
{
    array_for_each(function, &trace->functions) {
        AUTO_FREE char *text = NULL;
        struct rb_place place;
        struct muted_key *key;

        if (!trace->traits.items[function - trace->functions.items].muted)
            continue;
        text = key_of(function, &trace->modules.items[function->module]);
        place = rb_search(&set->tree, text, compare_keys, NULL);
        if (!place.order)
            continue;
        key = allocate(1, sizeof *key + strlen(text) + 1);
        memcpy(key->text, text, strlen(text));
        rb_insert_at(&set->tree, place, key);
        set->count++;
    }
}

bool muted_set_has(const struct muted_set *set, const struct function_entry *function,
                   const struct module_entry *module)
{
    AUTO_FREE char *key = set->count ? key_of(function, module) : NULL;

    return key && rb_find(&set->tree, key, compare_keys, NULL);
}

void muted_set_deinit(struct muted_set *set)
{
    rb_clear(&set->tree, free);
    set->count = 0;
}
