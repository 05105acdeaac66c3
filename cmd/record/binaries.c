#include "cmd/record/binaries.h"

#include <fcntl.h>

#include "utils/symbol/debug_file.h"
#include "utils/symbol/program.h"

static struct numbered_binary *add(struct binaries *binaries, const char *path, bool is_program)
{
    struct numbered_binary *binary = allocate(1, sizeof *binary);

    binary->number = binaries->all.count;
    binary->module = (struct module_entry){.path = copy_text(path), .is_program = is_program};
    binary->held.descriptor = -1;
    array_add(&binaries->all, binary);
    return binary;
}

void binaries_init(struct binaries *binaries)
{
    *binaries = (struct binaries){0};
    add(binaries, "[unknown]", false);
}

void binaries_deinit(struct binaries *binaries)
{
    array_for_each(each, &binaries->all) {
        struct numbered_binary *binary = *each;

        binary_destroy(binary->symbols);
        linkage_deinit(&binary->linkage);
        loadable_deinit(&binary->file);
        free((char *)binary->module.path);
        free((char *)binary->module.build_id);
        free(binary);
    }
    array_free(&binaries->all);
    files_free(&binaries->files);
}

static uint32_t number_missing(struct binaries *binaries, const struct request *request,
                               texts_t *missing)
{
    const char *path = *request->path ? request->path : "[program]";

    array_for_each(each, &binaries->all)
        if (!(*each)->file.elf && same_text((*each)->module.path, path))
            return (*each)->number;
    array_add(missing, copy_text(path));
    return add(binaries, path, !*request->path)->number;
}

uint32_t binaries_identify(struct binaries *binaries, const struct request *request,
                           texts_t *missing)
{
    struct held_file *held = files_find(&binaries->files, request);
    struct numbered_binary *binary;
    struct loadable file;

    if (held && held->binary)
        return held->binary;
    if (binaries->all.count == MAX_BINARIES)
        return 0;
    if (!held || !loadable_init(&file, held->descriptor))
        return number_missing(binaries, request, missing);
    binary = add(binaries, held->path, !*request->path);
    binary->held = *held;
    binary->file = file;
    binary->module.base = file.base;
    binary->module.build_id = build_id_text(file.elf);
    linkage_init(&binary->linkage, file.elf);
    binary->has_hooks = linkage_imports(&binary->linkage, is_entry_hook);
    /* Now, since a plugin may be overwritten before its calls are read. */
    if (binary->has_hooks)
        numbered_symbols(binary);
    return held->binary = binary->number;
}

uint32_t binaries_add_generated(struct binaries *binaries)
{
    return binaries->all.count == MAX_BINARIES ? 0 : add(binaries, "[generated]", false)->number;
}

struct numbered_binary *binaries_get(const struct binaries *binaries, uint32_t number)
{
    return number < binaries->all.count ? binaries->all.items[number] : NULL;
}

struct binary *numbered_symbols(struct numbered_binary *binary)
{
    if (!binary->symbols && numbered_is_intact(binary))
        binary->symbols =
            binary_create(fcntl(binary->held.descriptor, F_DUPFD_CLOEXEC, 0), binary->module.path);
    return binary->symbols;
}

bool numbered_is_intact(const struct numbered_binary *binary)
{
    return binary->file.elf && files_is_unchanged(&binary->held);
}
