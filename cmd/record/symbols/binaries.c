#include "cmd/record/symbols/binaries.h"

#include <libdeflate.h>

#include "cmd/base/message.h"
#include "utils/base/units.h"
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
    add(binaries, "[unknown]", false);
}

void binaries_deinit(struct binaries *binaries)
{
    array_for_each(each, &binaries->all) {
        struct numbered_binary *binary = *each;

        binary_destroy(binary->symbols);
        map_clear(&binary->call_spans, free);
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
    binaries->ran_out |= binaries->all.count == PYTHON_BINARY;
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

static uint32_t identify(struct binaries *binaries, const struct request *request)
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

uint32_t binaries_answer(struct binaries *binaries, const struct request *request)
{
    if (request->kind == REQUEST_HOLD_MAPPED)
        files_hold_mapped(&binaries->files, request->pid);
    else if (request->kind == REQUEST_HOLD_PATH)
        files_hold_path(&binaries->files, request->pid, request->path);
    return request->kind == REQUEST_IDENTIFY ? identify(binaries, request) : 0;
}

struct numbered_binary *binaries_add_generated(struct binaries *binaries,
                                               const struct numbered_binary *patched)
{
    struct numbered_binary *binary =
        has_room(binaries) ? add(binaries, "[generated]", false) : NULL;

    if (binary)
        binary->patched = patched;
    return binary;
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

struct symbol numbered_function_at(void *binary, uint64_t address)
{
    return numbered_symbols(binary) ? binary_function_at(numbered_symbols(binary), address)
                                    : (struct symbol){0};
}

bool numbered_is_intact(const struct numbered_binary *binary)
{
    return binary->mapped && mapped_file_is_unchanged(binary->mapped);
}

/* Past this many binaries, the others are only counted. */
enum { MOST_NAMED = 10 };

/* The binaries that could not be read, in whole or in part, for one reason. */
struct unread_binaries {
    const char *first;
    uint64_t count;
    int failure;
};

static void add_to_tally(struct unread_binaries *tally, const struct numbered_binary *binary,
                         int failure)
{
    if (failure && !tally->count++)
        *tally = (struct unread_binaries){binary->module.path, 1, failure};
}

static void report_tally(struct losses *losses, const struct unread_binaries *tally,
                         const char *part, const char *consequence)
{
    AUTO_FREE char *others = NULL;

    if (!tally->count)
        return;
    others = format_text(" and %s more", count_text(tally->count - 1).text);
    losses_report(losses, format_text("the recorder could not read %s%s%s (%s), so %s", part,
                                      tally->first, tally->count > 1 ? others : "",
                                      strerror(tally->failure), consequence));
}

void binaries_report(struct binaries *binaries, struct losses *losses)
{
    struct unread_binaries files = {0}, debug_files = {0};
    uint64_t gone = 0;

    for (const struct numbered_binary *binary; (binary = map_pop(&binaries->missing));) {
        add_to_tally(&files, binary, binary->shortage);
        if (!binary->shortage && ++gone <= MOST_NAMED)
            warn("cannot read %s as it was loaded, so its functions have no names",
                 binary->module.path);
    }
    if (gone > MOST_NAMED)
        warn("the same goes for %s more", count_text(gone - MOST_NAMED).text);
    array_for_each(binary, &binaries->all)
        if ((*binary)->symbols)
            add_to_tally(&debug_files, *binary, binary_shortage((*binary)->symbols));
    report_tally(losses, &files, "", "names, library calls and patched functions are missing");
    report_tally(losses, &debug_files, "the debug information of ",
                 "names, lines or values may be missing");
    if (binaries->ran_out)
        losses_report(losses, format_text("the run had more than %s binaries, and the functions of "
                                          "the later ones are not told apart",
                                          count_text(PYTHON_BINARY - 1).text));
}
