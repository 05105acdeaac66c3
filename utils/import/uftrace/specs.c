#include "utils/import/uftrace/specs.h"

#include <ctype.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>

#include "utils/symbol/name.h"

enum { MAX_VALUES = 256 };

/* "PATTERN@ITEM,ITEM". An item that names no value names a module. */
struct spec_rule {
    char *pattern;
    texts_t items;
    regex_t *regex;
    bool is_glob;
};

/* As near to uftrace's own short names as ours come. */
static char *simple_name(const char *symbol)
{
    static const char ours[] = "(anonymous namespace)";
    char *name = short_name(symbol);

    for (char *found; (found = strstr(name, ours));) {
        char *renamed =
            format_text("%.*s_GLOBAL__N_1%s", (int)(found - name), name, found + strlen(ours));

        free(name);
        name = renamed;
    }
    return name;
}

static void split_at_semicolons(const char *list, texts_t *parts)
{
    for (size_t length; *list; list += length + (list[length] == ';'))
        if ((length = strcspn(list, ";")))
            array_add(parts, copy_prefix(list, length));
}

/* regcomp() expands counted repeats, at a cost that a short text can make huge. */
static regex_t *compile(const char *pattern)
{
    regex_t *regex = allocate(1, sizeof *regex);

    if (strlen(pattern) < 1024 && !strchr(pattern, '{') &&
        regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB) == 0)
        return regex;
    free(regex);
    return NULL;
}

static struct spec_rule parse_rule(const struct spec_rules *rules, char *text)
{
    char *items = strchr(text, '@');
    struct spec_rule rule = {0};

    if (items) {
        *items = '\0';
        split_list(items + 1, &rule.items);
    }
    rule.pattern = rules->demangle(text);
    if (starts_with(rule.pattern, "operator "))
        return rule;
    if (rules->uses_globs)
        rule.is_glob = strpbrk(rule.pattern, "*?[");
    else if (strpbrk(rule.pattern, ".?*+-^$|()[]{}"))
        rule.regex = compile(rule.pattern);
    return rule;
}

static spec_rule_list_t parse_rules(const struct spec_rules *rules, const char *text)
{
    spec_rule_list_t list = {0};
    texts_t parts = {0};

    split_at_semicolons(text, &parts);
    array_for_each(part, &parts)
        array_add(&list, parse_rule(rules, *part));
    texts_free(&parts);
    return list;
}

void spec_rules_init(struct spec_rules *rules, const struct uftrace_info *info)
{
    static const char *const asked_keys[] = {"argspec:", "retspec:"};
    static const char *const built_in_keys[] = {"argauto:", "retauto:"};
    const char *style = strstr(uftrace_info_value(info, "cmdline:"), " --demangle");

    style = style && style[strlen(" --demangle")] ? style + strlen(" --demangle=") : "";
    *rules = (struct spec_rules){
        .demangle = starts_with(style, "no")     ? copy_text
                    : starts_with(style, "full") ? full_name
                                                 : simple_name,
        .is_automatic = same_text(uftrace_info_value(info, "auto-args:"), "1"),
        .uses_globs = same_text(uftrace_info_value(info, "pattern_type:"), "glob")};
    split_at_semicolons(uftrace_info_value(info, "enumauto:"), &rules->enums);
    for (int side = 0; side < VALUE_SIDES; side++) {
        rules->asked[side] = parse_rules(rules, uftrace_info_value(info, asked_keys[side]));
        rules->built_in[side] = parse_rules(rules, uftrace_info_value(info, built_in_keys[side]));
    }
}

static void free_rules(spec_rule_list_t *list)
{
    array_for_each(rule, list) {
        if (rule->regex)
            regfree(rule->regex);
        free(rule->regex);
        free(rule->pattern);
        texts_free(&rule->items);
    }
    array_free(list);
}

void spec_rules_deinit(struct spec_rules *rules)
{
    for (int side = 0; side < VALUE_SIDES; side++) {
        free_rules(&rules->asked[side]);
        free_rules(&rules->built_in[side]);
    }
    texts_free(&rules->enums);
}

/* The specs of one function and side, as they add up. */
struct spec_search {
    const struct spec_rules *rules;
    const struct uftrace_function *function;
    const char *name;
    enum value_side side;
    value_specs_t specs;
};

static const char *find_enumerators(const texts_t *enums, const char *name)
{
    AUTO_FREE char *start = format_text("enum %.*s {", (int)strcspn(name, "%"), name);

    array_for_each(definition, enums)
        if (starts_with(*definition, start))
            return *definition + strlen(start);
    return NULL;
}

static bool names_value(const char *item)
{
    return starts_with(item, "retval") || (starts_with(item, "arg") && isdigit((uint8_t)item[3])) ||
           (starts_with(item, "fparg") && isdigit((uint8_t)item[5]));
}

static struct uftrace_value_spec parse_item(const struct spec_search *search, const char *item)
{
    const char *format = item + strcspn(item, "/%"), *place = strchr(item, '%');
    struct uftrace_value_spec spec = {.format = item[0] == 'f' ? 'f' : 0, .size = 8};
    unsigned long number;

    snprintf(spec.name, sizeof spec.name, "%.*s", (int)(format - item), item);
    snprintf(spec.place, sizeof spec.place, "%s", place ? place : spec.name);
    if (item[0] == 'a')
        spec.position = strtoul(item + strlen("arg"), NULL, 10);
    if (*format++ != '/')
        return spec;
    if (isalpha((uint8_t)*format))
        spec.format = *format++;
    number = strtoul(format, NULL, 10);
    if (spec.format == 't') {
        spec.size = MIN(number, UINT16_MAX);
    } else if (number == 8 || number == 16 || number == 32 || number == 64 || number == 80) {
        spec.size = number / 8;
    } else if (spec.format == 'c') {
        spec.size = 1;
    } else if (spec.format == 'e' && *format == ':') {
        spec.enumerators = find_enumerators(&search->function->module->enums, format + 1);
        if (!spec.enumerators)
            spec.enumerators = find_enumerators(&search->rules->enums, format + 1);
    }
    return spec;
}

static void add_item(struct spec_search *search, const char *item, bool is_exact)
{
    struct uftrace_value_spec spec;

    if (!names_value(item) || (item[0] == 'r') != (search->side == RESULT))
        return;
    spec = parse_item(search, item);
    spec.is_exact = is_exact;
    array_for_each(known, &search->specs) {
        if (search->side == RESULT || strcasecmp(known->place, spec.place) == 0) {
            if (is_exact || !known->is_exact)
                *known = spec;
            return;
        }
    }
    if (search->specs.count < MAX_VALUES)
        array_add(&search->specs, spec);
}

static void add_items(struct spec_search *search, const texts_t *items, bool is_exact)
{
    array_for_each(item, items)
        add_item(search, *item, is_exact);
}

static void add_automatic_items(struct spec_search *search, bool is_exact)
{
    const struct described_function *description = search->function->description;

    if (description && description->specs[search->side]) {
        texts_t items = {0};

        split_list(description->specs[search->side], &items);
        add_items(search, &items, is_exact);
        texts_free(&items);
        return;
    }
    array_for_each(rule, &search->rules->built_in[search->side]) {
        if (same_text(rule->pattern, search->name)) {
            add_items(search, &rule->items, is_exact);
            return;
        }
    }
}

static bool rule_applies(const struct spec_search *search, const struct spec_rule *rule)
{
    array_for_each(item, &rule->items) {
        if (strcasecmp(*item, "plt") == 0
                ? !search->function->is_library_call
                : !names_value(*item) &&
                      !starts_with(basename(search->function->module->entry.path), *item))
            return false;
    }
    if (rule->regex)
        return regexec(rule->regex, search->name, 0, NULL, 0) == 0;
    return rule->is_glob ? fnmatch(rule->pattern, search->name, 0) == 0
                         : same_text(rule->pattern, search->name);
}

static bool lists_values(const struct spec_rule *rule)
{
    array_for_each(item, &rule->items)
        if (names_value(*item))
            return true;
    return false;
}

value_specs_t specs_of(const struct spec_rules *rules, const struct uftrace_function *function,
                       enum value_side side)
{
    AUTO_FREE char *name = rules->demangle(function->symbol);
    struct spec_search search = {rules, function, name, side, {0}};

    if (function->description && rules->demangle == simple_name)
        search.name = function->description->name;
    array_for_each(rule, &rules->asked[side]) {
        bool is_exact = !rule->regex && !rule->is_glob;

        if (!rule_applies(&search, rule))
            continue;
        if (lists_values(rule))
            add_items(&search, &rule->items, is_exact);
        else
            add_automatic_items(&search, is_exact);
    }
    if (!search.specs.count && rules->is_automatic)
        add_automatic_items(&search, true);
    return search.specs;
}
