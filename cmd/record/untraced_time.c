#include "cmd/record/untraced_time.h"

#include "cmd/base/message.h"
#include "cmd/record/patch/python.h"
#include "utils/symbol/standard_library.h"

enum { MOST_NAMED = 3, STANDARD_DEVIATIONS = 3 };

/* A binary whose functions are not traced. */
struct place {
    const char *path;
    bool is_program;
    bool can_be_patched;
    bool is_in_helper; /* at least in part, so that @* would miss it */
    uint64_t samples;
};
typedef ARRAY(struct place) places_t;

/* A file has another path in a chroot, and another name through a hard link. */
static bool may_be_at(const struct numbered_binary *binary, const char *path,
                      const struct stat *status)
{
    return same_text(basename(binary->module.path), basename(path)) ||
           (binary->mapped && is_same_inode(&binary->mapped->status, status));
}

/* Even in part: then the user has chosen. A file that is gone may have been anything. */
static bool may_be_traced(const struct recorder *recorder, const char *path)
{
    const struct patcher *patcher = &recorder->patcher;
    bool has_python = !map_is_empty(&recorder->probes.python.by_place);
    struct program_traits traits = program_inspect(path);
    struct stat status;

    if (!traits.is_elf || traits.has_hooks || stat(path, &status))
        return true;
    array_for_each(binary, &patcher->binaries->all)
        if (may_be_at(*binary, path, &status) &&
            ((*binary)->has_hooks || (has_python && is_python_itself(*binary))))
            return true;
    array_for_each(info, &patcher->infos)
        if (*info && (*info)->functions.count && may_be_at((*info)->binary, path, &status))
            return true;
    return false;
}

static bool is_file(const char *path, const struct stat *wanted)
{
    struct stat status;

    return stat(path, &status) == 0 && is_same_inode(&status, wanted);
}

/* As in a sandbox. The summary has given the reason. */
static bool has_refused_runtime(const struct untraced_list *list, const char *program)
{
    for (size_t i = 0; i < list->count; i++)
        if (same_text(basename(list->notes[i].path), basename(program)))
            return true;
    return false;
}

static void add_share(places_t *places, const struct recorder *recorder, const struct stat *command,
                      const struct cpu_share *share)
{
    const struct patcher *patcher = &recorder->patcher;
    bool is_helper = !is_file(share->program, &patcher->named_program) &&
                     !may_be_traced(recorder, share->program);
    /* Patching a helper also records its calls of the C library. */
    bool goes_to_program = !share->has_runtime || (is_helper && is_support_library(share->file));
    const char *path = goes_to_program ? share->program : share->file;
    struct place *place = NULL;

    /* Other lines of the summary tell of the program on the command line. */
    if (path == share->program ? is_file(path, command) || !is_helper
                               : may_be_traced(recorder, path))
        return;
    if (same_text(basename(path), RUNTIME_NAME))
        return;
    array_for_each(known, places)
        if (same_text(known->path, path))
            place = known;
    if (!place) {
        place = array_push(places);
        *place = (struct place){path, .is_program = path == share->program};
    }
    place->can_be_patched |= share->has_runtime &&
                             !has_refused_runtime(&recorder->losses.untraced, share->program) &&
                             !is_support_library(path) && !program_inspect(path).hazard;
    place->is_in_helper |= is_helper;
    place->samples += share->samples;
}

/* Half of the time would give whole/2 samples, with a standard deviation of sqrt(whole)/2. */
static bool is_surely_most(uint64_t samples, uint64_t whole)
{
    double excess = (2.0 * samples - whole) / STANDARD_DEVIATIONS;

    return excess > 0 && excess * excess > whole;
}

/* Null unless the pattern selects the file, and reads the same on a terminal. */
static char *pattern_for(const char *path, const char *any_name, enum match_style style)
{
    const char *name = basename(path), *suffix = strstr(name, ".cpython-") ?: strstr(name, ".so");
    AUTO_FREE char *text = format_text(
        "%s@%.*s", any_name, suffix && suffix > name ? (int)(suffix - name) : INT_MAX, name);
    AUTO_FREE char *printed = printable_text(text);
    struct pattern pattern;
    struct error ignored;
    bool fits;

    if (!pattern_init(&pattern, printed, style, &ignored))
        return NULL;
    fits = pattern_fits_module(&pattern, path) && !pattern_is_for_all_modules(&pattern);
    pattern_deinit(&pattern);
    return fits ? copy_text(text) : NULL;
}

static bool has_patched(const struct patcher *patcher)
{
    array_for_each(info, &patcher->infos)
        if (*info && (*info)->patchable)
            return true;
    return false;
}

static void add_option(bytes_t *options, const char *pattern)
{
    AUTO_FREE char *words = shell_words((char *[]){"-P", (char *)pattern, NULL});

    bytes_put_item(options, " ", words);
}

/* Of more places than can be named, those that are libraries of traced programs take one option. */
static char *options_for(const struct place *places, size_t count, const struct recorder *recorder)
{
    enum match_style style = recorder->options->filters.match;
    const char *any_name = style == MATCH_GLOB ? "*" : ".";
    AUTO_FREE char *all = format_text("%s@*", any_name);
    bytes_t options = {0};
    bool needs_all = false;

    for (const struct place *place = places; place < places + count; place++) {
        AUTO_FREE char *pattern = pattern_for(place->path, any_name, style);

        if (!place->can_be_patched)
            continue;
        if (!place->is_in_helper && (count > MOST_NAMED || !pattern))
            needs_all = true;
        else if (pattern)
            add_option(&options, pattern);
    }
    if (needs_all)
        add_option(&options, all);
    /* Any -P takes the place of the one that --profile implies. */
    else if (options.count && recorder->options->patching.is_implied &&
             has_patched(&recorder->patcher))
        add_option(&options, any_name);
    return bytes_as_text(&options);
}

static char *names_of(const struct place *places, size_t count)
{
    bytes_t names = {0};
    AUTO_FREE char *others = format_text("%zu more", count - MIN(count, MOST_NAMED));

    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        AUTO_FREE char *name = format_text("%s%s", places[i].is_program ? "the program " : "",
                                           basename(places[i].path));

        bytes_put_item(&names, i + 1 < count ? ", " : " and ", name);
    }
    if (count > MOST_NAMED)
        bytes_put_item(&names, " and ", others);
    return bytes_as_text(&names);
}

static int most_samples_first(const void *a, const void *b)
{
    return COMPARE(((const struct place *)b)->samples, ((const struct place *)a)->samples);
}

static void say_places(const struct place *places, size_t count, const struct recorder *recorder)
{
    AUTO_FREE char *names = names_of(places, count);
    AUTO_FREE char *options = options_for(places, count, recorder);
    uint64_t samples = 0, in_support = 0;

    /* The program's library calls show its time in the C library already. */
    for (size_t i = 0; i < count; i++) {
        samples += places[i].samples;
        in_support += is_support_library(places[i].path) ? places[i].samples : 0;
    }
    if (in_support <= samples / 2)
        say("most of the CPU time was in %s, whose functions are not traced%s%s", names,
            *options ? "; add " : "", options);
}

void say_untraced_time(const struct recorder *recorder, const struct target_program *target)
{
    const struct cpu_shares *shares = &recorder->kernel.source.decoder.shares;
    struct stat command = {0};
    uint64_t samples = 0;
    places_t places = {0};
    size_t count = 0;

    /* Among lost records there may be mappings. */
    if (!shares->whole || recorder->kernel.lost)
        return;
    if (target->path)
        stat(target->path, &command);
    array_for_each(share, &shares->all)
        add_share(&places, recorder, &command, share);
    array_sort(&places, most_samples_first);
    while (count < places.count && !is_surely_most(samples, shares->whole))
        samples += places.items[count++].samples;
    if (is_surely_most(samples, shares->whole))
        say_places(places.items, count, recorder);
    array_free(&places);
}
