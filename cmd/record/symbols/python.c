#include "cmd/record/symbols/python.h"

#include "utils/symbol/name.h"

/* A program that makes up names for the code that it compiles must not fill the memory. */
enum { MOST_FUNCTIONS = 1 << 18 };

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

static char *module_name_of(const struct python_function *request)
{
    const char *frozen = "<frozen ", *dot = strrchr(request->owner, '.');

    if (request->form == PYTHON_METHOD)
        return dot ? copy_prefix(request->owner, dot - request->owner) : copy_text(BUILT_IN_MODULE);
    if (request->form != PYTHON_CODE)
        return copy_text(*request->owner ? request->owner : BUILT_IN_MODULE);
    /* The import system renames its own modules once it is up. */
    if (starts_with(request->file, frozen) && starts_with(request->owner, "_frozen_"))
        return copy_prefix(request->file + strlen(frozen),
                           strcspn(request->file + strlen(frozen), ">"));
    /* The second is the main module in a process that multiprocessing has spawned. */
    return copy_text(!*request->owner || same_text(request->owner, "__mp_main__") ? MAIN_MODULE
                                                                                  : request->owner);
}

static char *symbol_of(const struct python_function *request, const char *module)
{
    if (request->form == PYTHON_CODE && same_text(module, MAIN_MODULE))
        return format_text(PYTHON_PREFIX "%s", request->name);
    return format_text(PYTHON_PREFIX "%s.%s",
                       request->form == PYTHON_METHOD ? request->owner : module, request->name);
}

static int compare_functions(const void *left, const void *right, void *unused)
{
    const struct named_python_function *a = left, *b = right;

    (void)unused;
    return COMPARE(a->line, b->line)
               ?: COMPARE(a->kind, b->kind)
               ?: strcmp(a->symbol, b->symbol)
               ?: strcmp(a->file, b->file);
}

static uint32_t number_of(struct python_functions *functions, struct named_python_function wanted,
                          const char *module)
{
    struct named_python_function *function;
    bool is_new;

    if (functions->numbered.count >= MOST_FUNCTIONS &&
        !rb_find(&functions->by_name, &wanted, compare_functions, NULL)) {
        wanted = (struct named_python_function){
            .kind = wanted.kind, .symbol = PYTHON_PREFIX "(further functions)", .file = ""};
        module = MAIN_MODULE;
    }
    function =
        rb_intern(&functions->by_name, &wanted, sizeof wanted, compare_functions, NULL, &is_new);
    if (!is_new)
        return function->number;
    function->symbol = copy_text(wanted.symbol);
    function->file = copy_text(wanted.file);
    function->module = module_named(functions, module);
    array_add(&functions->numbered, function);
    return function->number = functions->numbered.count;
}

void python_functions_answer(struct python_functions *functions, struct binaries *binaries,
                             struct python_function *request)
{
    const struct numbered_binary *code =
        request->binary ? binaries_get(binaries, request->binary) : NULL;
    AUTO_FREE char *module = NULL, *symbol = NULL;

    request->owner[sizeof request->owner - 1] = request->name[sizeof request->name - 1] =
        request->file[sizeof request->file - 1] = '\0';
    module = module_name_of(request);
    symbol = symbol_of(request, module);
    functions->binary = functions->binary ?: binaries_add_generated(binaries, NULL);
    request->probe = (struct probe){0};
    if (functions->binary)
        request->probe =
            (struct probe){number_of(functions,
                                     (struct named_python_function){
                                         .kind = python_kind_of(request->form),
                                         .symbol = symbol,
                                         .file = code ? (char *)code->module.path : request->file,
                                         .line = request->line},
                                     module),
                           .binary = functions->binary->number};
}

const struct named_python_function *python_function_at(const struct python_functions *functions,
                                                       struct probe probe)
{
    return functions->binary && probe.binary == functions->binary->number && !probe.hook &&
                   probe.offset - 1 < functions->numbered.count
               ? functions->numbered.items[probe.offset - 1]
               : NULL;
}

static void function_destroy(void *pointer)
{
    struct named_python_function *function = pointer;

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
    rb_clear(&functions->by_name, function_destroy);
    rb_clear(&functions->modules, module_destroy);
    array_free(&functions->numbered);
}
