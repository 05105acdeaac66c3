#include "cmd/record/values/wanted.h"

const struct parameter *named_parameter(const struct signature *signature,
                                        const struct value_spec *spec)
{
    size_t length = spec->name.path - spec->name.text;

    if (signature)
        array_for_each(parameter, &signature->parameters)
            if (strlen(parameter->name) == length && starts_with(spec->name.text, parameter->name))
                return parameter;
    return NULL;
}

char *why_no_parameter(const struct signature *signature, const struct value_spec *spec)
{
    int length = spec->name.path - spec->name.text;
    bytes_t names = {0};
    AUTO_FREE char *list = NULL;

    if (!signature)
        return copy_text("without debug information its parameters have no names; build with -g, "
                         "or use argN");
    array_for_each(parameter, &signature->parameters)
        if (*parameter->name)
            bytes_put_item(&names, ", ", parameter->name);
    list = bytes_as_text(&names);
    return format_text("it has no parameter %.*s%s%s", length, spec->name.text,
                       *list ? ", only " : "", list);
}

static struct value_spec *find_spec(const value_specs_t *specs, const struct value_spec *like)
{
    array_for_each(spec, specs)
        if (spec->kind == like->kind && spec->position == like->position &&
            (spec->kind == SPEC_PARAMETER ? same_text(spec->name.text, like->name.text)
                                          : same_text(spec->name.path, like->name.path)))
            return spec;
    return NULL;
}

/* `skipped` is the number, from 1, of a spec that has turned out to be the module. */
static void add_request(const struct value_request *request, size_t skipped,
                        struct wanted_values *wanted, struct wanted_values *picked)
{
    bool has_specs = request->specs.count > (skipped != 0);

    array_for_each(spec, &request->specs) {
        struct value_spec *earlier = find_spec(&wanted->specs, spec);

        if ((size_t)(spec - request->specs.items) + 1 == skipped)
            continue;
        if (!earlier)
            array_add(&wanted->specs, *spec);
        else if (request->source != ASKED_BY_FILTER)
            *earlier = *spec;
        if (request->source != ASKED_BY_FILTER)
            *(spec->kind == SPEC_RESULT ? &picked->result : &picked->all_arguments) = true;
    }
    wanted->all_arguments |= !has_specs && request->source == ASKED_ARGUMENTS;
    wanted->result |= !has_specs && request->source == ASKED_RESULT;
}

static bool matches_in_any_module(struct value_request *request, const struct function_names *names)
{
    return request->module_spec && pattern_matches(&request->in_any_module, names);
}

bool may_want_values(struct value_requests *requests, const struct function_names *names)
{
    array_for_each(request, &requests->list)
        if (pattern_matches(&request->pattern, names) || matches_in_any_module(request, names))
            return true;
    return requests->everything;
}

static bool names_parameter(struct value_request *request, const struct function_names *names,
                            const struct signature *signature)
{
    const struct value_spec *spec = &request->specs.items[request->module_spec - 1];
    AUTO_FREE char *cause = NULL;

    if (named_parameter(signature, spec))
        return request->pattern.has_matched = true;
    cause = why_no_parameter(signature, spec);
    if (!request->complaint)
        request->complaint =
            format_text("-A '%s' matches no traced call: %s is in the module %s, and %s",
                        request->text, names->brief, names->module, cause);
    return false;
}

bool find_wanted_values(struct value_requests *requests, const struct function_names *names,
                        const struct signature *signature, struct wanted_values *wanted)
{
    struct wanted_values picked = {0};

    *wanted = (struct wanted_values){requests->everything, requests->everything, {0}};
    array_for_each(request, &requests->list)
        if (pattern_matches(&request->pattern, names))
            add_request(request, request->module_spec, wanted, &picked);
        else if (matches_in_any_module(request, names) &&
                 names_parameter(request, names, signature))
            add_request(request, 0, wanted, &picked);
    /* Specs say which values are wanted, and not only how. */
    wanted->all_arguments &= !picked.all_arguments;
    wanted->result &= !picked.result;
    return wanted->all_arguments || wanted->result || wanted->specs.count;
}
