#include "cmd/record/symbols/binaries.h"

#include <libdeflate.h>

#include "utils/symbol/debug_file.h"
#include "utils/symbol/program.h"

static struct numbered_binary *add(struct binaries *binaries, const char *path, bool is_program)
{
    struct numbered_binary *binary = allocate(1, sizeof *binary);

    binary->number = binaries->all.count;
    binary->module = (struct module_entry){.path = copy_text(path), .is_program = is_program};
    array_add(&binaries->all, binary);
    return binary;
}

void binaries_init(struct binaries *binaries)
{
    *binaries = (struct binaries){0};
    files_init(&binaries->files);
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
    map_clear(&binaries->missing, NULL);
    files_deinit(&binaries->files);
}

static bool has_room(struct binaries *binaries)
{
    binaries->ran_out |= binaries->all.count == MAX_BINARIES;
    return !binaries->ran_out;
}

static uint32_t number_missing(struct binaries *binaries, const struct request *request)
{
    const char *path = *request->path ? request->path : "[program]";
    uint64_t key = (uint64_t)libdeflate_crc32(0, path, strlen(path)) << 32 |
                   libdeflate_crc32(0, request->head, sizeof request->head);
    struct numbered_binary *binary = map_get(&binaries->missing, key);

    if (!binary && !has_room(binaries))
        return 0;
    if (!binary)
        map_put(&binaries->missing, key, binary = add(binaries, path, !*request->path));
    binary->shortage = binary->shortage ? binary->shortage : binaries->files.shortage;
    return binary->number;
}

uint32_t binaries_identify(struct binaries *binaries, const struct request *request)
{
    struct held_file *held = files_find(&binaries->files, request);
    struct numbered_binary *binary;
    struct loadable file;

    if (held && held->binary)
        return held->binary;
    if (held && !has_room(binaries))
        return 0;
    if (!held || !loadable_init(&file, held->file->elf))
        return number_missing(binaries, request);
    binary = add(binaries, held->path, !*request->path);
    files_keep(&binaries->files, held, binary->number);
    binary->mapped = held->file;
    binary->file = file;
    binary->module.base = file.base;
    binary->module.build_id = build_id_text(file.elf);
    linkage_init(&binary->linkage, file.elf);
    binary->has_hooks = linkage_imports(&binary->linkage, is_entry_hook);
    /* Now, since a plugin may be overwritten before its calls are read. */
    if (binary->has_hooks)
        numbered_symbols(binary);
    return binary->number;
}

uint32_t binaries_add_generated(struct binaries *binaries)
{
    return has_room(binaries) ? add(binaries, "[generated]", false)->number : 0;
}

struct numbered_binary *binaries_get(const struct binaries *binaries, uint32_t number)
{
    return number < binaries->all.count ? binaries->all.items[number] : NULL;
}

struct binary *numbered_symbols(struct numbered_binary *binary)
{
    if (!binary->symbols && numbered_is_intact(binary))
        binary->symbols = binary_create_from(binary->mapped, binary->module.path);
    return binary->symbols;
}

bool numbered_is_intact(const struct numbered_binary *binary)
{
    return binary->mapped && mapped_file_is_unchanged(binary->mapped);
}
