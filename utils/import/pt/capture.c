#include "utils/import/pt/capture.h"

#include <sys/stat.h>
#include <unistd.h>

#include "utils/base/units.h"

#define WHAT_TO_GIVE "give a uftrace.data folder, a perf.data or raw Intel PT streams"

enum { BUS_HZ = 100000000, PAGE_BYTES = 4096, SYNC_POINT_SIZE = 16 };

const char *capture_keep(struct capture *capture, char *text)
{
    array_add(&capture->texts, text);
    return text;
}

struct space *capture_space_of(struct capture *capture, uint64_t cr3)
{
    struct space *space = map_get(&capture->spaces_by_cr3, cr3);

    if (!space) {
        /* Process 0 has the images that are in every address space. */
        space_at(&capture->spaces, 0, 0);
        space = spaces_fork(&capture->spaces, ++capture->space_count, 0, 0);
        map_put(&capture->spaces_by_cr3, cr3, space);
    }
    return space;
}

uint64_t capture_time_ns(const struct capture *capture, uint64_t tsc)
{
    const struct tsc_conversion *conversion = &capture->conversion;
    uint64_t time_ns = tsc;

    if (conversion->multiplier)
        time_ns = conversion->zero_ns +
                  (uint64_t)((__uint128_t)tsc * conversion->multiplier >> conversion->shift);
    return MIN(time_ns, MAX_TIME_NS - 1);
}

static void map_part(struct capture *capture, struct space *space, struct space_mapping mapping)
{
    space = is_kernel_address(mapping.start) ? &capture->kernel : space;
    mapping.time_ns = space->mappings.count ? array_last(&space->mappings)->time_ns : 0;
    array_add(&space->mappings, mapping);
}

static bool add_image(struct capture *capture, struct image_option image, bool is_kernel,
                      struct error *error)
{
    struct code_file *file = code_file_of(&capture->code, image.path, "");
    struct space *space =
        image.cr3 ? capture_space_of(capture, image.cr3) : space_at(&capture->spaces, 0, 0);
    uint64_t shift = 0;

    if (access(image.path, R_OK))
        return fail(error, "cannot open %s: %m", image.path);
    array_add(&file->places, copy_text(image.path));
    if (!code_file_open(file))
        return fail(error, "%s", file->problem);
    if (!file->segments.count && !image.has_address)
        return fail(error, "%s is no ELF program, so it needs an address: %s@ADDRESS", image.path,
                    image.path);
    if (!file->segments.count) {
        map_part(
            capture, space,
            (struct space_mapping){image.address, image.address + file->bytes.size, 0, 0, file});
        return true;
    }
    if (is_kernel && !file->is_core && capture->kernel_build_id && *binary_build_id(file->binary) &&
        !starts_with(capture->kernel_build_id, binary_build_id(file->binary)))
        return fail(error, "%s is not the kernel that was traced, whose build-id is %s", image.path,
                    capture->kernel_build_id);
    if (image.has_address)
        shift = image.address - binary_base(file->binary);
    else if (is_kernel && !file->is_core && capture->kernel_text)
        shift = capture->kernel_text - binary_base(file->binary);
    else if (binary_base(file->binary) < PAGE_BYTES && !file->is_core)
        return fail(error, "%s can be loaded anywhere, so it needs an address: %s@ADDRESS",
                    image.path, image.path);
    array_for_each(segment, &file->segments)
        if (segment->is_executable)
            map_part(capture, space,
                     (struct space_mapping){segment->address + shift,
                                            segment->address + shift + segment->size,
                                            segment->offset, 0, file});
    return true;
}

static bool add_kallsyms(struct capture *capture, const char *path, struct error *error)
{
    AUTO_CLOSE struct foreign_file file = {0};
    symbol_list_t *list = &capture->code.kallsyms;

    if (!foreign_open(&file, path, error))
        return false;
    symbol_list_read(list, foreign_bytes(&file), false);
    return (list->count && array_last(list)->address) ||
           fail(error,
                "%s gives no addresses of functions: it must be a copy of /proc/kallsyms, "
                "made as root",
                path);
}

/* `perf record --kcore` makes a folder with the data, and a copy of the kernel's code. */
static bool add_kernel(struct capture *capture, struct error *error)
{
    const struct pt_request *request = capture->request;
    AUTO_FREE char *core = format_text("%s/kcore_dir/kcore", request->inputs.items[0]);
    AUTO_FREE char *symbols = format_text("%s/kcore_dir/kallsyms", request->inputs.items[0]);
    struct image_option image = request->kernel_image;
    const char *kallsyms = request->kallsyms;

    if (!image.path && access(core, F_OK) == 0) {
        image.path = core;
        kallsyms = kallsyms ? kallsyms : symbols;
    }
    return (!image.path || add_image(capture, image, true, error)) &&
           (!kallsyms || add_kallsyms(capture, kallsyms, error));
}

static bool has_sync_point(struct cursor bytes)
{
    static const char sync_point[] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202";

    return bytes.left && memmem(bytes.next, bytes.left, sync_point, SYNC_POINT_SIZE);
}

static bool add_raw_stream(struct capture *capture, const char *path, struct error *error)
{
    struct pt_stream stream = {.cpu = capture->streams.count};
    struct cursor bytes = foreign_bytes(array_last(&capture->files));

    if (bytes.left >= TRACE_MAGIC_SIZE && !memcmp(bytes.next, TRACE_MAGIC, TRACE_MAGIC_SIZE))
        return fail(error, "%s is an ftr trace already", path);
    /* A CPU that ran nothing leaves an empty file. */
    if ((bytes.left || capture->request->inputs.count == 1) && !has_sync_point(bytes))
        return fail(error,
                    "%s is no uftrace recording, no perf.data, and no raw Intel PT stream "
                    "with a sync point (PSB) in it",
                    path);
    stream.name = copy_text(path);
    if (bytes.left)
        array_add(&stream.stretches, {.packets = bytes});
    array_add(&capture->streams, stream);
    capture->is_raw = true;
    return true;
}

static bool has_raw_options(const struct pt_request *request)
{
    const struct processor_facts *processor = &request->processor;

    return request->images.count || request->kernel_cr3s.count || processor->tsc_hz ||
           processor->tsc_ticks || processor->nominal_ratio || processor->family;
}

static bool add_input(struct capture *capture, const char *path, struct error *error)
{
    const struct pt_request *request = capture->request;
    AUTO_FREE char *inside = format_text("%s/data", path);
    struct stat status;
    bool is_folder;

    if (stat(path, &status))
        return fail(error, "cannot open %s: %m; " WHAT_TO_GIVE, path);
    is_folder = S_ISDIR(status.st_mode);
    if (is_folder && access(inside, F_OK))
        return fail(error, "%s is a folder, but neither uftrace's nor perf's; " WHAT_TO_GIVE, path);
    if (!foreign_open(array_push(&capture->files), is_folder ? inside : path, error))
        return false;
    if (!is_perf_data(foreign_bytes(array_last(&capture->files))))
        return add_raw_stream(capture, path, error);
    if (request->inputs.count > 1)
        return fail(error, "%s is a perf.data, which is imported alone", path);
    if (has_raw_options(request))
        return fail(error,
                    "%s is a perf.data, which has its own mappings and clock: the options "
                    "for raw streams do not apply",
                    path);
    return perf_data_read(capture, array_last(&capture->files), path, error);
}

static bool describe_raw_streams(struct capture *capture, struct error *error)
{
    const struct pt_request *request = capture->request;
    uint64_t tsc_hz =
        request->processor.tsc_hz ?: (uint64_t)request->processor.nominal_ratio * BUS_HZ;

    if (request->symfs)
        return fail(error, "--symfs is for a perf.data: name a raw stream's code with --image");
    if (request->action != LIST_PACKETS && !request->images.count && !request->kernel_image.path)
        return fail(error, "a raw stream needs the code that ran: name each file with --image "
                           "FILE@ADDRESS");
    capture->processor = request->processor;
    capture->start.cpus = capture->streams.count;
    if (tsc_hz)
        capture->conversion = (struct tsc_conversion){32, (NS_PER_S << 32) / tsc_hz, 0};
    array_for_each(image, &request->images)
        if (!add_image(capture, *image, false, error))
            return false;
    return true;
}

bool capture_open(struct capture *capture, struct error *error)
{
    capture->start = (struct run_start){.recorder = "Intel PT", .architecture = "x86_64"};
    array_for_each(path, &capture->request->inputs)
        if (!add_input(capture, *path, error))
            return false;
    return (!capture->is_raw || describe_raw_streams(capture, error)) && add_kernel(capture, error);
}

void capture_close(struct capture *capture)
{
    array_for_each(stream, &capture->streams) {
        free(stream->name);
        array_free(&stream->stretches);
        array_free(&stream->slices);
        array_free(&stream->joined);
    }
    array_for_each(file, &capture->files)
        foreign_close(file);
    if (capture->vdso_copy > 0)
        close(capture->vdso_copy);
    map_clear(&capture->spaces_by_cr3, NULL);
    array_free(&capture->streams);
    array_free(&capture->files);
    array_free(&capture->kernel.mappings);
    texts_free(&capture->texts);
    code_deinit(&capture->code);
    spaces_deinit(&capture->spaces);
    tasks_deinit(&capture->tasks);
}
