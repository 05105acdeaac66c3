#include "cmd/record/resources/variables.h"

struct placed_module {
    uint64_t start;
    struct numbered_binary *binary;
    struct map named; /* a set of addresses */
};

static void module_destroy(void *module)
{
    if (module)
        map_clear(&((struct placed_module *)module)->named, NULL);
    free(module);
}

static void program_destroy(void *modules)
{
    map_clear(modules, module_destroy);
    free(modules);
}

void variables_deinit(struct variables *variables)
{
    map_clear(&variables->programs, program_destroy);
}

static uint64_t size_of(const struct numbered_binary *binary)
{
    return binary->file.end - binary->file.base;
}

void variables_add_module(struct variables *variables, uint32_t program, uint64_t start,
                          struct numbered_binary *binary)
{
    struct map *modules = map_intern(&variables->programs, program, sizeof *modules);
    struct placed_module *module = map_get(modules, start);

    if (module && module->binary == binary)
        return;
    while ((module = map_at_or_above(modules, start)) && module->start - start <= size_of(binary))
        module_destroy(map_remove(modules, module->start));
    module = map_intern(modules, start, sizeof *module);
    *module = (struct placed_module){start, .binary = binary};
}

void variables_name(struct variables *variables, uint32_t program, uint64_t address)
{
    struct map *modules = map_get(&variables->programs, program);
    struct placed_module *module = modules ? map_at_or_below(modules, address) : NULL;
    const struct symbol *variable;
    uint64_t in_file;

    if (!module || address - module->start >= size_of(module->binary) ||
        map_put(&module->named, address, module) || !numbered_symbols(module->binary))
        return;
    in_file = address - module->start + module->binary->file.base;
    variable = binary_variable_at(module->binary->symbols, in_file);
    if (variable)
        trace_writer_add(variables->writer, ENTRY_VARIABLE,
                         &(struct variable_entry){program, address, variable->name,
                                                  in_file - variable->address, variable->size});
}
