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
    spec_problems_t *problems;
};

/* A value, before it is in a capture. */
struct value_candidate {
    const struct parameter *parameter; /* null if the signature does not have it */
    const struct type *type;
    struct placement placement;
    unsigned position;
};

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

const struct type *type_for_spec(const struct value_spec *spec, const struct type *declared)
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

    candidate->type = type_for_spec(spec, declared);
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
                                                 const struct parameter *parameter)
{
    unsigned position = kind_of(parameter) == SPEC_ARGUMENT ? 0 : FLOAT_POSITIONS;

    for (const struct parameter *each = choice->signature->parameters.items; each <= parameter;
         each++)
        position += kind_of(each) == kind_of(parameter);
    return (struct value_candidate){
        parameter, parameter->type,
        choice->parameters[parameter - choice->signature->parameters.items],
        choice->signature->is_incomplete ? 0 : position};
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

    *found = (struct value_candidate){.position = spec->name.position};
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
            *found = declared_parameter(choice, &signature->parameters.items[i]);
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
        arch_place_call(&(struct signature){.result = type_for_spec(spec, NULL)}, NULL,
                        &found->placement);
    return true;
}

static bool find_parameter(const struct choice *choice, const struct value_spec *spec,
                           struct value_candidate *found)
{
    const struct parameter *parameter =
        choice->signature ? named_parameter(choice->signature, spec) : NULL;

    if (parameter)
        *found = declared_parameter(choice, parameter);
    return parameter;
}

/* Moves on to the bytes from `offset`. Only the stack has any past those that are placed. */
static struct placement placement_from(struct placement whole, uint64_t offset)
{
    struct origin last = whole.bytes[MOST_VALUE_BYTES - 1];
    struct placement part = {0};

    for (uint64_t at = 0; at < MOST_VALUE_BYTES; at++)
        if (offset + at < MOST_VALUE_BYTES)
            part.bytes[at] = whole.bytes[offset + at];
        else if (last.kind == ORIGIN_STACK)
            part.bytes[at] = (struct origin){
                ORIGIN_STACK, 0, last.offset + (int64_t)(offset + at - (MOST_VALUE_BYTES - 1))};
    return part;
}

/* Of the object that the root points to, however large. Only its first bytes can be checked. */
static uint64_t unstored_in_first(const struct choice *choice, const struct value_candidate *root)
{
    struct type pointer = *root->type, target = pointer.target ? *pointer.target : pointer;

    if (!root->parameter)
        return unstored_behind_result(choice);
    if (is_aggregate(root->type) && !root->placement.indirect)
        return 0;
    target.size = MIN(target.size, MOST_VALUE_BYTES);
    pointer.target = pointer.target ? &target : NULL;
    return unstored_bytes(choice->subject, choice->signature, &pointer, &root->placement);
}

/* Characters that are too many for one step, or whose number the type does not give. */
static bool is_inline_text(const struct value_spec *spec, const struct member_path *path)
{
    const struct type *type = path->type;

    if (path->places.count == 1 || type->kind != TYPE_ARRAY || type->target->size != 1)
        return false;
    return type->target->kind == TYPE_CHAR && type->count > 1 && type->count <= MOST_VALUE_BYTES
               ? false
               : spec->format == 's' || (!spec->format && type->target->kind == TYPE_CHAR);
}

static void add_member(struct choice *choice, struct value_capture *capture,
                       const struct value_spec *spec, const struct value_candidate *root,
                       const char *name, const struct member_path *path)
{
    bool keeps_type = path->type->kind == TYPE_ARRAY && spec->format == 's';
    struct captured_value value = {.name = copy_text(name),
                                   .position = root->position,
                                   .type =
                                       keeps_type ? path->type : type_for_spec(spec, path->type),
                                   .length = {BYTE_UNKNOWN, 0},
                                   .is_inline_text = is_inline_text(spec, path),
                                   .bit_offset = array_last(&path->places)->bit_offset % 8,
                                   .bit_size = path->bit_size};
    size_t size = path->bit_size ? howmany(value.bit_offset + path->bit_size, 8)
                                 : MIN(MIN(value.type->size, path->type->size), MOST_VALUE_BYTES);

    if (value.is_inline_text)
        size = MIN(path->type->count > 1 ? path->type->count : SIZE_MAX, capture->string_length);
    value.layout = lay_out(choice, capture,
                           placement_from(root->placement, path->places.items->bit_offset / 8),
                           path->places.count > 1 ? POINTER_SIZE : size);
    if (path->places.count > 1 && capture->follows_pointers)
        value.unstored = unstored_in_first(choice, root);
    capture_follow_path(capture, &value, path, size);
    array_add(&capture->values, value);
}

static bool has_value(const struct value_capture *capture, const char *name, unsigned position)
{
    array_for_each(value, &capture->values)
        if (same_text(value->name, name) && value->position == position)
            return true;
    return false;
}

/* A member is named after its parameter, however the spec names that. */
static void add_path(struct choice *choice, struct value_capture *capture,
                     const struct value_spec *spec, const struct value_candidate *root)
{
    const char *steps = spec->name.path;
    AUTO_FREE char *name = root->parameter && *root->parameter->name
                               ? format_text("%s%s", root->parameter->name, steps)
                               : copy_text(spec->name.text);
    struct member_path path = {0};
    struct error error;

    if (has_value(capture, name, root->position))
        return;
    if (!root->type)
        error_set(&error, "the type of %.*s is not known; build with -g",
                  (int)(steps - spec->name.text), spec->name.text);
    if (root->type && member_path_find(&path, name, strlen(name) - strlen(steps), root->type,
                                       root->placement.indirect, &error))
        add_member(choice, capture, spec, root, name, &path);
    else
        array_add(choice->problems, {spec, copy_text(error.text)});
    array_free(&path.places);
}

static bool has_whole_value(const struct value_capture *capture,
                            const struct value_candidate *candidate)
{
    if (candidate->parameter)
        return has_value(capture, candidate->parameter->name, candidate->position) &&
               (candidate->position || *candidate->parameter->name);
    return candidate->position && has_value(capture, "", candidate->position);
}

static bool add_spec(struct choice *choice, const struct value_spec *spec)
{
    struct value_capture *capture = spec->kind == SPEC_RESULT ? choice->exit : choice->entry;
    struct value_candidate candidate;

    if (!(spec->kind == SPEC_RESULT      ? find_result
          : spec->kind == SPEC_PARAMETER ? find_parameter
                                         : find_argument)(choice, spec, &candidate))
        return false;
    if (spec->name.path && *spec->name.path) {
        add_path(choice, capture, spec, &candidate);
    } else if (!has_whole_value(capture, &candidate)) {
        apply_format(spec, &candidate);
        add_value(choice, capture, &candidate);
    }
    return true;
}

static bool has_whole_result(const value_specs_t *specs)
{
    array_for_each(spec, specs)
        if (spec->kind == SPEC_RESULT && !*spec->name.path)
            return true;
    return false;
}

void choose_values(const struct wanted_values *wanted, const struct subject_function *subject,
                   const struct signature *signature, struct value_capture *entry,
                   struct value_capture *exit, spec_problems_t *problems)
{
    AUTO_FREE struct placement *parameters =
        allocate(signature ? signature->parameters.count + 1 : 1, sizeof *parameters);
    struct choice choice = {subject, signature, parameters, {0}, subject_prologue(subject),
                            entry,   exit,      problems};

    if (signature)
        locate_values(subject, signature, parameters, &choice.result);
    for (size_t i = 0; signature && wanted->all_arguments && i < signature->parameters.count; i++) {
        struct value_candidate candidate =
            declared_parameter(&choice, &signature->parameters.items[i]);

        add_value(&choice, entry, &candidate);
    }
    if (signature && wanted->result && !has_whole_result(&wanted->specs))
        add_spec(&choice, &(struct value_spec){.kind = SPEC_RESULT});
    array_for_each(spec, &wanted->specs)
        if (!add_spec(&choice, spec))
            array_add(
                problems,
                {spec, spec->kind == SPEC_PARAMETER ? why_no_parameter(signature, spec) : NULL});
    if (signature && wanted->all_arguments && signature->is_variadic)
        array_add(&entry->values, {.name = copy_text("")});
    prologue_destroy(choice.prologue);
    capture_follow_pointers(entry);
    capture_follow_pointers(exit);
}
