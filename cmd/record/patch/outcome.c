#include "cmd/record/patch/outcome.h"

#include <inttypes.h>

#include "cmd/base/message.h"
#include "utils/base/units.h"
#include "utils/symbol/language.h"
#include "utils/symbol/name.h"

static const char *const failures[PATCH_OUTCOMES] = {
    [PATCH_NO_ROOM] = "there is no free memory within a jump's reach of it",
    [PATCH_NOT_ALLOWED] = "the system does not allow code to be changed",
    [PATCH_CODE_DIFFERS] = "its code in memory differs from its file",
    [PATCH_NO_LOADS] = "the loader cannot be watched",
};

enum { MOST_EXPLAINED = 5, MOST_SUGGESTED = 3 };

#define SOME_LIBRARIES "some libraries"
#define UNKNOWN_STUB "its PLT entry has a form that ftr does not understand"

static void add_fact(const struct patcher *patcher, const char *topic, const char *name,
                     const char *text, uint64_t number)
{
    trace_writer_add(patcher->writer, ENTRY_FACT, &(struct fact_entry){topic, name, text, number});
}

static const char *name_of(const struct patch_info *info)
{
    return basename(info->binary->module.path);
}

static bool was_applied(const struct patch_info *info)
{
    return info && info->outcomes & 1 << PATCH_APPLIED;
}

/* As the views name it, and with its library as a pattern would have that. */
static char *function_label(const struct module_entry *module, const struct symbol *symbol)
{
    AUTO_FREE char *name = short_name(symbol->name);

    if (!*name)
        return format_text("%s+0x%" PRIx64, basename(module->path), symbol->address - module->base);
    return module->is_program ? copy_text(name)
                              : format_text("%s@%s", name, basename(module->path));
}

static void note_functions(const struct patcher *patcher, const struct patch_info *info)
{
    AUTO_FREE char *text =
        format_text("%s of %s function%s patched", count_text(info->patchable).text,
                    count_text(info->functions.count).text, plural(info->functions.count));

    add_fact(patcher, "patching", name_of(info), text, info->patchable);
    array_for_each(function, &info->functions) {
        AUTO_FREE char *label =
            function->refusal ? function_label(&info->binary->module, &function->symbol) : NULL;

        if (label)
            add_fact(patcher, "not patched", label, function->refusal, function->symbol.size);
    }
}

/* A slot that is not for taking an address has a PLT entry. */
static bool has_unknown_stub(const struct import *import)
{
    return !import->is_address && !import->is_called;
}

static void note_unseen_calls(const struct patcher *patcher, const struct patch_info *info)
{
    AUTO_FREE char *text = format_text("calls through a pointer that %s takes", name_of(info));
    AUTO_FREE char *all = format_text("the library calls of %s", name_of(info));

    if (info->why_no_imports)
        add_fact(patcher, "not seen", all, info->why_no_imports, 0);
    array_for_each(import, &info->imports) {
        const char *reason = has_unknown_stub(import) ? UNKNOWN_STUB
                             : import->sees_caller    ? info->hazard ?: "it uses its return address"
                             : import->escapes        ? text
                                                      : NULL;
        AUTO_FREE char *name = reason ? short_name(import->symbol.name) : NULL;

        if (name)
            add_fact(patcher, "not seen", name, reason, 0);
    }
}

void note_outcome(struct patcher *patcher, const struct patch_set *set, enum patch_outcome outcome)
{
    struct patch_info *info = set ? set->info : NULL;
    uint32_t *outcomes = info ? &info->outcomes : &patcher->outcomes;

    if (*outcomes & 1 << outcome)
        return;
    *outcomes |= 1 << outcome;
    if (outcome != PATCH_APPLIED) {
        add_fact(patcher, "not patched", info ? name_of(info) : SOME_LIBRARIES, failures[outcome],
                 0);
    } else if (info && numbered_is_intact(info->binary)) {
        if (info->functions.count)
            note_functions(patcher, info);
        note_unseen_calls(patcher, info);
    }
}

void note_calls_from_jit(struct patcher *patcher, const struct numbered_binary *binary,
                         const struct symbol *callee)
{
    AUTO_FREE char *label = function_label(&binary->module, callee);

    add_fact(patcher, "not seen", label,
             "calls from a JIT's code, which may read their return address", 0);
    patcher->called_by_jit_count++;
}

static void tell_failures(const char *name, uint32_t outcomes, texts_t *warnings)
{
    for (int outcome = PATCH_APPLIED + 1; outcome < PATCH_OUTCOMES; outcome++)
        if (outcomes & 1 << outcome)
            texts_add(warnings, "cannot patch %s, so library calls and -P miss their calls: %s",
                      name, failures[outcome]);
}

static void warn_of_unknown_stubs(const struct patch_info *info)
{
    size_t count = 0;

    array_for_each(import, &info->imports)
        count += has_unknown_stub(import);
    if (count)
        warn("the calls from %s to %s library function%s are not recorded: its PLT has a form "
             "that ftr does not understand; 'ftr info --all' lists them",
             name_of(info), count_text(count).text, plural(count));
}

/* Among the first `count` binaries. */
static bool was_loaded(const struct patcher *patcher, const struct pattern *pattern, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pattern_fits_module(pattern, patcher->binaries->all.items[i]->module.path))
            return true;
    return false;
}

/* "libssl" of "/usr/lib/libssl.so.3". The caller frees it. */
static char *library_stem(const char *path)
{
    const char *name = basename(path), *suffix = strstr(name, ".so");

    return suffix ? copy_prefix(name, suffix - name) : copy_text(name);
}

/* "; did you mean @libpython3.11?", or an empty text. The caller frees it. */
static char *suggest_modules(const struct patcher *patcher, const char *typed)
{
    AUTO_FREE char *part = library_stem(typed), *items = NULL;
    struct suggestion nearest = {.typed = part};
    texts_t names = {0};
    bytes_t list = {0};
    size_t count = 0;

    array_for_each(binary, &patcher->binaries->all)
        if (!(*binary)->patched && !same_text(basename((*binary)->module.path), RUNTIME_NAME))
            array_add(&names, library_stem((*binary)->module.path));
    array_for_each(name, &names) {
        AUTO_FREE char *item = format_text("@%s", *name);

        suggestion_offer(&nearest, *name);
        if (strcasestr(*name, part) && count++ < MOST_SUGGESTED)
            bytes_put_item(&list, " or ", item);
    }
    if (!count && nearest.best) {
        bytes_put_text(&list, "@");
        bytes_put_text(&list, nearest.best);
    }
    texts_free(&names);
    items = bytes_as_text(&list);
    return *items ? format_text("; did you mean %s?", items) : copy_text("");
}

static void tell_if_unmatched(const struct patcher *patcher, const struct pattern *pattern,
                              const char *option, texts_t *warnings)
{
    bool is_for_program = !pattern->module && same_text(option, "-P");
    AUTO_FREE char *complaint = pattern_complaint(
        pattern, option,
        is_for_program ? "function of the program (for a library's, add @LIB)" : "function");

    if (pattern->module && !was_loaded(patcher, pattern, patcher->binaries->all.count)) {
        AUTO_FREE char *suggestion = suggest_modules(patcher, pattern->module);

        texts_add(warnings, "%s '%s' matches nothing: no %s was loaded%s", option, pattern->typed,
                  pattern->module, suggestion);
    } else if (!pattern->has_matched) {
        array_add(warnings, copy_text(complaint));
    }
}

bool summarise_preparation(const struct patcher *patcher)
{
    bool awaits_library = false;
    texts_t warnings = {0};

    if (!patcher->choice || patcher->choice->is_implied || !patcher->prepared_binaries)
        return false;
    array_for_each(pattern, &patcher->choice->wanted.compiled) {
        AUTO_FREE char *suggestion = NULL;

        if (!pattern->module || was_loaded(patcher, pattern, patcher->prepared_binaries)) {
            tell_if_unmatched(patcher, pattern, "-P", &warnings);
            continue;
        }
        suggestion = suggest_modules(patcher, pattern->module);
        texts_add(&warnings, "-P '%s' matches nothing so far: no %s is loaded%s", pattern->typed,
                  pattern->module, suggestion);
        awaits_library = true;
    }
    warn_all(&warnings);
    return awaits_library;
}

/* For a library, only if -P has taken functions that show the lack. */
static bool lacks_names(const struct patcher *patcher, const struct patch_info *info)
{
    const struct numbered_binary *binary = info->binary;

    if (!binary->symbols || !binary_is_stripped(binary->symbols))
        return false;
    array_for_each(function, &info->functions)
        if (!*function->symbol.name)
            return true;
    return info->is_named && !binary->has_hooks && patterns_reach(patcher->choice, binary, true);
}

static bool calls_mostly_through_pointers(const struct patch_info *info)
{
    size_t count = 0;

    array_for_each(import, &info->imports)
        count += import->escapes && !import->is_called;
    return count > info->imports.count / 2;
}

typedef ARRAY(const struct patch_info *) infos_t;

static void say_stripped(const infos_t *stripped)
{
    if (stripped->count == 1)
        say("%s is stripped, so only the functions that it exports have names; install its debug "
            "symbols for the rest",
            name_of(*stripped->items));
    else if (stripped->count)
        say("%s and %s more are stripped, so only the functions that they export have names; "
            "install their debug symbols for the rest",
            name_of(*stripped->items), count_text(stripped->count - 1).text);
}

void say_why_unpatched(const struct patcher *patcher)
{
    size_t count = 0;

    array_for_each(info, &patcher->infos) {
        for (size_t i = 0; *info && i < (*info)->functions.count && count++ < MOST_EXPLAINED; i++) {
            const struct candidate *function = &(*info)->functions.items[i];
            AUTO_FREE char *label = function_label(&(*info)->binary->module, &function->symbol);

            say("%s cannot be patched: %s", label, function->refusal);
        }
        if (*info && (*info)->is_named && !(*info)->functions.count && (*info)->binary->symbols &&
            binary_is_stripped((*info)->binary->symbols))
            say_stripped(&(infos_t){.items = (const struct patch_info **)info, .count = 1});
    }
}

/* Then the program on the command line may be only a wrapper, or the host of a library. */
static bool is_other_code_wanted(const struct patcher *patcher)
{
    array_for_each(binary, &patcher->binaries->all)
        if ((*binary)->has_traced_code)
            return true;
    return patcher->choice->wanted.compiled.count && !patcher->choice->is_implied;
}

static void say_what_is_unseen(const struct patcher *patcher, const struct patch_info *info,
                               bool has_calls, infos_t *stripped)
{
    if (info->hazard && (info->is_named || info->functions.count)) {
        /* With no calls, the summary's last line says so of the program. */
        if (has_calls || !info->is_named || !language_hazard(&info->binary->linkage))
            say("the functions of %s cannot be patched, as %s", name_of(info), info->hazard);
    } else if (info->why_no_imports && info->binary->module.is_program)
        say("the library calls of %s are not recorded: %s", name_of(info), info->why_no_imports);
    else if (info->binary->module.is_program && calls_mostly_through_pointers(info))
        say("%s calls most library functions through pointers, and such calls are not recorded; "
            "add -P FUNC@LIB",
            name_of(info));
    else if (lacks_names(patcher, info))
        array_add(stripped, info);
    else if (info->is_named && !info->binary->has_hooks && has_calls && !info->functions.count &&
             !patcher->choice->no_library_calls && !patcher->wrapping.describe &&
             !patcher->sdt_patterns->count && !is_other_code_wanted(patcher))
        say("%s is not instrumented, so the trace has its library calls but not its own functions; "
            "add -P . or build it with -pg",
            name_of(info));
}

size_t count_patched_functions(const struct patcher *patcher)
{
    size_t count = 0;

    array_for_each(info, &patcher->infos)
        count += was_applied(*info) ? (*info)->patchable : 0;
    return count;
}

void patching_tell(const struct patcher *patcher, texts_t *notes, texts_t *warnings)
{
    size_t patched = count_patched_functions(patcher), wanted = 0;

    tell_failures(SOME_LIBRARIES, patcher->outcomes, warnings);
    array_for_each(info, &patcher->infos) {
        if (*info)
            tell_failures(name_of(*info), (*info)->outcomes, warnings);
        wanted += was_applied(*info) ? (*info)->functions.count : 0;
    }
    array_for_each(pattern, &patcher->choice->wanted.compiled)
        if (!patcher->choice->is_implied &&
            !was_loaded(patcher, pattern, patcher->prepared_binaries))
            tell_if_unmatched(patcher, pattern, "-P", warnings);
    array_for_each(pattern, &patcher->choice->excluded.compiled)
        tell_if_unmatched(patcher, pattern, "-U", warnings);
    if (wanted)
        texts_add(notes, "patched %s of %s function%s%s", count_text(patched).text,
                  count_text(wanted).text, plural(wanted),
                  patched < wanted && patcher->has_file
                      ? "; 'ftr info --all' lists the others, and why"
                      : "");
}

void summarise_patching(const struct patcher *patcher, bool has_calls, bool quiet)
{
    texts_t notes = {0}, warnings = {0};
    bool has_helper = false;
    infos_t stripped = {0};

    if (patcher->called_by_jit_count && !quiet)
        say("calls from a JIT's code to %s function%s are not recorded, as the JIT may read their "
            "return addresses; 'ftr info --all' lists them",
            count_text(patcher->called_by_jit_count).text, plural(patcher->called_by_jit_count));
    /* With no info, no program has loaded the runtime, and the summary says why. */
    if (!patcher->choice || !patcher->infos.count)
        return;
    array_for_each(each, &patcher->infos) {
        const struct patch_info *info = *each;

        has_helper |= info && info->binary->module.is_program && !info->sets.count;
        if (!was_applied(info))
            continue;
        warn_of_unknown_stubs(info);
        if (!quiet)
            say_what_is_unseen(patcher, info, has_calls, &stripped);
    }
    say_stripped(&stripped);
    array_free(&stripped);
    patching_tell(patcher, &notes, &warnings);
    warn_all(&warnings);
    if (has_helper && !has_calls && !quiet && !patcher->wrapping.describe &&
        !patcher->choice->no_library_calls)
        say("shells, interpreters of scripts and other helpers have their library calls recorded "
            "only with --force");
    if (notes.count && !quiet)
        say("%s", *notes.items);
    texts_free(&notes);
}
