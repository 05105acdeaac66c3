#include "cmd/record/symbols/loaded_modules.h"

#include <elf.h>
#include <stdio.h>

#include "cmd/record/host/procfs.h"
#include "utils/symbol/program.h"

typedef ARRAY(struct request) requests_t;

/* The loader maps a module's segments side by side. A file that is only read has no code. */
static bool starts_module(const struct file_mapping *first, const struct file_mapping *end)
{
    if (first->offset || same_text(first->path, VDSO_PATH))
        return false;
    for (const struct file_mapping *each = first; each < end && each->inode == first->inode; each++)
        if (each->executable)
            return true;
        else if (each > first && !each->offset)
            break;
    return false;
}

/* What the runtime would ask of each. Libraries are mapped downwards, in the order of loading. */
static void list_requests(pid_t pid, requests_t *requests)
{
    uint64_t program_headers = process_read_auxiliary(pid, AT_PHDR), program = 0;
    mappings_t mappings = {0};

    process_list_mappings(pid, UINT64_MAX, &mappings);
    for (size_t i = mappings.count; i-- > 0;) {
        const struct file_mapping *mapping = &mappings.items[i];
        struct request request = {REQUEST_IDENTIFY, pid, .address = mapping->start};

        if (!starts_module(mapping, mappings.items + mappings.count) ||
            !process_read_memory(pid, mapping->start, request.head, sizeof request.head) ||
            memcmp(request.head, ELFMAG, SELFMAG) != 0)
            continue;
        if (!program && mapping->start <= program_headers)
            program = mapping->start;
        else
            snprintf(request.path, sizeof request.path, "%s", mapping->path);
        array_add(requests, request);
    }
    mappings_free(&mappings);
}

void identify_loaded_modules(struct binaries *binaries, pid_t pid, binary_list_t *modules)
{
    requests_t requests = {0};

    /* A loader that was run by name counts as the program here, but will not for the runtime. */
    if (process_read_auxiliary(pid, AT_BASE))
        list_requests(pid, &requests);
    for (int is_library = 0; is_library < 2; is_library++)
        array_for_each(request, &requests)
            if ((*request->path != '\0') == is_library && (!is_library || modules->count) &&
                files_find(&binaries->files, request))
                array_add(modules, binaries_get(binaries, binaries_answer(binaries, request)));
    array_free(&requests);
}

struct numbered_binary *identify_loaded_module(struct binaries *binaries, pid_t pid, uint64_t start)
{
    struct numbered_binary *binary = NULL;
    requests_t requests = {0};

    list_requests(pid, &requests);
    array_for_each(request, &requests)
        if (request->address == start && files_find(&binaries->files, request))
            binary = binaries_get(binaries, binaries_answer(binaries, request));
    array_free(&requests);
    return binary;
}

bool has_instrumented_module(pid_t pid)
{
    struct held_files files = {0};
    requests_t requests = {0};
    bool has_hooks = false;

    list_requests(pid, &requests);
    array_for_each(request, &requests) {
        struct held_file *held = has_hooks ? NULL : files_find(&files, request);
        struct linkage linkage;

        if (!held)
            continue;
        linkage_init(&linkage, held->file->elf);
        has_hooks = linkage_imports(&linkage, is_entry_hook);
        linkage_deinit(&linkage);
    }
    array_free(&requests);
    files_deinit(&files);
    return has_hooks;
}
