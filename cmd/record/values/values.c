#include "cmd/record/values/values.h"

#include "cmd/record/values/choice.h"
#include "cmd/record/values/fields.h"
#include "cmd/record/values/libc_table.h"
#include "cmd/record/values/sandbox.h"
#include "cmd/record/values/shortfall.h"
#include "utils/symbol/name.h"

struct function_values {
    struct capture entry;
    struct capture exit;
};
typedef ARRAY(struct function_values *) value_table_t;

struct values {
    struct value_requests *requests;
    struct probes *probes;
    value_table_t by_probe;
    value_table_t by_function;
    ARRAY(struct call_index) calls; /* by binary */
    struct map function_names;      /* by binary and address */
    texts_t parameter_names;
    struct field_writer writer;
    /* Of the exit that is being taken. */
    const struct capture *exit_source;
    bytes_t exit_payload;
    struct shortfall shortfall;
};

static const char *name_function(void *context, struct code_place place)
{
    struct values *values = context;
    struct numbered_binary *binary = binaries_get(&values->probes->binaries, place.binary);
    uint64_t key = (uint64_t)place.binary << 32 | place.offset;
    char *name = map_get(&values->function_names, key);
    struct symbol symbol;

    if (name || !binary || !numbered_symbols(binary))
        return name;
    symbol = binary_function_at(binary->symbols, binary->module.base + place.offset);
    if (symbol.address != binary->module.base + place.offset || !*symbol.name)
        return NULL;
    name = short_name(symbol.name);
    map_put(&values->function_names, key, name);
    return name;
}

struct values *values_create(struct value_requests *requests, struct probes *probes)
{
    struct values *values;

    if (!wants_values(requests))
        return NULL;
    values = allocate(1, sizeof *values);
    values->requests = requests;
    values->probes = probes;
    values->writer.name_function = name_function;
    values->writer.context = values;
    if (!requests->no_pointers && !own_memory_can_be_read())
        shared_store(&probes->pool->sandboxed, 1);
    return values;
}

void values_destroy(struct values *values)
{
    if (!values)
        return;
    array_for_each(function, &values->by_probe) {
        if (*function) {
            capture_deinit(&(*function)->entry);
            capture_deinit(&(*function)->exit);
        }
        free(*function);
    }
    array_for_each(index, &values->calls)
        array_free(&index->calls);
    for (char *name; (name = map_pop(&values->function_names));)
        free(name);
    array_free(&values->by_probe);
    array_free(&values->by_function);
    array_free(&values->calls);
    field_writer_deinit(&values->writer);
    array_free(&values->exit_payload);
    texts_free(&values->parameter_names);
    shortfall_deinit(&values->shortfall);
    free(values);
}

/* Sets the subject's code too, if the signature is that code's own. */
static bool find_signature(struct values *values, const struct probe_target *target,
                           struct subject *subject, struct signature *signature)
{
    bool is_standard = is_system_library(target->binary->module.path);
    struct binary *binary;
    struct source_index *index;

    if (is_standard && libc_signature(target->symbol.name, signature, &values->parameter_names))
        return true;
    /* Reading the C library's DWARF would take longer than most programs run. */
    if (is_standard && target->kind == FUNCTION_LIBRARY)
        return false;
    subject->binary = binary = numbered_symbols(target->binary);
    index = binary && target->symbol.address ? binary_debug_info(binary) : NULL;
    return index && signature_read(index, target->symbol.address, signature);
}

static struct function_values *choose_for(struct values *values, const struct probe_target *target,
                                          const struct wishes *wishes, const char *name)
{
    struct function_values *function = allocate(1, sizeof *function);
    struct subject subject = {.symbol = target->symbol};
    struct signature signature = {0};
    bool is_known = find_signature(values, target, &subject, &signature);
    const struct value_spec *missing;

    array_extend(&values->calls, target->binary->number + 1);
    subject.calls = &values->calls.items[target->binary->number];
    if (target->kind == FUNCTION_PG)
        subject.hook_return = target->binary->module.base + target->probe.offset;
    function->entry = function->exit =
        (struct capture){.string_length = values->requests->string_length ?: DEFAULT_STRING_LENGTH,
                         .follows_pointers = !values->requests->no_pointers};
    missing = choose_values(wishes, &subject, is_known ? &signature : NULL, &function->entry,
                            &function->exit);
    if (missing)
        shortfall_add_missing(&values->shortfall, name, missing);
    /* -a promises library functions only as far as the table goes. */
    if (!is_known && !wishes->specs.count &&
        (target->kind != FUNCTION_LIBRARY || !values->requests->everything))
        shortfall_add(&values->shortfall, SHORT_OF_SIGNATURE, name);
    signature_deinit(&signature);
    return function;
}

static uint16_t put_steps(const struct capture *capture, bytes_t *program)
{
    array_for_each(step, &capture->steps)
        bytes_put(program, step, sizeof *step);
    return capture->values.count ? capture->steps.count + 1 : 0;
}

static size_t write_program(const struct function_values *function, bytes_t *program)
{
    size_t size =
        MAX(capture_payload_size(&function->entry), capture_payload_size(&function->exit));
    struct capture_header header = {0};

    if (!function->entry.values.count && !function->exit.values.count)
        return 0;
    bytes_put(program, &header, sizeof header);
    header.entry = put_steps(&function->entry, program);
    header.exit = put_steps(&function->exit, program);
    memcpy(program->items, &header, sizeof header);
    return sizeof(struct part_header) + roundup(size, PART_ALIGNMENT);
}

static void set_entry(value_table_t *table, size_t index, struct function_values *function)
{
    array_extend(table, index + 1);
    table->items[index] = function;
}

static struct function_values *get_entry(const value_table_t *table, size_t index)
{
    return index < table->count ? table->items[index] : NULL;
}

size_t values_plan(struct values *values, uint32_t probe, bytes_t *program)
{
    struct probe_target target =
        values ? probes_target(values->probes, probe) : (struct probe_target){0};
    struct function_values *function = NULL;
    struct function_names names;
    struct wishes wishes;
    bool is_wanted;

    if (!target.binary)
        return 0;
    function_names_init(&names, target.symbol.name, target.binary->module.path);
    is_wanted = gather_wishes(values->requests, &names, &wishes);
    /* The runtime measures its hooks on functions of its own. */
    is_wanted &= target.kind == FUNCTION_LIBRARY || !same_text(names.module, RUNTIME_NAME);
    if (is_wanted && target.kind == FUNCTION_PAIRED)
        shortfall_add(&values->shortfall, SHORT_OF_HOOK, names.brief);
    else if (is_wanted)
        function = choose_for(values, &target, &wishes, names.brief);
    array_free(&wishes.specs);
    function_names_deinit(&names);
    if (!function)
        return 0;
    set_entry(&values->by_probe, probe, function);
    set_entry(&values->by_function, probes_resolve(values->probes, probe).function, function);
    return write_program(function, program);
}

static void attach(struct values *values, struct call_encoder *encoder, enum note_type type,
                   const struct capture *capture, struct cursor payload, size_t items)
{
    const bytes_t *note = write_fields(&values->writer, capture, payload, items);

    if (note->count)
        encoder_attach(encoder, type, note->items, note->count);
}

/* After tail calls the same registers hold the result of each, though one function's steps ran. */
static void attach_result(void *context, struct call_encoder *encoder, uint32_t id)
{
    struct values *values = context;
    const struct function_values *function = get_entry(&values->by_function, id);

    if (function)
        attach(values, encoder, NOTE_RESULT, &function->exit,
               cursor_over(values->exit_payload.items, values->exit_payload.count),
               capture_common_steps(&function->exit, values->exit_source));
}

bool values_take(struct values *values, struct tracker *tracker, uint32_t tag,
                 struct cursor payload)
{
    const struct function_values *function =
        values ? get_entry(&values->by_probe, tag >> RECORD_DETAIL_SHIFT) : NULL;
    uint8_t kind = tag;

    if (function && (kind == RECORD_ENTER || kind == RECORD_ENTER_TAIL)) {
        attach(values, &tracker->encoder, NOTE_ARGUMENTS, &function->entry, payload,
               function->entry.steps.count);
        return true;
    }
    if (!function || kind != RECORD_EXIT)
        return false;
    values->exit_source = &function->exit;
    values->exit_payload.count = 0;
    bytes_put(&values->exit_payload, payload.next, payload.left);
    tracker->watcher = (struct exit_watcher){attach_result, values};
    return true;
}

void values_summarise(const struct values *values)
{
    if (values)
        shortfall_report(&values->shortfall, values->requests,
                         shared_load(&values->probes->pool->sandboxed), values->probes->writer);
}
