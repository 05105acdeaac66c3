#include "cmd/record/patch/patcher.h"

#include "cmd/record/patch/outcome.h"
#include "cmd/record/patch/plan.h"
#include "cmd/record/patch/screening.h"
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

void patcher_choose(struct patcher *patcher, struct patch_choice *choice, const char *program)
{
    if (choice->wanted.compiled.count || !choice->filters->no_library_calls)
        patcher->choice = choice;
    if (program && !is_launcher(program))
        stat(program, &patcher->named_program);
}

void patcher_deinit(struct patcher *patcher)
{
    array_for_each(study, &patcher->studies)
        study_destroy(*study);
    array_free(&patcher->studies);
    array_free(&patcher->plans);
    map_clear(&patcher->called_by_jit, NULL);
}

static struct patch_plan *find_plan(const struct patcher *patcher, uint32_t binary)
{
    return binary < patcher->plans.count ? patcher->plans.items[binary] : NULL;
}

const struct patch_plan *patcher_plan(const struct patcher *patcher, uint32_t binary)
{
    return find_plan(patcher, binary);
}

const struct trampoline *plan_trampoline(const struct patch_plan *plan, uint32_t callee)
{
    size_t before = array_count_up_to(&plan->trampolines, callee, callee);

    return before && plan->trampolines.items[before - 1].callee == callee
               ? &plan->trampolines.items[before - 1]
               : NULL;
}

static uint32_t find_needs(struct patcher *patcher, uint32_t binary)
{
    const uint32_t everything = PATCH_NEEDS_PROGRAM | PATCH_NEEDS_LIBRARIES | PATCH_NEEDS_NEWS;
    struct study *program = study_of(patcher, binary);

    if (!program)
        return 0;
    array_for_each(pattern, &patcher->choice->wanted.compiled)
        if (pattern->module)
            return everything;
    if (!is_traced_program(patcher, program))
        return program->functions.count ? PATCH_NEEDS_PROGRAM : 0;
    return patcher->choice->nested_library_calls ? everything : PATCH_NEEDS_PROGRAM;
}

static uint32_t give_plan(struct patcher *patcher, struct patch_request *request)
{
    struct study *study = study_of(patcher, request->binary);
    const struct patch_plan *plan = NULL;
    scope_t scope = {0};

    for (uint32_t i = 0; i < request->plan.scope_size && i < MAX_PATCH_SCOPE; i++) {
        struct study *library = study_of(patcher, request->plan.scope[i]);

        if (library)
            array_add(&scope, library);
    }
    if (study && scope.count)
        plan = plan_for(patcher, study, &scope);
    array_free(&scope);
    if (!plan)
        return 0;
    request->plan.layout = plan->image.layout;
    request->plan.needs = plan->awaits_library ? PATCH_NEEDS_NEWS : 0;
    return plan->number;
}

static bool give_piece(const struct plan_image *image, struct patch_request *request)
{
    uint64_t start = request->piece.offset, end = MIN(start + PATCH_PIECE_SIZE, image->bytes.count);
    size_t next = array_count_up_to(&image->fixups, offset, start);

    if (start >= end)
        return false;
    memcpy(request->piece.bytes, image->bytes.items + start, end - start);
    for (next -= next > 0; next < image->fixups.count && image->fixups.items[next].offset < end;
         next++) {
        const struct fixup *fixup = &image->fixups.items[next];
        struct cursor stored = cursor_over(image->bytes.items + fixup->offset, fixup->size);
        uint64_t value = arch_fix_up(cursor_fixed(&stored, fixup->size), fixup->size,
                                     fixup->module_times * request->piece.module_start +
                                         fixup->plan_times * request->piece.plan_start);

        for (uint64_t at = fixup->offset; at < fixup->offset + fixup->size; at++, value >>= 8)
            if (at >= start && at < end)
                request->piece.bytes[at - start] = value;
    }
    return true;
}

static uint32_t find_doubled(struct patcher *patcher, struct patch_plan *plan,
                             struct patch_request *request)
{
    struct study *library = study_of(patcher, request->doubled.library);
    uint32_t count = 0;

    if (!library || !numbered_is_intact(plan->study->binary))
        return 0;
    array_for_each(trampoline, &plan->trampolines)
        if (trampoline->import &&
            !plan->bindings[trampoline->import - plan->study->imports.items] &&
            bind_late(patcher, plan->study, trampoline, library) &&
            count < COUNT_OF(request->doubled.hooks))
            request->doubled.hooks[count++] = trampoline - plan->trampolines.items;
    return count;
}

static uint32_t answer(struct patcher *patcher, struct patch_request *request)
{
    struct patch_plan *plan = find_plan(patcher, request->binary);

    switch (request->step) {
    case PATCH_ASK_NEEDS:
        return find_needs(patcher, request->binary);
    case PATCH_ASK_PLAN:
        return give_plan(patcher, request);
    case PATCH_ASK_PIECE:
        return plan && give_piece(&plan->image, request);
    case PATCH_ASK_DOUBLED:
        return plan ? find_doubled(patcher, plan, request) : 0;
    case PATCH_TELL_OUTCOME:
        if (request->outcome < PATCH_OUTCOMES)
            note_outcome(patcher, plan, request->outcome);
        return 0;
    default:
        return 0;
    }
}

void patcher_answer(struct patcher *patcher, struct patch_request *request)
{
    request->answer = patcher->choice ? answer(patcher, request) : 0;
    if (request->step == PATCH_ASK_NEEDS)
        screen_filter_calls(study_of(patcher, request->binary), request);
    if (patcher->screens_system_calls && request->step == PATCH_ASK_NEEDS)
        request->answer |= PATCH_NEEDS_SCREENING;
    if (patcher->screens_system_calls && request->step == PATCH_ASK_CALLS) {
        screen_system_calls(study_of(patcher, request->binary), request);
        request->answer = 1;
    }
}
