#include "utils/symbol/split_dwarf.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "utils/base/error.h"
#include "utils/symbol/dwarf_package.h"
#include "utils/symbol/sections.h"

static const char *text_of(Dwarf_Die *unit, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

static void note_shortage(struct split_dwarf *split)
{
    if (is_shortage(errno))
        split->shortage = errno;
}

/* Frees the path. */
static struct mapped_file *try_path(struct split_dwarf *split, char *path)
{
    struct mapped_file *file = mapped_file_open(path);

    if (!file)
        note_shortage(split);
    free(path);
    return file;
}

/* The string section as `get` gives it, if that is where `name` lies. */
static Elf_Data *strings_with(Elf *elf, const char *name, Elf_Data *(*get)(Elf_Scn *, Elf_Data *))
{
    Elf_Data *data = get(find_section(elf, SHT_PROGBITS, ".debug_str"), NULL);

    return data && (uintptr_t)name - (uintptr_t)data->d_buf < data->d_size ? data : NULL;
}

/* Older versions of libdw read a section's translated data, and newer ones its raw data. */
static void set_buffers(Elf_Data *translated, Elf_Data *raw, void *buffer)
{
    if (translated)
        translated->d_buf = buffer;
    if (raw)
        raw->d_buf = buffer;
}

/*
 * libdw joins a skeleton only with the file that the skeleton names, and before 0.191 it knows no
 * packages. So for this one call it is shown a string section that has `path` in place of `name`.
 */
static bool join(struct split_dwarf *split, Dwarf_Die *unit, const char *name, const char *path)
{
    Elf_Data *strings = strings_with(split->skeletons->elf, name, elf_getdata);
    Elf_Data *raw = strings_with(split->skeletons->elf, name, elf_rawdata);
    const Elf_Data *either = strings ?: raw;
    AUTO_FREE char *stand_in = NULL;
    void *real = either ? either->d_buf : NULL;
    Dwarf_Die contents = {0};

    if (either) {
        stand_in = allocate(either->d_size + strlen(path) + 1, 1);
        memcpy(stand_in + (name - (const char *)real), path, strlen(path) + 1);
    }
    set_buffers(strings, raw, stand_in);
    errno = 0;
    dwarf_cu_info(unit->cu, NULL, NULL, NULL, &contents, NULL, NULL, NULL);
    set_buffers(strings, raw, real);
    if (contents.addr)
        *unit = contents;
    else
        note_shortage(split);
    return contents.addr;
}

/* libdw maps the file, so it needs the descriptor only for a moment. Frees the image. */
static bool join_image(struct split_dwarf *split, Dwarf_Die *unit, const char *name, bytes_t *image)
{
    int descriptor = memfd_create("dwo", MFD_CLOEXEC);
    AUTO_FREE char *path = format_text("/proc/self/fd/%d", descriptor);
    bool is_written =
        descriptor >= 0 && write(descriptor, image->items, image->count) == (ssize_t)image->count;
    bool is_joined = is_written && join(split, unit, name, path);

    if (!is_written)
        split->shortage = descriptor < 0 ? errno : EFBIG;
    if (descriptor >= 0)
        close(descriptor);
    array_free(image);
    return is_joined;
}

static struct mapped_file *find_package(struct split_dwarf *split)
{
    if (!split->package)
        split->package = try_path(split, format_text("%s.dwp", split->binary_path));
    if (!split->package)
        split->package = try_path(split, format_text("%s.dwp", split->skeletons->path));
    return split->package && mapped_file_is_unchanged(split->package) ? split->package : NULL;
}

static bool is_object_of(struct mapped_file *file, uint64_t wanted)
{
    Dwarf *dwarf =
        unpack_debug_sections(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    uint64_t id = 0;

    for (Dwarf_CU *unit = NULL;
         id != wanted && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL) == 0;)
        dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    dwarf_end(dwarf);
    return id == wanted;
}

/* Frees the path. */
static bool join_object(struct split_dwarf *split, Dwarf_Die *unit, const char *name, uint64_t id,
                        char *path)
{
    struct mapped_file *file = try_path(split, path);
    bool needs_copy = file && has_zstd_sections(file->elf), is_joined = false;
    AUTO_FREE char *absolute = file ? realpath(file->path, NULL) : NULL;
    bytes_t image = {0};

    if (absolute && is_object_of(file, id)) {
        if (needs_copy)
            dwarf_object_copy(file->elf, &image);
        is_joined =
            needs_copy ? join_image(split, unit, name, &image) : join(split, unit, name, absolute);
    }
    mapped_file_release(file);
    return is_joined;
}

static bool join_any_object(struct split_dwarf *split, Dwarf_Die *unit, const char *name,
                            uint64_t id)
{
    const char *path = split->skeletons->path, *built_in = text_of(unit, DW_AT_comp_dir) ?: ".";
    AUTO_FREE char *beside = copy_prefix(path, basename(path) - path);

    return join_object(split, unit, name, id,
                       format_text("%s%s", *name == '/' ? "" : beside, name)) ||
           join_object(split, unit, name, id,
                       format_text("%s%s/%s", *built_in == '/' ? "" : beside, built_in, name)) ||
           join_object(split, unit, name, id, format_text("%s%s", beside, basename(name)));
}

char *split_dwarf_open(struct split_dwarf *split, Dwarf_Die *unit)
{
    const char *name = text_of(unit, DW_AT_dwo_name) ?: text_of(unit, DW_AT_GNU_dwo_name) ?: "";
    struct mapped_file *package = find_package(split);
    bool is_unpacked = package && unpack_debug_sections(package);
    bytes_t image = {0};
    uint64_t id = 0;

    dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    if (is_unpacked && dwarf_package_extract(package->elf, id, &image))
        return join_image(split, unit, name, &image)
                   ? NULL
                   : format_text("the part of %s for %s cannot be read", basename(package->path),
                                 name);
    if (join_any_object(split, unit, name, id))
        return NULL;
    if (package && !is_unpacked)
        return format_text(CANNOT_UNPACK, basename(package->path));
    return format_text("%s is missing or of another build, and %s.dwp %s", name,
                       basename(split->binary_path), package ? "does not have it" : "is not there");
}

void split_dwarf_deinit(struct split_dwarf *split)
{
    mapped_file_release(split->package);
}
