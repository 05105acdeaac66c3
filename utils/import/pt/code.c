#include "utils/import/pt/code.h"

#include <unistd.h>

#include "utils/symbol/sections.h"
#include "utils/trace/kernel/event.h"

/* A trace keeps the addresses from 2^63 up for itself. Offsets in the kernel stay right. */
#define STORED_ADDRESS_BITS (UINT64_MAX >> 1)

enum { LAZY_STUB_SIZE = 16, PUSH_FROM_MEMORY = 0x35ff };

static int compare_files(const void *left, const void *right, void *context)
{
    const struct code_file *a = left, *b = right;

    (void)context;
    return strcmp(a->name, b->name) ?: strcmp(a->build_id, b->build_id);
}

struct code_file *code_file_of(struct pt_code *code, const char *name, const char *build_id)
{
    struct code_file wanted = {.name = (char *)name, .build_id = (char *)build_id};
    bool is_new;
    struct code_file *file =
        rb_intern(&code->by_name, &wanted, sizeof wanted, compare_files, NULL, &is_new);

    if (is_new) {
        file->name = copy_text(name);
        file->build_id = copy_text(build_id);
        array_add(&code->files, file);
    }
    return file;
}

static void read_layout(struct code_file *file, Elf *elf)
{
    GElf_Ehdr header;
    GElf_Phdr segment;

    file->is_core = gelf_getehdr(elf, &header) && header.e_type == ET_CORE;
    for (int index = 0; gelf_getphdr(elf, index, &segment); index++)
        if (segment.p_type == PT_LOAD)
            array_add(&file->segments, {segment.p_offset, segment.p_filesz, segment.p_vaddr,
                                        segment.p_flags & PF_X});
    for (struct elf_section each = {.elf = elf}; section_next(&each);) {
        GElf_Shdr section = each.header;
        struct cursor first = foreign_part(&file->bytes, section.sh_offset, 2);

        if (!starts_with(each.name, ".plt") && !same_text(each.name, ".iplt"))
            continue;
        array_add(&file->stubs, {section.sh_offset, section.sh_size, section.sh_addr, true});
        /* A lazy PLT starts with the code that calls the loader, which first pushes a GOT word. */
        if (cursor_fixed(&first, 2) == PUSH_FROM_MEMORY)
            file->lazy_stub = section.sh_addr;
    }
}

/* Older perfs pad a short build-id with zeros. */
static bool is_same_build(const char *recorded, const char *found)
{
    size_t length = strlen(found);

    return !*recorded || (length && starts_with(recorded, found) &&
                          !recorded[length + strspn(recorded + length, "0")]);
}

static bool try_place(struct code_file *file, const char *path)
{
    struct mapped_file *mapped;
    struct error error;

    if (!foreign_open(&file->bytes, path, &error)) {
        if (!file->problem && access(path, F_OK) == 0)
            file->problem = copy_text(error.text);
        return false;
    }
    mapped = mapped_file_open(path);
    file->binary = mapped ? binary_create_from(mapped, path) : NULL;
    mapped_file_release(mapped); /* The binary still has it. */
    free(file->problem);
    file->problem = NULL;
    if (!is_same_build(file->build_id, file->binary ? binary_build_id(file->binary) : "")) {
        file->problem = format_text("%s is another build", path);
        binary_destroy(file->binary);
        file->binary = NULL;
        foreign_close(&file->bytes);
        return false;
    }
    if (file->binary)
        read_layout(file, mapped->elf);
    return true;
}

bool code_file_open(struct code_file *file)
{
    if (file->is_opened)
        return !file->problem;
    file->is_opened = true;
    array_for_each(path, &file->places)
        if (try_place(file, *path))
            return true;
    if (!file->problem)
        file->problem = copy_text("not found");
    return false;
}

static void file_deinit(struct code_file *file)
{
    map_clear(&file->functions, free);
    binary_destroy(file->binary);
    foreign_close(&file->bytes);
    array_free(&file->segments);
    array_free(&file->stubs);
    texts_free(&file->places);
    free(file->name);
    free(file->build_id);
    free(file->problem);
}

void code_deinit(struct pt_code *code)
{
    array_for_each(file, &code->files)
        file_deinit(*file);
    file_deinit(&code->nowhere);
    rb_clear(&code->by_name, free);
    array_free(&code->files);
    symbol_list_free(&code->kallsyms);
}

struct cursor code_bytes(const struct space_mapping *mapping)
{
    struct code_file *file = mapping->file;
    struct cursor bytes;

    file->was_needed = true;
    code_file_open(file);
    bytes = foreign_bytes(&file->bytes);
    cursor_skip(&bytes, mapping->offset);
    return cursor_take(&bytes, MIN(bytes.left, mapping->end - mapping->start));
}

/* As nm shows it. */
static uint64_t own_address(const struct code_file *file, uint64_t offset)
{
    array_for_each(segment, &file->segments)
        if (offset - segment->offset < segment->size)
            return segment->address + (offset - segment->offset);
    return offset;
}

static enum code_role role_of(const struct symbol *symbol)
{
    const char *cold = strstr(symbol->name, ".cold");

    if (cold && (!cold[strlen(".cold")] || cold[strlen(".cold")] == '.'))
        return CODE_COLD_PART;
    if (strstr(symbol->name, "_return_thunk") || strstr(symbol->name, "_safe_ret"))
        return CODE_RETURN_STUB;
    if (starts_with(symbol->name, "__x86_indirect_") ||
        starts_with(symbol->name, "__llvm_retpoline_"))
        return CODE_STUB;
    if (same_text(symbol->name, "__switch_to"))
        return CODE_SWITCH;
    return symbol->size || *symbol->name ? CODE_FUNCTION : CODE_UNKNOWN;
}

static struct code_function describe(struct pt_code *code, struct code_file *file, uint64_t address,
                                     bool is_listed)
{
    struct code_function function = {.file = file, .symbol = {address, 0, "", "", false}};
    const struct listed_symbol *listed =
        is_listed ? symbol_list_find(&code->kallsyms, address) : NULL;

    array_for_each(stubs, &file->stubs) {
        if (address - stubs->address < stubs->size) {
            function.role = address - file->lazy_stub < LAZY_STUB_SIZE ? CODE_LAZY_STUB : CODE_STUB;
            function.symbol.name = "[plt]";
            return function;
        }
    }
    if (listed)
        function.symbol = (struct symbol){listed->address, listed->size, listed->name, "", false};
    else if (file->binary && !is_listed)
        function.symbol = binary_function_at(file->binary, address);
    function.role = role_of(&function.symbol);
    return function;
}

struct place code_place(struct pt_code *code, const struct space_mapping *mapping, uint64_t address)
{
    struct code_file *file = mapping ? mapping->file : &code->nowhere;
    bool is_listed = is_kernel_address(address) && code->kallsyms.count;
    struct code_function *function;
    uint64_t own = address;

    if (mapping && !is_listed) {
        code_file_open(file);
        own = own_address(file, mapping->offset + (address - mapping->start));
    }
    function = map_at_or_below(&file->functions, own);
    if (!function || own - function->symbol.address >= MAX(function->symbol.size, 1)) {
        struct code_function described = describe(code, file, own, is_listed);

        described.is_kernel = is_kernel_address(address);
        function = map_intern(&file->functions, described.symbol.address, sizeof *function);
        if (!function->file)
            *function = described;
    }
    return (struct place){address, address - (own - function->symbol.address), function};
}

bool code_belongs_to(const struct code_function *code, const struct code_function *function)
{
    return code == function ||
           (code->role == CODE_COLD_PART && function && code->file == function->file &&
            starts_with(code->symbol.name, function->symbol.name) &&
            starts_with(code->symbol.name + strlen(function->symbol.name), ".cold"));
}

static bool is_program(const struct code_function *function)
{
    const char *name = function->file->name;

    return name && !function->is_kernel && name[0] != '[' && !strstr(basename(name), ".so");
}

static uint32_t module_id(const struct code_function *function, struct import_job *import)
{
    struct code_file *file = function->file;
    struct module_entry entry = {
        .path = function->is_kernel ? KERNEL_MODULE
                : file->name        ? file->name
                                    : "[unknown]",
        .build_id = file->binary ? binary_build_id(file->binary) : "",
        .base = file->binary ? binary_base(file->binary) & STORED_ADDRESS_BITS : 0,
        .is_program = is_program(function)};

    if (!file->module)
        file->module = trace_writer_add_module(&import->writer, entry) + 1;
    return file->module - 1;
}

uint32_t code_function_id(struct code_function *function, struct import_job *import,
                          bool is_in_user_call)
{
    /* Views hide FUNCTION_KERNEL outside a user's call, which may be all that a trace has. */
    bool is_kernel_side = function->is_kernel && is_in_user_call;
    struct binary *binary = function->file->binary;

    if (!function->ids[is_kernel_side]) {
        const struct symbol *symbol = &function->symbol;
        struct function_entry entry = {.module = module_id(function, import),
                                       .address = symbol->address & STORED_ADDRESS_BITS,
                                       .size = symbol->size,
                                       .symbol = symbol->name,
                                       .is_local = symbol->local};
        AUTO_FREE char *source = binary && !function->is_kernel
                                     ? binary_source_of(binary, symbol->address, &entry.line)
                                     : NULL;

        entry.file = source ? source : symbol->file;
        entry.kind = is_kernel_side                                ? FUNCTION_KERNEL
                     : function->is_kernel || is_program(function) ? FUNCTION_OTHER
                                                                   : FUNCTION_LIBRARY;
        function->ids[is_kernel_side] = trace_writer_add_function(&import->writer, entry) + 1;
    }
    return function->ids[is_kernel_side] - 1;
}
