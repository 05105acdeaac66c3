#include "utils/filter/muted.h"

#include <inttypes.h>
#include <search.h>

#include "utils/symbol/name.h"

static int compare_keys(const void *a, const void *b)
{
    return strcmp(a, b);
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
        char *key;

        if (!trace->traits.items[function - trace->functions.items].muted)
            continue;
        key = key_of(function, &trace->modules.items[function->module]);
        if (*(char **)allocated(tsearch(key, &set->tree, compare_keys)) == key)
            set->count++;
        else
            free(key);
    }
}

bool muted_set_has(const struct muted_set *set, const struct function_entry *function,
                   const struct module_entry *module)
{
    AUTO_FREE char *key = set->count ? key_of(function, module) : NULL;

    return key && tfind(key, &set->tree, compare_keys);
}

void muted_set_deinit(struct muted_set *set)
{
    tdestroy(set->tree, free);
    *set = (struct muted_set){0};
}
