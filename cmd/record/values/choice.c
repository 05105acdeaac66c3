#include "cmd/record/values/choice.h"

#include "cmd/record/values/dead_stores.h"

#define SIZES(kind)                                                                                \
    {                                                                                              \
        SCALAR_TYPE(kind, 1), SCALAR_TYPE(kind, 2), SCALAR_TYPE(kind, 4), SCALAR_TYPE(kind, 8)     \
    }

static const struct type word_type = SCALAR_TYPE(TYPE_WORD, 8);
static const struct type string_type = STD_STRING_TYPE;

struct choice {
    const struct subject_function *subject;
    const struct signature *signature;
    struct placement *parameters;
    struct placement result;
    struct prologue *prologue;
    struct value_capture *entry;
    struct value_capture *exit;
};

/* A value, before it is in a capture. */
struct value_candidate {
    const struct parameter *parameter; /* null if the signature does not have it */
    const struct type *type;
    struct placement placement;
    unsigned position;
};

static struct value_spec *find_spec(const value_specs_t *specs, const struct value_spec *like)
{
    array_for_each(spec, specs)
        if (spec->kind == like->kind && spec->position == like->position)
            return spec;
    return NULL;
}

static void add_request(const struct value_request *request, struct wanted_values *wanted,
                        bool *has_specs)
{
    array_for_each(spec, &request->specs) {
        struct value_spec *earlier = find_spec(&wanted->specs, spec);

        if (!earlier)
            array_add(&wanted->specs, *spec);
        else if (request->source != ASKED_BY_FILTER)
            *earlier = *spec;
        *has_specs |= spec->kind != SPEC_RESULT && request->source != ASKED_BY_FILTER;
    }
    wanted->all_arguments |= !request->specs.count && request->source == ASKED_ARGUMENTS;
    wanted->result |= !request->specs.count && request->source == ASKED_RESULT;
}

bool find_wanted_values(struct value_requests *requests, const struct function_names *names,
                        struct wanted_values *wanted)
{
    bool has_specs = false;

    *wanted = (struct wanted_values){requests->everything, requests->everything, {0}};
    array_for_each(request, &requests->list)
        if (pattern_matches(&request->pattern, names))
            add_request(request, wanted, &has_specs);
    /* Specs say which arguments are wanted, and not only how. */
    wanted->all_arguments &= !has_specs;
    return wanted->all_arguments || wanted->result || wanted->specs.count;
}

static const struct type *float_type(unsigned bits)
{
    static const struct type types[] = {SCALAR_TYPE(TYPE_FLOAT, 4), SCALAR_TYPE(TYPE_FLOAT, 8),
                                        SCALAR_TYPE(TYPE_LONG_DOUBLE, 16)};

    return &types[bits == 32 ? 0 : bits == 80 ? 2 : 1];
}

/* What lies past the declared size of a value is no part of it, whatever the spec says. */
static const struct type *integer_type(const struct value_spec *spec, const struct type *declared)
{
    static const char formats[] = "iuxoc";
    static const struct type types[][4] = {SIZES(TYPE_SIGNED), SIZES(TYPE_UNSIGNED),
                                           SIZES(TYPE_HEX),    SIZES(TYPE_OCTAL),
                                           SIZES(TYPE_CHAR),   SIZES(TYPE_WORD)};
    uint64_t size = spec->bits ? spec->bits / 8 : spec->format == 'c' ? 1 : POINTER_SIZE;
    char format = spec->format == 'd' ? 'i' : spec->format;

    if (declared && declared->size)
        size = MIN(size, declared->size);
    return &types[strchr(formats, format) - formats][63 - __builtin_clzll(size)];
}

static const struct type *type_for(const struct value_spec *spec, const struct type *declared)
{
    static const struct type text = SCALAR_TYPE(TYPE_TEXT, POINTER_SIZE);
    static const struct type code = SCALAR_TYPE(TYPE_FUNCTION_POINTER, POINTER_SIZE);
    static const struct type string = {
        .kind = TYPE_REFERENCE, .size = 8, .alignment = 8, .target = &string_type};

    if (declared && !spec->format && (!spec->bits || is_floating(declared)))
        return declared;
    if (spec->format == 'f' || spec->kind == SPEC_FLOAT_ARGUMENT)
        return declared && is_floating(declared) ? declared : float_type(spec->bits);
    if (spec->format == 'S')
        return declared && declared->kind == TYPE_STRING ? declared : &string;
    if (spec->format == 's' || spec->format == 'p')
        return spec->format == 's' ? &text : &code;
    return integer_type(spec, declared);
}

/* A format applies to what is passed, which for some classes is their address. */
static void apply_format(const struct value_spec *spec, struct value_candidate *candidate)
{
    const struct type *declared = candidate->type;
    bool indirect = candidate->placement.indirect;

    candidate->type = type_for(spec, declared);
    if (!declared || candidate->type == declared)
        return;
    candidate->placement.indirect = false;
    for (size_t at = indirect ? POINTER_SIZE : declared->size; at < MOST_VALUE_BYTES; at++)
        candidate->placement.bytes[at] = (struct origin){0};
}

static struct value_layout lay_out(struct choice *choice, struct value_capture *capture,
                                   struct placement placement, size_t size)
{
    const struct subject_function *subject = choice->subject;

    for (int at = 0; capture == choice->entry && choice->prologue && at < MOST_VALUE_BYTES; at++)
        placement.bytes[at] = prologue_location_of(choice->prologue, placement.bytes[at]);
    return capture_place(capture, &placement, size,
                         subject->hook_return ? subject->hook_return - subject->symbol.address : 0);
}

static uint64_t unstored_behind(const struct choice *choice, const struct parameter *parameter)
{
    return unstored_bytes(choice->subject, choice->signature, parameter->type,
                          &choice->parameters[parameter - choice->signature->parameters.items]);
}

/* A function may return a pointer that it was given. */
static uint64_t unstored_behind_result(const struct choice *choice)
{
    const struct type *result = choice->signature ? choice->signature->result : NULL;
    uint64_t bytes = 0;

    if (!result || is_aggregate(result))
        return 0;
    array_for_each(parameter, &choice->signature->parameters)
        if (!is_aggregate(parameter->type) && parameter->type->target == result->target &&
            (parameter->type->kind == TYPE_TEXT) == (result->kind == TYPE_TEXT))
            bytes |= unstored_behind(choice, parameter);
    return bytes;
}

static void add_value(struct choice *choice, struct value_capture *capture,
                      const struct value_candidate *candidate)
{
    const struct parameter *parameter = candidate->parameter;
    struct captured_value value = {
        .name = copy_text(parameter ? parameter->name : ""),
        .position = candidate->position,
        .type = candidate->type,
        .indirect = candidate->placement.indirect,
        .is_opaque = parameter && parameter->is_unconstructed,
        .length = {BYTE_UNKNOWN, 0},
        .layout = lay_out(choice, capture, candidate->placement, candidate->type->size)};

    if (capture->follows_pointers)
        value.unstored = parameter                 ? unstored_behind(choice, parameter)
                         : capture == choice->exit ? unstored_behind_result(choice)
                                                   : 0;
    if (parameter && parameter->length_in) {
        struct value_layout length =
            lay_out(choice, capture, choice->parameters[parameter->length_in - 1], POINTER_SIZE);

        value.length = length.bytes[0];
    }
    array_add(&capture->values, value);
}

static enum spec_kind kind_of(const struct parameter *parameter)
{
    return is_floating(parameter->type) ? SPEC_FLOAT_ARGUMENT : SPEC_ARGUMENT;
}

static struct value_candidate declared_parameter(const struct choice *choice,
                                                 const struct parameter *parameter,
                                                 unsigned position)
{
    return (struct value_candidate){
        parameter, parameter->type,
        choice->parameters[parameter - choice->signature->parameters.items],
        kind_of(parameter) == SPEC_ARGUMENT && !choice->signature->is_incomplete ? position : 0};
}

/* Where the last of `count` more arguments of this type goes. */
static struct placement place_extra(const struct choice *choice, const struct type *type,
                                    unsigned count)
{
    struct signature longer = choice->signature ? *choice->signature : (struct signature){0};
    AUTO_FREE struct placement *placements =
        allocate(longer.parameters.count + count, sizeof *placements);
    struct placement result = {0};

    memset(&longer.parameters, 0, sizeof longer.parameters);
    if (choice->signature)
        array_for_each(parameter, &choice->signature->parameters)
            array_add(&longer.parameters, *parameter);
    while (count--)
        array_add(&longer.parameters, {.type = type});
    arch_place_call(&longer, placements, &result);
    result = placements[longer.parameters.count - 1];
    signature_deinit(&longer);
    return result;
}

static bool find_argument(const struct choice *choice, const struct value_spec *spec,
                          struct value_candidate *found)
{
    const struct signature *signature = choice->signature;
    const struct type *passed = spec->kind == SPEC_ARGUMENT ? &word_type : float_type(spec->bits);
    unsigned position = 0;

    *found = (struct value_candidate){.position = spec->kind == SPEC_ARGUMENT ? spec->position : 0};
    if (spec->place != PLACE_BY_CONVENTION) {
        place_bytes(&found->placement, 0, MOST_VALUE_BYTES,
                    spec->place == PLACE_REGISTER
                        ? (struct origin){ORIGIN_REGISTER, spec->where, 0}
                        : (struct origin){ORIGIN_STACK, 0,
                                          (int32_t)(sizeof(uint64_t) * (spec->where - 1))});
        return true;
    }
    if (signature && signature->is_incomplete)
        return true;
    for (size_t i = 0; signature && i < signature->parameters.count; i++) {
        if (kind_of(&signature->parameters.items[i]) == spec->kind &&
            ++position == spec->position) {
            *found = declared_parameter(choice, &signature->parameters.items[i], position);
            return true;
        }
    }
    if (!is_clone(choice->subject->symbol.name))
        found->placement = place_extra(choice, passed, spec->position - position);
    return !signature || signature->is_variadic;
}

static bool find_result(const struct choice *choice, const struct value_spec *spec,
                        struct value_candidate *found)
{
    *found = (struct value_candidate){.placement = choice->result};
    if (choice->signature)
        return (found->type = choice->signature->result) != NULL;
    if (!is_clone(choice->subject->symbol.name))
        arch_place_call(&(struct signature){.result = type_for(spec, NULL)}, NULL,
                        &found->placement);
    return true;
}

static bool add_spec(struct choice *choice, const struct value_spec *spec)
{
    bool is_result = spec->kind == SPEC_RESULT;
    struct value_candidate candidate;

    if (!(is_result ? find_result : find_argument)(choice, spec, &candidate))
        return false;
    apply_format(spec, &candidate);
    add_value(choice, is_result ? choice->exit : choice->entry, &candidate);
    return true;
}

static void add_all_arguments(struct choice *choice)
{
    unsigned position = 0;

    array_for_each(parameter, &choice->signature->parameters) {
        struct value_candidate candidate;

        position += kind_of(parameter) == SPEC_ARGUMENT;
        candidate = declared_parameter(choice, parameter, position);
        add_value(choice, choice->entry, &candidate);
    }
}

static bool has_position(const struct value_capture *capture, const struct value_spec *spec)
{
    array_for_each(value, &capture->values)
        if (spec->kind == SPEC_ARGUMENT && value->position == spec->position)
            return true;
    return false;
}

const struct value_spec *choose_values(const struct wanted_values *wanted,
                                       const struct subject_function *subject,
                                       const struct signature *signature,
                                       struct value_capture *entry, struct value_capture *exit)
{
    AUTO_FREE struct placement *parameters =
        allocate(signature ? signature->parameters.count + 1 : 1, sizeof *parameters);
    struct choice choice = {subject, signature, parameters, {0}, subject_prologue(subject),
                            entry,   exit};
    const struct value_spec *missing = NULL;

    if (signature)
        locate_values(subject, signature, parameters, &choice.result);
    if (signature && wanted->all_arguments)
        add_all_arguments(&choice);
    array_for_each(spec, &wanted->specs)
        if (!has_position(entry, spec) && !add_spec(&choice, spec))
            missing = spec;
    if (signature && wanted->all_arguments && signature->is_variadic)
        array_add(&entry->values, {.name = copy_text("")});
    if (signature && wanted->result && !exit->values.count)
        add_spec(&choice, &(struct value_spec){.kind = SPEC_RESULT});
    prologue_destroy(choice.prologue);
    capture_follow_pointers(entry);
    capture_follow_pointers(exit);
    return missing;
}
