#include "cmd/record/symbols/site_writer.h"

#include "arch/contract/tool/unwinding.h"
#include "utils/symbol/call_sites.h"
#include "utils/symbol/dwarf_entry.h"
#include "utils/symbol/name.h"
#include "utils/symbol/sections.h"
#include "utils/symbol/source.h"

/* Whether a file has been overwritten takes longer to find out than a line does. */
enum { SITES_AT_ONCE = 8 };

/* A call may be the last instruction of its function. */
static struct symbol caller_of(const struct written_site *site)
{
    uint64_t inside = site->address - (site->form != SITE_OF_JUMP);
    struct symbol found = site->binary->symbols ? binary_function_at(site->binary->symbols, inside)
                                                : (struct symbol){0};

    return found.size ? found : (struct symbol){site->address, 0, "", "", false};
}

static void write_entry(const struct site_writer *sites, const struct written_site *site,
                        struct symbol caller)
{
    const struct module_entry *module = &site->binary->module;
    bool is_tail = site->form == SITE_OF_JUMP;

    trace_writer_add(sites->writer, ENTRY_CALL_SITE,
                     &(struct call_site_entry){site - sites->sites.items, site->called->id,
                                               site->number, is_tail, basename(module->path),
                                               caller.name, caller.address - module->base,
                                               is_tail ? 0 : site->address - caller.address});
}

static uint16_t add(struct site_writer *sites, struct called_function *called,
                    struct written_site site, struct symbol caller)
{
    if (called->sites == MAX_CALL_SITES)
        return 0;
    site.number = ++called->sites;
    site.must_wait = !site.binary->has_traced_code;
    array_add(&sites->sites, site);
    write_entry(sites, array_last(&sites->sites), caller);
    return site.number;
}

uint16_t site_writer_add_jump(struct site_writer *sites, struct called_function *called,
                              struct numbered_binary *binary, struct symbol caller)
{
    return add(sites, called,
               (struct written_site){called, binary, caller.address, .form = SITE_OF_JUMP}, caller);
}

uint16_t site_writer_add_call(struct site_writer *sites, struct called_function *called,
                              struct numbered_binary *binary, uint32_t offset)
{
    struct written_site site = {called, binary, binary->module.base + offset, .form = SITE_OF_CALL};

    return add(sites, called, site, caller_of(&site));
}

bool find_jumping_function(const struct numbered_binary *binary, uint32_t offset,
                           const struct called_function *called, struct symbol *found)
{
    uint64_t target =
        binary->symbols ? arch_call_target(&binary->file, binary->module.base + offset) : 0;
    const struct section *section = target ? loadable_section_at(&binary->file, target) : NULL;

    if (!target || (section && section->is_plt) ||
        (binary == called->binary && target == called->symbol.address))
        return false;
    *found = binary_function_at(binary->symbols, target);
    /* Such thunks stand for a call through a pointer. */
    return found->size && found->address == target && !strstr(found->name, "_indirect_thunk") &&
           !strstr(found->name, "_retpoline") && numbered_is_intact(binary);
}

uint16_t site_writer_add(struct site_writer *sites, struct called_function *called,
                         struct numbered_binary *binary, uint32_t offset, enum site_form form)
{
    struct written_site site = {called, binary, binary->module.base + offset, form,
                                .lacks_name = !binary->symbols};
    struct symbol caller = caller_of(&site);

    if (form == SITE_OF_JUMP ||
        (form == SITE_OF_CALL && find_jumping_function(binary, offset, called, &caller)))
        return site_writer_add_jump(sites, called, binary, caller);
    /* The hook of a clone names the original, and so looks like that of an inlined copy. */
    if (form == SITE_OF_HOOK && have_same_stem(caller.name, called->symbol.name) &&
        (binary != called->binary || caller.address != called->symbol.address))
        return 0;
    return add(sites, called, site, caller);
}

static void clear_frames(source_frames_t *frames, size_t kept)
{
    for (; frames->count > kept; frames->count--) {
        free(array_last(frames)->file);
        free(array_last(frames)->function_file);
    }
}

static bool are_same_lines(const source_frames_t *a, const source_frames_t *b)
{
    for (size_t i = 0; i < MIN(a->count, b->count); i++)
        if (a->items[i].line != b->items[i].line)
            return false;
    return a->count == b->count;
}

static const char *name_in_dwarf(const struct called_function *called)
{
    struct source_index *index = called->kind != FUNCTION_LIBRARY && called->binary->has_traced_code
                                     ? binary_debug_info(called->binary->symbols)
                                     : NULL;
    Dwarf_Die function, unit;

    return index && source_index_function(index, called->symbol.address, &function, &unit)
               ? entry_name(&function)
               : called->symbol.name;
}

static bool jumps_to(const struct call_site *call, const char *symbol, const char *name)
{
    return call->is_tail && (have_same_stem(call->symbol ?: call->callee, symbol) ||
                             (*call->callee && same_text(call->callee, name)));
}

/* A jump leaves no address behind. Its line is known if the function has just one that fits. */
static void find_jump(struct source_index *index, const struct written_site *site,
                      source_frames_t *frames)
{
    const char *symbol = site->called->symbol.name, *name = name_in_dwarf(site->called);
    source_frames_t other = {0};
    call_sites_t calls = {0};
    bool is_named = false;

    call_sites_read(index, site->address, &calls);
    array_for_each(call, &calls)
        is_named |= jumps_to(call, symbol, name);
    array_for_each(call, &calls) {
        if (is_named ? !jumps_to(call, symbol, name) : !call->is_tail)
            continue;
        clear_frames(&other, 0);
        source_index_frames(index, call->address, frames->count ? &other : frames);
        if (other.count && !are_same_lines(frames, &other)) {
            clear_frames(frames, 0);
            break;
        }
    }
    clear_frames(&other, 0);
    array_free(&other);
    array_free(&calls);
}

static void find_frames(struct source_index *index, const struct written_site *site,
                        source_frames_t *frames)
{
    if (site->form == SITE_OF_JUMP)
        find_jump(index, site, frames);
    else
        source_index_frames(index, site->address - 1, frames);
    /* The hook of an inlined copy is inside that copy. */
    if (site->form == SITE_OF_HOOK && frames->count > 1)
        clear_frames(frames, frames->count - 1);
}

static void write_lines(const struct site_writer *sites, const struct written_site *site,
                        struct source_index *index)
{
    source_frames_t frames = {0};

    if (index)
        find_frames(index, site, &frames);
    array_for_each(frame, &frames)
        trace_writer_add(sites->writer, ENTRY_CALL_LINE,
                         &(struct site_entry){site - sites->sites.items, frame->file, frame->line,
                                              frame->symbol, frame->function_file,
                                              .function_line = frame->function_line});
    clear_frames(&frames, 0);
    array_free(&frames);
}

bool site_writer_find_lines(struct site_writer *sites)
{
    size_t end = MIN(sites->next + SITES_AT_ONCE, sites->sites.count);
    struct numbered_binary *binary = NULL;
    struct source_index *index = NULL;

    if (sites->next == end || sites->writer->is_full)
        return false;
    for (; sites->next < end; sites->next++) {
        const struct written_site *site = &sites->sites.items[sites->next];

        if (site->must_wait)
            continue;
        if (site->binary != binary)
            index = binary_debug_info((binary = site->binary)->symbols);
        write_lines(sites, site, index);
    }
    return true;
}

void site_writer_finish(struct site_writer *sites)
{
    while (site_writer_find_lines(sites))
        continue;
    array_for_each(site, &sites->sites) {
        struct numbered_binary *binary = site->binary;

        if (!site->must_wait || sites->writer->is_full || !numbered_symbols(binary))
            continue;
        if (site->lacks_name)
            write_entry(sites, site, caller_of(site));
        /* Reading libc's debug file for the caller of main would take longer than most runs. */
        if (binary->has_traced_code || binary->module.is_program ||
            find_section(binary->file.elf, SHT_PROGBITS, ".debug_info"))
            write_lines(sites, site, binary_debug_info(binary->symbols));
    }
}

void site_writer_deinit(struct site_writer *sites)
{
    array_free(&sites->sites);
}
