#include "cmd/record/values/values.h"

#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/record/values/choice.h"
#include "cmd/record/values/events.h"
#include "cmd/record/values/libc_table.h"
#include "cmd/record/values/usage.h"
#include "utils/symbol/name.h"

bool own_memory_can_be_read(void)
{
    char from = 0, to;
    pid_t child;
    int status;

    if (prctl(PR_GET_SECCOMP) == 0)
        return true;
    /* Only trying shows what the filter does, and it may kill. */
    child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(process_vm_readv(getpid(), &(struct iovec){&to, 1}, 1, &(struct iovec){&from, 1}, 1,
                               0) != 1);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static const char *name_function(void *context, struct code_place place)
{
    struct values *values = context;
    struct numbered_binary *binary = binaries_get(values->binaries, place.binary);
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

void values_init(struct values *values, struct value_requests *requests, struct probes *probes,
                 const struct binaries *binaries, struct trace_writer *writer)
{
    *values = (struct values){
        requests, probes, binaries, writer,
        .notes = {.probes = probes, .trace = writer, .writer = {name_function, .context = values}}};
}

void values_deinit(struct values *values)
{
    array_for_each(index, &values->calls) {
        usage_forget(index);
        array_free(&index->calls);
    }
    map_clear(&values->function_names, free);
    map_clear(&values->watched, NULL);
    array_free(&values->calls);
    notes_deinit(&values->notes);
    texts_free(&values->parameter_names);
    missing_values_deinit(&values->missing);
}

/* Sets the subject's code too, if the signature is that code's own. */
static bool find_signature(struct values *values, const struct probe_target *target,
                           struct subject_function *subject, struct signature *signature)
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

struct value_capture value_capture_for(const struct value_requests *requests)
{
    return (struct value_capture){.string_length = requests->string_length ?: DEFAULT_STRING_LENGTH,
                                  .follows_pointers = !requests->no_pointers};
}

static struct function_values *choose_for(struct values *values, const struct probe_target *target,
                                          struct subject_function subject,
                                          const struct signature *signature,
                                          const struct wanted_values *wanted, const char *name)
{
    struct function_values *function = allocate(1, sizeof *function);
    spec_problems_t problems = {0};

    array_extend(&values->calls, target->binary->number + 1);
    subject.calls = &values->calls.items[target->binary->number];
    if (target->kind == FUNCTION_PG)
        subject.hook_return = target->binary->module.base + target->probe.offset;
    function->entry.capture = function->exit.capture = value_capture_for(values->requests);
    choose_values(wanted, &subject, signature, &function->entry.capture, &function->exit.capture,
                  &problems);
    array_for_each(problem, &problems) {
        missing_values_add_spec(&values->missing, name, problem->spec, problem->cause);
        free(problem->cause);
    }
    array_free(&problems);
    /* -a promises library functions only as far as the table goes. */
    if (!signature && !wanted->specs.count &&
        (target->kind != FUNCTION_LIBRARY || !values->requests->everything))
        missing_values_add_undescribed(&values->missing, name, subject.binary,
                                       target->symbol.address);
    return function;
}

/* Null if nothing is recorded of it. */
static struct function_values *values_of(struct values *values, const struct probe_target *target,
                                         const struct function_names *names)
{
    struct subject_function subject = {.symbol = target->symbol};
    struct function_values *function = NULL;
    struct signature storage = {0};
    const struct signature *signature =
        find_signature(values, target, &subject, &storage) ? &storage : NULL;
    struct wanted_values wanted;
    bool is_wanted = find_wanted_values(values->requests, names, signature, &wanted);

    if (is_wanted && (target->kind == FUNCTION_PAIRED || is_of_python(target->kind)))
        missing_values_add(&values->missing,
                           target->kind == FUNCTION_PAIRED ? MISSING_HOOK : MISSING_IN_PYTHON,
                           names->brief);
    else if (is_wanted)
        function = choose_for(values, target, subject, signature, &wanted, names->brief);
    array_free(&wanted.specs);
    signature_deinit(&storage);
    return function;
}

static uint16_t put_steps(const struct value_capture *capture, bool is_shown, bytes_t *program)
{
    array_for_each(step, &capture->steps)
        bytes_put(program, step, sizeof *step);
    return is_shown ? capture->steps.count + 1 : 0;
}

static size_t write_program(const struct function_values *values, bytes_t *program)
{
    const struct value_capture *entry = &values->entry.capture, *exit = &values->exit.capture;
    size_t size = MAX(capture_payload_size(entry), capture_payload_size(exit));
    bool has_entry = entry->values.count || values->event_name;
    struct capture_header header = {0};

    if (!has_entry && !exit->values.count)
        return 0;
    bytes_put(program, &header, sizeof header);
    header.entry = put_steps(entry, has_entry, program);
    header.exit = put_steps(exit, exit->values.count, program);
    memcpy(program->items, &header, sizeof header);
    return sizeof(struct part_header) + size;
}

size_t values_plan_event(struct values *values, uint32_t probe, bytes_t *program)
{
    struct function_values *event = event_values_at(values, probe);

    if (!event)
        return 0;
    notes_add_probe(&values->notes, probe, 0, event);
    return write_program(event, program);
}

size_t values_plan(struct values *values, uint32_t probe, bytes_t *program)
{
    struct probe_target target = wants_values(values->requests)
                                     ? probes_target(values->probes, probe)
                                     : (struct probe_target){0};
    struct function_values *function = NULL;
    struct function_names names;

    if (!target.binary)
        return 0;
    function_names_init_in(&names, probe_target_binary(&target), &target.symbol,
                           target.binary->module.path);
    /* The runtime measures its hooks on functions of its own. */
    if (may_want_values(values->requests, &names) &&
        (target.kind == FUNCTION_LIBRARY || !same_text(names.module, RUNTIME_NAME)))
        function = values_of(values, &target, &names);
    function_names_deinit(&names);
    if (!function)
        return 0;
    notes_add_probe(&values->notes, probe, probes_resolve(values->probes, probe).function,
                    function);
    return write_program(function, program);
}

void values_summarise(const struct values *values, const struct pool *pool)
{
    uint32_t slow = shared_load(&pool->slow_reads);
    const struct numbered_binary *binary =
        binaries_get(values->binaries, slow >> RECORD_DETAIL_SHIFT);

    if (!wants_values(values->requests))
        return;
    if (!values->requests->was_reported)
        events_report_unwatched(values);
    missing_values_report_slow(values->requests, (uint8_t)slow,
                               binary ? binary->module.path : "a library", values->writer);
    missing_values_report(&values->missing, values->requests, shared_load(&pool->sandboxed),
                          values->writer);
}
