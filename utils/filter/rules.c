#include "utils/filter/rules.h"

#include <fnmatch.h>

#include "utils/catalog/catalog.h"
#include "utils/symbol/standard_library.h"

bool filters_compile(struct filters *filters, struct error *error)
{
    array_for_each(trigger, &filters->triggers) {
        struct error reason;

        if (!pattern_init(&trigger->pattern, trigger->pattern_text, filters->match, &reason))
            return fail(error, "%s: %s", trigger->option, reason.text);
    }
    return true;
}

static void resolve_label(struct pattern *pattern, const struct catalog *catalog)
{
    bool is_shown = false;
    const char *only = NULL;

    array_for_each(item, &catalog->functions) {
        const struct function *function = *item;

        if (same_text(function->name, pattern->name)) {
            is_shown = true;
        } else if (is_label_of(function, pattern->name)) {
            /* A constructor can have two symbols with one full name. */
            is_shown |= only && !same_text(only, function->symbol);
            only = function->symbol;
        }
    }
    pattern_set_meaning(pattern, is_shown || only, is_shown ? NULL : only);
}

static bool may_be_label(const struct trigger *trigger)
{
    return strpbrk(trigger->pattern.name, "<([{.+$\\");
}

static bool may_have_labels(const struct filters *filters)
{
    array_for_each(trigger, &filters->triggers)
        if (may_be_label(trigger))
            return true;
    return false;
}

void filters_resolve_labels_in(struct filters *filters, struct catalog *catalog)
{
    if (may_have_labels(filters))
        name_functions(catalog->functions.items, catalog->functions.count, NAME_SHORT);
    array_for_each(trigger, &filters->triggers)
        if (may_be_label(trigger))
            resolve_label(&trigger->pattern, catalog);
}

void filters_resolve_labels(struct filters *filters, const struct trace *trace)
{
    struct catalog catalog = {0};

    if (may_have_labels(filters))
        free(catalog_add(&catalog, trace));
    filters_resolve_labels_in(filters, &catalog);
    catalog_deinit(&catalog);
}

static void selectors_free(selectors_t *selectors)
{
    array_for_each(selector, selectors) {
        free(selector->text);
        free(selector->nearest);
    }
    array_free(selectors);
}

void filters_deinit(struct filters *filters)
{
    array_for_each(trigger, &filters->triggers) {
        free(trigger->typed);
        free(trigger->pattern_text);
        free(trigger->beyond_glob);
        pattern_deinit(&trigger->pattern);
        condition_deinit(&trigger->condition);
    }
    array_free(&filters->triggers);
    selectors_free(&filters->locations);
    selectors_free(&filters->tids);
    selectors_free(&filters->thread_names);
}

uint32_t filters_effects(const struct filters *filters)
{
    uint32_t effects = 0;

    array_for_each(trigger, &filters->triggers)
        effects |= trigger->rule.effects;
    return effects;
}

bool filters_change_calls(const struct filters *filters)
{
    return filters_effects(filters) & ~UNFILTERING_EFFECTS || filters->depth || filters->least_ns ||
           filters->least_size || filters->locations.count || filters->tids.count ||
           filters->thread_names.count || filters->no_library_calls || filters->hides_std ||
           filters->kernel_only;
}

bool filters_need_runtime(const struct filters *filters)
{
    const uint32_t only_recorder = EFFECT_COLOR | EFFECT_TRACE | EFFECT_BACKTRACE;
    const uint32_t under_depth = EFFECT_TIME | EFFECT_CALLER;

    return filters_effects(filters) & ~(only_recorder | (filters->depth ? 0 : under_depth)) ||
           filters->least_size || filters->locations.count || filters->hides_std;
}

static void note_miss(struct selector *selector, const char *name)
{
    struct suggestion suggestion = {.typed = selector->text};

    if (selector->has_matched || !*name)
        return;
    if (selector->nearest)
        suggestion_offer(&suggestion, selector->nearest);
    suggestion_offer(&suggestion, name);
    if (suggestion.best == name) {
        free(selector->nearest);
        selector->nearest = copy_text(name);
    }
}

/* The kernel keeps 15 bytes of a thread's name. A title goes on from those, or after a colon. */
static bool is_thread_name(const char *typed, const char *name)
{
    const size_t kept = 15;
    const char *colon = strstr(name, ": ");
    AUTO_FREE char *own =
        copy_prefix(name, MIN(colon ? (size_t)(colon - name) : strlen(name), kept));

    return same_text(typed, name) || fnmatch(typed, name, 0) == 0 || fnmatch(typed, own, 0) == 0 ||
           (strlen(name) == kept && starts_with(typed, name));
}

bool filters_keep_thread(struct filters *filters, const struct thread_entry *thread)
{
    bool kept = !filters->tids.count && !filters->thread_names.count;

    array_for_each(tid, &filters->tids)
        if (tid->number == thread->tid)
            kept = tid->has_matched = true;
    array_for_each(name, &filters->thread_names)
        if (is_thread_name(name->text, thread->name))
            kept = name->has_matched = true;
        else
            note_miss(name, thread->name);
    return kept;
}

/* Whole parts of the path: `src/net`, `net.c` and `*.h` all find a file, but `et.c` does not. */
static bool is_in_location(const char *file, const char *location)
{
    size_t length = strlen(location);

    for (const char *part = file;; part++) {
        if ((starts_with(part, location) && (!part[length] || part[length] == '/')) ||
            fnmatch(location, part, FNM_LEADING_DIR) == 0)
            return true;
        part = strchr(part, '/');
        if (!part)
            return false;
    }
}

static bool is_left_out(struct filters *filters, const struct function_entry *function,
                        const struct module_entry *module)
{
    bool located = !filters->locations.count;

    if (is_kernel_side(function->kind))
        return false;
    array_for_each(location, &filters->locations)
        if (*function->file && is_in_location(function->file, location->text))
            located = location->has_matched = true;
        else
            note_miss(location, basename(function->file));
    /* Without a line, the file is only the unit that the function was compiled in. */
    if (filters->hides_std && function->kind != FUNCTION_SPAN &&
        is_of_standard_library(function->symbol, module->path,
                               function->line || is_of_python(function->kind) ? function->file
                                                                              : ""))
        return true;
    /* Nothing says how large a span or a library's function is. */
    return !located || (function->size && function->size < filters->least_size) ||
           filters->kernel_only ||
           (filters->no_library_calls && function->kind == FUNCTION_LIBRARY);
}

static void add_effects(struct function_rule *rule, const struct function_rule *added)
{
    rule->effects |= added->effects;
    if (added->effects & EFFECT_DEPTH)
        rule->depth = added->depth;
    if (added->effects & EFFECT_EVERY)
        rule->every = added->every;
    if (added->effects & EFFECT_TIME)
        rule->least_ns = added->least_ns;
    if (added->effects & EFFECT_SNAPSHOT_OVER)
        rule->over_ns = added->over_ns;
    if (added->effects & EFFECT_COLOR)
        rule->color = added->color;
}

/* As a regular expression, parse_* matches any name with "parse" in it. */
static bool is_beyond_glob(const struct pattern *pattern, const struct function_names *names)
{
    const char *scope_end = strrchr(names->brief, ':');

    return pattern->regex && !strpbrk(pattern->name, ".^$|+?()[]{}\\") &&
           strchr(pattern->name, '*') && *names->brief && fnmatch(pattern->name, names->brief, 0) &&
           fnmatch(pattern->name, scope_end ? scope_end + 1 : names->stem, 0);
}

/* The names that the views make up are as good as aliases. */
static char *aliases_of(const struct function_entry *function)
{
    if (function->address >= LOST_FUNCTION_ADDRESS)
        return name_of_lost_function(function->address);
    return is_off_cpu(function->kind) ? label_off_cpu(function->symbol, function->kind)
                                      : copy_text(function->aliases ?: "");
}

static void apply_triggers(struct rule_table *table, struct function_rule *rule,
                           const struct function_entry *function, const struct module_entry *module,
                           bool is_muted)
{
    AUTO_FREE char *aliases = aliases_of(function);
    struct function_names names;

    function_names_init(&names, (struct function_identity){
                                    function->symbol, module->path, aliases, function->file,
                                    .address = function->address,
                                    .offset = function->address - module->base,
                                    .is_fortran = function->is_fortran, .line = function->line});
    array_for_each(trigger, &table->filters->triggers) {
        if (!pattern_matches(&trigger->pattern, &names))
            continue;
        if (!trigger->beyond_glob && is_beyond_glob(&trigger->pattern, &names))
            trigger->beyond_glob = copy_text(names.brief);
        trigger->has_matched_muted |=
            is_muted && trigger->rule.effects & ~(EFFECT_HIDE | EFFECT_COLOR);
        rule->needs_result |= trigger->condition.needs_result;
        if (trigger->condition.text)
            array_add(&rule->conditional, trigger);
        else
            add_effects(rule, &trigger->rule);
    }
    if (table->effects & (EFFECT_BACKTRACE | SNAPSHOT_EFFECTS))
        rule->name = copy_text(*names.brief ? names.brief : "?");
    function_names_deinit(&names);
}

void rule_table_init(struct rule_table *table, struct filters *filters)
{
    *table = (struct rule_table){.filters = filters, .effects = filters_effects(filters)};
}

void rule_table_deinit(struct rule_table *table)
{
    array_for_each(rule, &table->functions) {
        free(rule->name);
        array_free(&rule->conditional);
    }
    array_free(&table->functions);
}

struct function_rule *rule_table_add(struct rule_table *table,
                                     const struct function_entry *function,
                                     const struct module_entry *module, bool is_muted)
{
    struct function_entry entry = *function;
    struct function_rule *rule;

    entry.symbol = entry.symbol ? entry.symbol : "";
    entry.file = entry.file ? entry.file : "";
    array_add(&table->functions,
              {.effects = is_left_out(table->filters, &entry, module) ? EFFECT_HIDE : 0,
               .kind = entry.kind});
    rule = array_last(&table->functions);
    if (table->filters->triggers.count)
        apply_triggers(table, rule, &entry, module, is_muted);
    table->filters->has_met_muting |= is_muted;
    /* Without them a caller's sleep would count as time on the CPU. */
    if (is_kernel_side(entry.kind) && entry.kind != FUNCTION_KERNEL &&
        !table->filters->carries_nothing)
        rule->effects = (rule->effects & ~(EFFECT_HIDE | EFFECT_NOTRACE)) | EFFECT_CARRIED;
    return rule;
}

static char *selector_complaint(const struct selector *selector, const char *format)
{
    AUTO_FREE char *complaint = format_text(format, selector->text);

    return selector->nearest ? format_text("%s; did you mean '%s'?", complaint, selector->nearest)
                             : copy_text(complaint);
}

static bool has_matched(const selectors_t *selectors, const char *format, texts_t *complaints)
{
    bool any = false;

    array_for_each(selector, selectors) {
        any |= selector->has_matched;
        if (!selector->has_matched)
            array_add(complaints, selector_complaint(selector, format));
    }
    return any;
}

static void complain_of_inexactness(const struct filters *filters, texts_t *complaints)
{
    uint32_t effects = filters_effects(filters);

    array_for_each(trigger, &filters->triggers)
        if (trigger->has_matched_muted)
            array_add(
                complaints,
                format_text("%s '%s' matches a muted function, so it applies only to the calls "
                            "that were seen; give it to 'ftr record' instead",
                            trigger->option, trigger->pattern_text));
    array_for_each(trigger, &filters->triggers)
        if (trigger->beyond_glob)
            array_add(complaints,
                      format_text("%s '%s' is a regular expression, so it also matches %s; for a "
                                  "glob, add --match glob",
                                  trigger->option, trigger->pattern_text, trigger->beyond_glob));
    if (filters->has_met_muting && (filters->depth || effects & EFFECT_DEPTH))
        array_add(complaints, copy_text("a muted function is no level, so a limit on depth keeps "
                                        "more of the calls below it once it is muted"));
    if (filters->has_met_series && effects & (SWITCHING_EFFECTS | EFFECT_CALLER))
        array_add(
            complaints,
            copy_text("each file of a series is filtered alone, so -C, trace_on, trace_off and "
                      "finish miss what is in the others; give them to 'ftr record' instead"));
}

/* Returns whether it can have held for any call. */
static bool check_condition(const struct trigger *trigger, texts_t *complaints)
{
    const struct condition *condition = &trigger->condition;

    if (condition->has_given_up) {
        texts_add(complaints,
                  "%s '%s': a call made millions of others before it returned, and was kept "
                  "whatever its result",
                  trigger->option, trigger->typed);
        return true;
    }
    array_for_each(comparison, &condition->comparisons) {
        AUTO_FREE char *option = value_option(&comparison->name, trigger->pattern_text);

        if (!comparison->has_seen_value)
            texts_add(complaints, "%s '%s': no call has a %s for %s; record with -a or %s",
                      trigger->option, trigger->pattern_text,
                      comparison->kind == CONSTANT_TEXT ? "value" : "number", comparison->name.text,
                      option);
    }
    return condition_unseen_values(condition) < condition->comparisons.count;
}

bool filters_complain(const struct filters *filters, texts_t *complaints)
{
    uint32_t wanted = filters_effects(filters) & (EFFECT_FILTER | EFFECT_CALLER), found = 0;
    bool located =
        has_matched(&filters->locations,
                    "-L '%s' has no function that was called; it needs debug information (-g), "
                    "and 'ftr report --srcline' lists the files that had it",
                    complaints);
    bool has_thread = has_matched(
        &filters->tids, "the trace has no thread %s; 'ftr report --task' lists its threads",
        complaints);

    has_thread |= has_matched(
        &filters->thread_names,
        "no thread is named '%s'; 'ftr report --task' lists those of a whole trace", complaints);
    array_for_each(trigger, &filters->triggers) {
        if (!trigger->pattern.has_matched)
            array_add(complaints, pattern_complaint(&trigger->pattern, trigger->option,
                                                    "function that was called"));
        else if (!trigger->condition.text || check_condition(trigger, complaints))
            found |= trigger->rule.effects;
    }
    if (!complaints->count && filters->has_filtered_calls && !filters->has_kept_calls)
        array_add(complaints, copy_text("no call passes the filters; loosen them"));
    complain_of_inexactness(filters, complaints);
    return wanted & ~found || (filters->locations.count && !located) ||
           (filters->tids.count + filters->thread_names.count && !has_thread);
}
