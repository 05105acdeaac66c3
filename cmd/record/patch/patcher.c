#include "cmd/record/patch/patcher.h"

#include "cmd/record/patch/outcome.h"
#include "cmd/record/patch/patch_set.h"
#include "cmd/record/patch/system_calls.h"
#include "cpu.h"

/* Whoever names one of these wants to see the program that it starts. */
static bool is_launcher(const char *path)
{
    static const char *const launchers[] = {"sh",      "bash", "dash",    "zsh",     "ksh",
                                            "env",     "nice", "ionice",  "chrt",    "time",
                                            "timeout", "sudo", "nohup",   "taskset", "setsid",
                                            "stdbuf",  "make", "unshare", "setarch", "numactl"};

    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (same_text(basename(path), launchers[i]))
            return true;
    return false;
}

void patcher_init(struct patcher *patcher, struct patch_choice *choice,
                  struct wrap_chooser wrapping, const texts_t *sdt_patterns, const char *program,
                  bool scans_system_calls, struct binaries *binaries, struct trace_writer *writer)
{
    *patcher = (struct patcher){.wrapping = wrapping,
                                .sdt_patterns = sdt_patterns,
                                .scans_system_calls = scans_system_calls,
                                .binaries = binaries,
                                .writer = writer};
    if (choice->wanted.compiled.count || !choice->no_library_calls || wrapping.describe ||
        sdt_patterns->count)
        patcher->choice = choice;
    if (program && !is_launcher(program))
        stat(program, &patcher->named_program);
}

void patcher_deinit(struct patcher *patcher)
{
    array_for_each(info, &patcher->infos)
        patch_info_destroy(*info);
    array_for_each(info, &patcher->retired)
        patch_info_destroy(*info);
    array_free(&patcher->infos);
    array_free(&patcher->retired);
    array_free(&patcher->sets);
    map_clear(&patcher->called_by_jit, NULL);
}

void patcher_choose_again(struct patcher *patcher, struct patch_choice *choice)
{
    array_for_each(info, &patcher->infos) {
        if (*info && (*info)->sets.count) {
            disassembler_destroy((*info)->code);
            (*info)->code = NULL;
            array_add(&patcher->retired, *info);
        } else {
            patch_info_destroy(*info);
        }
    }
    patcher->infos.count = patcher->prepared_binaries = 0;
    patcher->choice = choice;
}

static uint32_t find_needs(struct patcher *patcher, uint32_t binary, bool has_python)
{
    const uint32_t everything = PATCH_NEEDS_PROGRAM | PATCH_NEEDS_LIBRARIES | PATCH_NEEDS_LOADS;
    struct patch_info *program = patch_info_of(patcher, binary);

    if (!program)
        return 0;
    if (patcher->sdt_patterns->count || (has_python && follows_python_rules(patcher)))
        return everything;
    if (patcher->wrapping.describe &&
        (is_chosen_program(program) || is_traced_program(patcher, program)))
        return everything;
    array_for_each(pattern, &patcher->choice->wanted.compiled)
        if (pattern->module &&
            (!pattern_is_for_all_modules(pattern) || is_traced_program(patcher, program)))
            return everything;
    if (!is_traced_program(patcher, program))
        return program->functions.count ? PATCH_NEEDS_PROGRAM : 0;
    return patcher->choice->nested_library_calls ? everything : PATCH_NEEDS_PROGRAM;
}

static uint32_t give_set(struct patcher *patcher, struct patch_request *request)
{
    struct patch_info *info = patch_info_of(patcher, request->binary);
    const struct patch_set *set = NULL;
    scope_t scope = {0};

    for (uint32_t i = 0; i < request->set.scope_size && i < MAX_PATCH_SCOPE; i++) {
        struct patch_info *library = patch_info_of(patcher, request->set.scope[i]);

        if (library)
            array_add(&scope, library);
    }
    if (info && scope.count)
        set = patch_set_for(patcher, info, &scope, request->has_python);
    array_free(&scope);
    if (!set)
        return 0;
    request->set.layout = set->image.layout;
    request->set.needs = set->awaits_library ? PATCH_NEEDS_LOADS : 0;
    return set->code->number;
}

static bool give_piece(const struct patch_image *image, struct patch_request *request,
                       struct pool *pool)
{
    uint32_t chunk = request->piece.chunk;
    uint8_t *piece = chunk < CHUNKS ? pool_chunk(pool, chunk) : request->piece.bytes;
    uint64_t start = request->piece.offset;
    uint64_t end =
        MIN(start + (chunk < CHUNKS ? chunk_size(chunk) : PATCH_PIECE_SIZE), image->bytes.count);
    size_t next = array_count_up_to(&image->fixups, offset, start);

    if (start >= end)
        return false;
    memcpy(piece, image->bytes.items + start, end - start);
    for (next -= next > 0; next < image->fixups.count && image->fixups.items[next].offset < end;
         next++) {
        const struct fixup *fixup = &image->fixups.items[next];
        struct cursor stored = cursor_over(image->bytes.items + fixup->offset, fixup->size);
        uint64_t value = arch_fix_up(cursor_fixed(&stored, fixup->size), fixup->size,
                                     fixup->module_times * request->piece.module_start +
                                         fixup->set_times * request->piece.set_start);

        for (uint64_t at = fixup->offset; at < fixup->offset + fixup->size; at++, value >>= 8)
            if (at >= start && at < end)
                piece[at - start] = value;
    }
    return true;
}

static uint32_t find_doubled(struct patcher *patcher, struct patch_set *set,
                             struct patch_request *request)
{
    struct patch_info *library = patch_info_of(patcher, request->doubled.library);
    uint32_t count = 0;

    if (!library || !numbered_is_intact(set->info->binary))
        return 0;
    array_for_each(trampoline, &set->code->trampolines)
        if (trampoline->import && !set->bindings[trampoline->import - set->info->imports.items] &&
            bind_late(patcher, set->info, trampoline, library) &&
            count < COUNT_OF(request->doubled.hooks))
            request->doubled.hooks[count++] = trampoline - set->code->trampolines.items;
    return count;
}

static uint32_t answer(struct patcher *patcher, struct patch_request *request, struct pool *pool)
{
    struct patch_set *set =
        request->binary < patcher->sets.count ? patcher->sets.items[request->binary] : NULL;

    switch (request->step) {
    case PATCH_ASK_NEEDS:
        return find_needs(patcher, request->binary, request->has_python);
    case PATCH_ASK_SET:
        return give_set(patcher, request);
    case PATCH_ASK_PIECE:
        return set && give_piece(&set->image, request, pool);
    case PATCH_ASK_DOUBLED:
        return set ? find_doubled(patcher, set, request) : 0;
    case PATCH_TELL_OUTCOME:
        if (request->outcome < PATCH_OUTCOMES)
            note_outcome(patcher, set, request->outcome);
        return 0;
    default:
        return 0;
    }
}

void patcher_answer(struct patcher *patcher, struct patch_request *request, struct pool *pool)
{
    request->answer = patcher->choice ? answer(patcher, request, pool) : 0;
    if (request->step == PATCH_ASK_NEEDS)
        give_system_calls(patch_info_of(patcher, request->binary), true, request);
    if (patcher->scans_system_calls && request->step == PATCH_ASK_NEEDS)
        request->answer |= PATCH_NEEDS_SCAN;
    if (patcher->scans_system_calls && request->step == PATCH_ASK_CALLS) {
        give_system_calls(patch_info_of(patcher, request->binary), false, request);
        request->answer = 1;
    }
}
