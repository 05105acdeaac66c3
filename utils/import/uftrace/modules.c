#include "utils/import/uftrace/modules.h"

#include "utils/import/foreign_file.h"

struct uftrace_module *uftrace_module_of(struct uftrace_modules *modules, const char *path,
                                         const char *build_id)
{
    struct uftrace_module *module;

    array_for_each(known, &modules->all)
        if (same_text((*known)->entry.path, path) && same_text((*known)->entry.build_id, build_id))
            return *known;
    module = allocate(1, sizeof *module);
    module->entry = (struct module_entry){.path = copy_text(path), .build_id = copy_text(build_id)};
    array_add(&modules->all, module);
    return module;
}

/* Empty if the comments at the top have no such line. */
static char *header_value(struct cursor text, const char *start)
{
    for (;;) {
        AUTO_FREE char *line = cursor_line(&text);

        if (!line || line[0] != '#')
            return copy_text("");
        if (starts_with(line, start))
            return copy_text(line + strlen(start));
    }
}

static bool is_file_of(const struct uftrace_module *module, struct cursor text)
{
    AUTO_FREE char *path = header_value(text, "# path name: ");
    AUTO_FREE char *build_id = header_value(text, "# build-id: ");

    if (*build_id && *module->entry.build_id)
        return same_text(build_id, module->entry.build_id);
    return !*path || same_text(path, module->entry.path);
}

/* NAME.sym or, where two modules have one name, NAME-XXXX.sym. */
static bool open_file_of(const struct uftrace_modules *modules, const struct uftrace_module *module,
                         const char *extension, struct foreign_file *file)
{
    const char *base = basename(module->entry.path);
    struct error ignored;

    array_for_each(name, modules->file_names) {
        const char *rest = starts_with(*name, base) ? *name + strlen(base) : "";

        if (rest[0] == '-' && strspn(rest + 1, "0123456789abcdef") == 4)
            rest += 5;
        if (!same_text(rest, extension) || !foreign_open_in(file, modules->folder, *name, &ignored))
            continue;
        if (is_file_of(module, foreign_bytes(file)))
            return true;
        foreign_close(file);
    }
    return false;
}

static void description_destroy(struct described_function *function)
{
    if (!function)
        return;
    free(function->name);
    free(function->file);
    free(function->specs[ARGUMENTS]);
    free(function->specs[RESULT]);
    free(function);
}

static void replace_text(char **text, const char *with)
{
    free(*text);
    *text = copy_text(with + strspn(with, " @"));
}

static void read_descriptions(struct uftrace_module *module, struct cursor text)
{
    struct described_function *function = NULL;

    for (char *line, *rest; (line = cursor_line(&text)); free(line)) {
        if (starts_with(line, "E: ")) {
            array_add(&module->enums, copy_text(line + 3));
        } else if (starts_with(line, "F: ")) {
            function = allocate(1, sizeof *function);
            description_destroy(
                map_put(&module->descriptions, strtoull(line + 3, &rest, 16), function));
            replace_text(&function->name, rest);
        } else if (function && starts_with(line, "L: ")) {
            function->line = strtoull(line + 3, &rest, 10);
            replace_text(&function->file, rest);
        } else if (function && (starts_with(line, "A: ") || starts_with(line, "R: "))) {
            replace_text(&function->specs[line[0] == 'A' ? ARGUMENTS : RESULT], line + 3);
        }
    }
}

static void load(struct uftrace_modules *modules, struct uftrace_module *module)
{
    AUTO_CLOSE struct foreign_file symbols = {0}, descriptions = {0};

    if (module->is_loaded)
        return;
    module->is_loaded = true;
    module->has_symbol_file = open_file_of(modules, module, ".sym", &symbols);
    symbol_list_read(&module->symbols, foreign_bytes(&symbols), modules->has_sizes);
    if (open_file_of(modules, module, ".dbg", &descriptions))
        read_descriptions(module, foreign_bytes(&descriptions));
}

uint64_t uftrace_module_extent(struct uftrace_modules *modules, struct uftrace_module *module)
{
    load(modules, module);
    return module->symbols.count
               ? array_last(&module->symbols)->address + array_last(&module->symbols)->size
               : 0;
}

bool uftrace_has_symbol_at(struct uftrace_modules *modules, const struct space_mapping *mapping,
                           uint64_t address)
{
    struct uftrace_module *module = mapping ? mapping->file : NULL;

    if (!module)
        return false;
    load(modules, module);
    return symbol_list_find(&module->symbols, address - mapping->start);
}

static void write_module(struct uftrace_modules *modules, struct uftrace_module *module,
                         bool is_mapped)
{
    module->is_written = true;
    module->entry.id = trace_writer_add_module(&modules->import->writer, module->entry);
    if (!is_mapped)
        import_warn(modules->import,
                    "some calls in %s are outside every symbol table: they are "
                    "named by address",
                    modules->folder);
    else if (!module->has_symbol_file)
        import_warn(modules->import, "%s has no symbols for %s: its functions are named by address",
                    modules->folder, module->entry.path);
}

const struct uftrace_function *uftrace_function_at(struct uftrace_modules *modules,
                                                   const struct space_mapping *mapping,
                                                   uint64_t address)
{
    struct uftrace_module *module =
        mapping ? mapping->file : uftrace_module_of(modules, "[unknown]", "");
    struct listed_symbol symbol = {.address = address - (mapping ? mapping->start : 0), .name = ""};
    const struct described_function *description;
    const struct listed_symbol *listed;
    struct uftrace_function *function;

    load(modules, module);
    if ((listed = symbol_list_find(&module->symbols, symbol.address)))
        symbol = *listed;
    if ((function = map_get(&module->functions, symbol.address)))
        return function;
    if (!module->is_written)
        write_module(modules, module, mapping);

    description = map_get(&module->descriptions, symbol.address);
    function = allocate(1, sizeof *function);
    *function = (struct uftrace_function){.symbol = symbol.name,
                                          .is_library_call = symbol.type == 'P',
                                          .module = module,
                                          .description = description};
    function->id = trace_writer_add_function(
        &modules->import->writer,
        (struct function_entry){.module = module->entry.id,
                                .address = module->entry.base + symbol.address,
                                .size = function->is_library_call ? 0 : symbol.size,
                                .symbol = symbol.name,
                                .is_local = symbol.type == 't',
                                .file = description ? description->file : NULL,
                                .line = description ? description->line : 0,
                                .kind =
                                    function->is_library_call ? FUNCTION_LIBRARY : FUNCTION_OTHER});
    map_put(&module->functions, symbol.address, function);
    array_extend(&modules->by_id, function->id + 1);
    modules->by_id.items[function->id] = function;
    return function;
}

void uftrace_modules_deinit(struct uftrace_modules *modules)
{
    array_for_each(each, &modules->all) {
        struct uftrace_module *module = *each;

        map_clear(&module->functions, free);
        for (void *description; (description = map_pop(&module->descriptions));)
            description_destroy(description);
        symbol_list_free(&module->symbols);
        texts_free(&module->enums);
        entry_free(ENTRY_MODULE, &module->entry);
        free(module);
    }
    array_free(&modules->all);
    array_free(&modules->by_id);
}
