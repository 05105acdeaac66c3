#include "cmd/record/symbols/python.h"

#include "utils/symbol/name.h"

#define MAIN_MODULE "__main__"
#define BUILT_IN_MODULE "builtins"

struct python_module {
    struct rb_node node;
    struct numbered_binary binary;
};

static int compare_modules(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(((const struct python_module *)a)->binary.module.path,
                  ((const struct python_module *)b)->binary.module.path);
}

static struct numbered_binary *module_named(struct python_functions *functions, const char *name)
{
    bool is_new;
    struct python_module *module =
        rb_intern(&functions->modules, &(struct python_module){.binary.module.path = name},
                  sizeof *module, compare_modules, NULL, &is_new);

    if (is_new)
        module->binary.module = (struct module_entry){.path = copy_text(name),
                                                      .is_program = same_text(name, MAIN_MODULE)};
    return &module->binary;
}

static char *module_name_of(enum python_form form, const char *owner, const char *file)
{
    const char *frozen = "<frozen ", *dot = strrchr(owner, '.');

    if (form == PYTHON_METHOD)
        return dot ? copy_prefix(owner, dot - owner) : copy_text(BUILT_IN_MODULE);
    if (form != PYTHON_CODE)
        return copy_text(*owner ? owner : BUILT_IN_MODULE);
    /* The import system renames its own modules once it is up. */
    if (starts_with(file, frozen) && starts_with(owner, "_frozen_"))
        return copy_prefix(file + strlen(frozen), strcspn(file + strlen(frozen), ">"));
    /* The second is the main module in a process that multiprocessing has spawned. */
    return copy_text(!*owner || same_text(owner, "__mp_main__") ? MAIN_MODULE : owner);
}

/* A script can be /src/./app.py in one process, and /src/app.py in its children. */
static char *plain_path(const char *file)
{
    return (*file == '/' && strstr(file, "./") ? realpath(file, NULL) : NULL) ?: copy_text(file);
}

static void describe(struct python_functions *functions, const struct binaries *binaries,
                     const struct python_name *described, struct python_function *function)
{
    struct cursor texts = cursor_over(described->texts, sizeof described->texts);
    AUTO_FREE char *owner = cursor_take_text(&texts), *name = cursor_take_text(&texts),
                   *file = cursor_take_text(&texts);
    const struct numbered_binary *code =
        described->binary ? binaries_get(binaries, described->binary) : NULL;
    AUTO_FREE char *module = module_name_of(described->form, owner, file);

    *function = (struct python_function){
        python_kind_of(described->form), module_named(functions, module),
        described->form == PYTHON_CODE && same_text(module, MAIN_MODULE)
            ? format_text(PYTHON_PREFIX "%s", name)
            : format_text(PYTHON_PREFIX "%s.%s", described->form == PYTHON_METHOD ? owner : module,
                          name),
        code ? copy_text(code->module.path) : plain_path(file), described->line};
}

const struct python_function *python_function_at(struct python_functions *functions,
                                                 const struct pool *pool,
                                                 const struct binaries *binaries, uint32_t place)
{
    struct python_function *function = map_intern(&functions->by_place, place, sizeof *function);
    struct python_name described = {.texts = "\0(further functions)"};

    if (function->symbol)
        return function;
    if (place && place < PYTHON_NAME_SPACE)
        memcpy(&described, pool->python_names + place,
               MIN(sizeof described, PYTHON_NAME_SPACE - place));
    describe(functions, binaries, &described, function);
    return function;
}

static void function_destroy(void *pointer)
{
    struct python_function *function = pointer;

    free(function->symbol);
    free(function->file);
    free(function);
}

static void module_destroy(void *module)
{
    free((char *)((struct python_module *)module)->binary.module.path);
    free(module);
}

void python_functions_deinit(struct python_functions *functions)
{
    map_clear(&functions->by_place, function_destroy);
    rb_clear(&functions->modules, module_destroy);
}
