#include "cmd/record/values/events.h"

#include "arch/contract/tool/sdt.h"
#include "cmd/base/message.h"
#include "cmd/record/values/choice.h"
#include "utils/symbol/dwarf_type.h"
#include "utils/symbol/name.h"
#include "utils/symbol/source.h"

_Static_assert((int)MOST_WATCHED_BYTES == MOST_VALUE_BYTES, "all that is compared can be shown");

static struct function_values *event_create(const struct values *values, char *name)
{
    struct function_values *event = allocate(1, sizeof *event);

    event->event_name = name;
    event->entry.capture = value_capture_for(values->requests);
    return event;
}

static void add_value(struct value_capture *capture, char *name, unsigned position,
                      const struct type *type, struct value_layout layout)
{
    array_add(&capture->values,
              {name, position, type, .length = {BYTE_UNKNOWN, 0}, .layout = layout});
}

/* Where only the size is known. */
static const struct type *number_type(char format, uint64_t size)
{
    return type_for_spec(
        &(struct value_spec){.format = format, .bits = 8 * MIN(size, POINTER_SIZE)}, NULL);
}

/* What is at that distance from where the runtime has been called. */
static struct value_layout read_nearby(struct value_capture *capture, int64_t distance, size_t size)
{
    return capture_read(
        capture, (struct capture_step){CAPTURE_ADDRESS, POINTER_SIZE, .offset = distance}, 0, size);
}

/* A program's copy of a library's variable has the version in its symbol. */
static char *without_version(const struct symbol *variable)
{
    return copy_prefix(variable->name, strcspn(variable->name, "@"));
}

static bool is_watched(struct value_requests *requests, struct numbered_binary *binary,
                       const struct symbol *variable)
{
    AUTO_FREE char *symbol = without_version(variable);
    struct function_names names;
    bool found = false;

    function_names_init_in(&names, NULL, &(struct symbol){.name = symbol}, binary->module.path);
    array_for_each(pattern, &requests->watched)
        if (pattern->module || binary->module.is_program)
            found |= pattern_matches(pattern, &names);
    function_names_deinit(&names);
    return found;
}

static bool may_have_watched(const struct value_requests *requests,
                             const struct numbered_binary *binary)
{
    array_for_each(pattern, &requests->watched)
        if (pattern->module ? pattern_fits_module(pattern, binary->module.path)
                            : binary->module.is_program)
            return true;
    return false;
}

static uint64_t key_of(uint32_t binary, uint32_t offset)
{
    return (uint64_t)binary << 32 | offset;
}

void events_answer_watch(struct values *values, struct watch_request *request)
{
    struct numbered_binary *binary = binaries_get(values->binaries, request->binary);
    const symbols_t *variables =
        binary && may_have_watched(values->requests, binary) && numbered_symbols(binary)
            ? binary_variables(binary->symbols)
            : &(symbols_t){0};

    request->count = 0;
    array_for_each(variable, variables) {
        uint32_t offset = variable->address - binary->module.base;

        if (!variable->size || !is_watched(values->requests, binary, variable) ||
            (request->count && request->variables[request->count - 1].offset == offset))
            continue;
        if (!map_get(&values->watched, key_of(binary->number, offset)) &&
            values->watched_count++ >= MOST_WATCHED)
            continue;
        map_put(&values->watched, key_of(binary->number, offset), (void *)variable);
        request->variables[request->count].offset = offset;
        request->variables[request->count++].size = MIN(variable->size, MOST_WATCHED_BYTES);
    }
}

static struct function_values *watch_values(struct values *values, struct numbered_binary *binary,
                                            const struct symbol *variable)
{
    AUTO_FREE char *symbol = without_version(variable), *name = short_name(symbol);
    struct function_values *event = event_create(values, format_text("watch:%s", name));
    struct source_index *index = binary_debug_info(binary->symbols);
    const struct type *type = NULL;
    Dwarf_Die entry;

    if (index && source_index_variable(index, variable->address, &entry))
        type = type_store_read(source_index_types(index), &entry);
    if (!type || !type->size)
        type = number_type(variable->size < POINTER_SIZE ? 'i' : 0, variable->size);
    add_value(&event->entry.capture, copy_text("value"), 0, type,
              read_nearby(&event->entry.capture, 0, MIN(type->size, MOST_VALUE_BYTES)));
    return event;
}

static struct value_layout lay_out_operand(struct value_capture *capture,
                                           struct numbered_binary *binary, const char *text,
                                           size_t size)
{
    struct sdt_operand operand = arch_parse_sdt_operand(text);
    struct placement placement = {0};

    if (operand.place == SDT_MEMORY)
        return capture_read(
            capture, (struct capture_step){CAPTURE_REGISTER, POINTER_SIZE, .offset = operand.base},
            operand.number, size);
    /* The runtime gives the module's start in place of the hook's return address. */
    array_for_each(variable, operand.place == SDT_VARIABLE && numbered_symbols(binary)
                                 ? binary_variables(binary->symbols)
                                 : &(symbols_t){0})
        if (same_text(variable->name, operand.variable))
            return read_nearby(capture, variable->address + operand.number - binary->module.base,
                               size);
    if (operand.place == SDT_REGISTER)
        place_bytes(&placement, 0, size,
                    (struct origin){ORIGIN_REGISTER, operand.base, operand.number});
    for (size_t at = 0; operand.place == SDT_CONSTANT && at < size; at++)
        placement.bytes[at] =
            (struct origin){ORIGIN_CONSTANT, 0, (uint8_t)(operand.number >> 8 * at)};
    return capture_place(capture, &placement, size, 0);
}

/* An argument is written as [-]SIZE[f]@OPERAND. `spec` may be null. */
static void add_argument(struct value_capture *capture, struct numbered_binary *binary,
                         const char *text, unsigned position, const struct value_spec *spec)
{
    const char *at = strchr(text, '@');
    char *after_size = NULL;
    long signed_size = at ? strtol(text, &after_size, 10) : POINTER_SIZE;
    size_t size = MAX(1, MIN(labs(signed_size), POINTER_SIZE));
    const struct type *type = number_type(at && *after_size == 'f' ? 'f'
                                          : signed_size < 0        ? 'i'
                                          : size < POINTER_SIZE    ? 'u'
                                                                   : 0,
                                          size);

    add_value(capture, format_text("arg%u", position), position,
              spec ? type_for_spec(spec, type) : type,
              lay_out_operand(capture, binary, at ? at + 1 : text, size));
}

static struct function_values *sdt_values(struct values *values, struct numbered_binary *binary,
                                          const struct sdt_probe *probe)
{
    struct function_values *event = event_create(values, copy_text(probe->name));
    AUTO_FREE char *arguments = copy_text(probe->arguments);
    struct wanted_values wanted;
    struct function_names names;
    unsigned position = 0;

    function_names_init_in(&names, NULL, &(struct symbol){.name = probe->name},
                           binary->module.path);
    find_wanted_values(values->requests, &names, NULL, &wanted);
    for (char *rest, *each = strtok_r(arguments, " ", &rest); each;
         each = strtok_r(NULL, " ", &rest)) {
        const struct value_spec *chosen = NULL;

        position++;
        array_for_each(spec, &wanted.specs)
            if (spec->kind == SPEC_ARGUMENT && spec->position == position)
                chosen = spec;
        add_argument(&event->entry.capture, binary, each, position, chosen);
    }
    array_free(&wanted.specs);
    function_names_deinit(&names);
    return event;
}

struct function_values *event_values_at(struct values *values, uint32_t id)
{
    struct probe probe = *(const volatile struct probe *)&values->probes->pool->probes[id];
    struct numbered_binary *binary =
        probe.hook ? NULL : binaries_get(values->binaries, probe.binary);
    const struct symbol *variable = map_get(&values->watched, key_of(probe.binary, probe.offset));
    const struct sdt_hook *hook =
        binary ? array_at_or_below(&binary->sdt_hooks, callee, probe.offset) : NULL;
    struct function_values *event = NULL;

    if (binary && variable)
        event = watch_values(values, binary, variable);
    else if (hook && hook->callee == probe.offset)
        event = sdt_values(values, binaries_get(values->binaries, binary->patched->number),
                           hook->probe);
    if (event)
        capture_follow_pointers(&event->entry.capture);
    return event;
}

void events_report_unwatched(const struct values *values)
{
    array_for_each(pattern, &values->requests->watched) {
        AUTO_FREE char *nearest = format_text("the nearest: %s", pattern->nearest->name ?: "");

        if (!pattern->has_matched)
            warn("-W '%s' matches no global variable of %s; %s", pattern->typed,
                 pattern->module ? "a library that the program starts with" : "the program",
                 pattern->nearest->name ? nearest
                                        : "it needs a symbol, and is read at traced calls only");
    }
    if (values->watched_count > MOST_WATCHED)
        warn("-W matches too many variables, so only %d were watched", MOST_WATCHED);
}
