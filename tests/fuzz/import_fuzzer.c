/*
 * Takes the input apart into the files of a folder, each after a line "--file NAME", and imports
 * that: as uftrace's if it looks so, else its "perf.data", else its "stream" with its "code".
 * Whatever is imported must then read back without damage.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzzer.h"
#include "utils/analysis/profile/profile.h"
#include "utils/import/processor_trace.h"
#include "utils/import/uftrace.h"
#include "utils/trace/kernel/reader.h"

#define MARKER "\n--file "

enum { MOST_FILES = 12, MOST_LINES = 2000, CODE_ADDRESS = 0x1000 };

static void unpack(const char *folder, struct cursor input, texts_t *paths)
{
    while (input.left && paths->count < MOST_FILES) {
        AUTO_FREE char *name = NULL;
        const uint8_t *end;
        struct cursor contents;
        FILE *file;

        cursor_skip(&input, strlen(MARKER));
        if (!(name = cursor_line(&input)) || strchr(name, '/'))
            return;
        end = input.left ? memmem(input.next, input.left, MARKER, strlen(MARKER)) : NULL;
        contents = cursor_take(&input, end ? (size_t)(end - input.next) : input.left);
        array_add(paths, format_text("%s/%s", folder, name));
        if ((file = fopen(*array_last(paths), "we"))) {
            fwrite(contents.next, 1, contents.left, file);
            fclose(file);
        }
    }
}

static void read_kernel_events(const struct trace *trace)
{
    struct kernel_reader reader;
    struct kernel_event event;

    kernel_reader_init(&reader, trace);
    while (kernel_reader_next(&reader, &event))
        continue;
    kernel_reader_deinit(&reader);
}

static void read_back(int descriptor)
{
    struct catalog catalog = {0};
    struct profile profile = {0};
    struct trace trace;
    struct error error;
    bool is_open = trace_open_descriptor(&trace, dup(descriptor), "imported", NULL, &error);
    AUTO_FREE uint32_t *indexes = NULL;

    assert(is_open);
    indexes = catalog_add(&catalog, &trace);
    profile_add(&profile, &trace, EVERY_RUN, &catalog, indexes);
    read_kernel_events(&trace);
    assert(!trace.damage.places && !trace_is_cut_short(&trace));
    profile_deinit(&profile);
    catalog_deinit(&catalog);
    trace_close(&trace);
}

static bool count_line(void *context, const char *line)
{
    (void)line;
    return ++*(size_t *)context < MOST_LINES;
}

static bool import_streams(struct import_job *import, const char *folder, enum pt_action action)
{
    AUTO_FREE char *perf_data = format_text("%s/perf.data", folder);
    AUTO_FREE char *stream = format_text("%s/stream", folder);
    AUTO_FREE char *code = format_text("%s/code", folder);
    size_t lines = 0;
    struct pt_request request = {
        .action = action,
        .kernel_image = {code, true, UINT64_C(0xffffffff81000000), 0},
        .disassembles = true,
        .take_line = count_line,
        .context = &lines,
    };
    struct error error;
    bool is_done;

    if (access(perf_data, F_OK) == 0) {
        array_add(&request.inputs, perf_data);
        request.symfs = folder;
    } else {
        array_add(&request.inputs, stream);
        array_add(&request.inputs, stream);
        array_add(&request.images, {code, true, CODE_ADDRESS, 0});
    }
    is_done = import_pt(import, &request, &error);
    array_free(&request.inputs);
    array_free(&request.images);
    return is_done;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = P_tmpdir "/ftr-fuzz.XXXXXX";
    struct import_job import = {.skips_values = size % 2};
    texts_t paths = {0};
    struct error error;

    /* A path in a perf.data must not lead out of the folder. */
    if ((size && memmem(data, size, "/..", 3)) || (size && memmem(data, size, "../", 3)))
        return -1;
    allocated(mkdtemp(folder));
    import.descriptor = memfd_create("imported", MFD_CLOEXEC);
    unpack(folder, cursor_over(data, size), &paths);
    if (is_uftrace_folder(folder) ? import_uftrace(&import, folder, &error)
                                  : import_streams(&import, folder, CONVERT_CALLS))
        read_back(import.descriptor);
    if (!is_uftrace_folder(folder))
        import_streams(&import, folder, size % 2 ? LIST_PACKETS : LIST_INSTRUCTIONS);

    array_for_each(path, &paths)
        unlink(*path);
    rmdir(folder);
    texts_free(&paths);
    texts_free(&import.warnings);
    close(import.descriptor);
    return 0;
}
