#include "cmd/record/control/messages.h"

#include <inttypes.h>

#include "utils/base/units.h"

/* A message is written and read by the same list of its fields, in one of these two directions. */
struct wire {
    bytes_t *out; /* null when reading */
    struct cursor in;
};

static uint64_t pass_number(struct wire *wire, uint64_t number)
{
    if (!wire->out)
        return cursor_varint(&wire->in);
    bytes_put_varint(wire->out, number);
    return number;
}

#define PASS(wire, field) ((field) = pass_number(wire, field))

static void pass_text(struct wire *wire, char **text)
{
    if (wire->out)
        bytes_put_sized(wire->out, *text ?: "", strlen(*text ?: ""));
    else
        *text = cursor_text(cursor_sized(&wire->in));
}

/* Each item takes a byte at least, which bounds the count. */
static size_t pass_count(struct wire *wire, size_t count)
{
    count = pass_number(wire, count);
    return wire->out || count <= wire->in.left ? count : cursor_fail(&wire->in);
}

#define pass_each(item, wire, array)                                                               \
    array_extend(array, pass_count(wire, (array)->count));                                         \
    array_for_each(item, array)

static void pass_selectors(struct wire *wire, selectors_t *selectors)
{
    pass_each(selector, wire, selectors) {
        pass_text(wire, &selector->text);
        PASS(wire, selector->number);
    }
}

static void pass_trigger(struct wire *wire, struct trigger *trigger)
{
    static const char *const options[] = {"-T", "-F", "-N", "-H", "-C", "--snapshot-over"};
    char *condition = trigger->condition.text;
    struct function_rule *rule = &trigger->rule;
    size_t option = COUNT_OF(options) - 1;
    struct error error;

    while (wire->out && option && !same_text(options[option], trigger->option))
        option--;
    trigger->option = options[pass_number(wire, option) % COUNT_OF(options)];
    pass_text(wire, &trigger->typed);
    pass_text(wire, &trigger->pattern_text);
    PASS(wire, rule->effects);
    PASS(wire, rule->depth);
    PASS(wire, rule->every);
    PASS(wire, rule->least_ns);
    PASS(wire, rule->over_ns);
    PASS(wire, rule->color);
    pass_text(wire, &condition);
    if (!wire->out && *condition && !condition_parse(&trigger->condition, condition, &error))
        cursor_fail(&wire->in);
    if (!wire->out)
        free(condition);
}

static void pass_filters(struct wire *wire, struct filters *filters)
{
    PASS(wire, filters->match);
    pass_each(trigger, wire, &filters->triggers)
        pass_trigger(wire, trigger);
    PASS(wire, filters->depth);
    PASS(wire, filters->least_ns);
    PASS(wire, filters->least_size);
    pass_selectors(wire, &filters->locations);
    pass_selectors(wire, &filters->tids);
    pass_selectors(wire, &filters->thread_names);
    PASS(wire, filters->no_library_calls);
    PASS(wire, filters->hides_std);
}

static void put_patterns(struct wire *wire, const struct patch_patterns *patterns)
{
    pass_count(wire, patterns->compiled.count);
    array_for_each(pattern, &patterns->compiled)
        pass_text(wire, &pattern->typed);
}

static bool read_patterns(struct wire *wire, struct patch_patterns *patterns,
                          enum match_style style, struct error *error)
{
    for (size_t count = pass_count(wire, 0); count; count--) {
        AUTO_FREE char *text = NULL;

        pass_text(wire, &text);
        if (!pattern_init(array_push(&patterns->compiled), text, style, error))
            return false;
    }
    return true;
}

void request_put(bytes_t *out, const struct control_request *request)
{
    struct filters filters = request->filters;
    struct wire wire = {.out = out};

    pass_text(&wire, &(char *){FTR_VERSION});
    pass_number(&wire, request->verb);
    pass_filters(&wire, &filters);
    put_patterns(&wire, &request->patching.wanted);
    put_patterns(&wire, &request->patching.excluded);
}

bool request_read(struct cursor in, struct control_request *request, struct error *error)
{
    struct wire wire = {.in = in};
    AUTO_FREE char *version = NULL;

    *request = (struct control_request){0};
    pass_text(&wire, &version);
    if (!same_text(version, FTR_VERSION))
        return fail(error, "the recorder is ftr " FTR_VERSION ", so control it with that release");
    PASS(&wire, request->verb);
    pass_filters(&wire, &request->filters);
    if (!read_patterns(&wire, &request->patching.wanted, request->filters.match, error) ||
        !read_patterns(&wire, &request->patching.excluded, request->filters.match, error))
        return false;
    if (wire.in.failed || wire.in.left || request->verb >= VERBS)
        return fail(error, "the recorder does not understand the request");
    return filters_compile(&request->filters, error);
}

void request_deinit(struct control_request *request)
{
    filters_deinit(&request->filters);
    patch_choice_deinit(&request->patching);
}

/* A client of any release must be able to read the problems. */
static void pass_reply(struct wire *wire, struct control_reply *reply)
{
    struct recording_status *status = &reply->status;

    PASS(wire, reply->outcome);
    pass_each(problem, wire, &reply->problems)
        pass_text(wire, problem);
    if (reply->outcome >= CONTROL_REFUSED)
        return;
    pass_each(note, wire, &reply->notes)
        pass_text(wire, note);
    PASS(wire, status->recorder);
    PASS(wire, status->target);
    PASS(wire, status->is_attached);
    PASS(wire, status->tracing);
    PASS(wire, status->elapsed_ns);
    PASS(wire, status->off_ns);
    PASS(wire, status->calls);
    PASS(wire, status->counted_calls);
    PASS(wire, status->lost);
    PASS(wire, status->size);
    PASS(wire, status->ring_size);
    PASS(wire, status->snapshots);
    PASS(wire, status->changes);
    pass_text(wire, &status->command);
    pass_text(wire, &status->trace);
    pass_text(wire, &status->filters);
    pass_text(wire, &status->patterns);
    pass_each(pid, wire, &status->processes)
        PASS(wire, *pid);
}

void reply_put(bytes_t *out, const struct control_reply *reply)
{
    struct control_reply copy = *reply;

    pass_reply(&(struct wire){.out = out}, &copy);
}

bool reply_read(struct cursor in, struct control_reply *reply)
{
    struct wire wire = {.in = in};

    pass_reply(&wire, reply);
    return !wire.in.failed && reply->outcome <= CONTROL_REFUSED &&
           reply->status.tracing <= TRACING_FINISHED;
}

void reply_deinit(struct control_reply *reply)
{
    texts_free(&reply->notes);
    texts_free(&reply->problems);
    free(reply->status.command);
    free(reply->status.trace);
    free(reply->status.filters);
    free(reply->status.patterns);
    array_free(&reply->status.processes);
    *reply = (struct control_reply){0};
}

static void add_option(texts_t *words, const char *option, const char *value)
{
    array_add(words, copy_text(option));
    if (value)
        array_add(words, copy_text(value));
}

static void add_number(texts_t *words, const char *option, uint64_t number, const char *unit)
{
    AUTO_FREE char *value = format_text("%" PRIu64 "%s", number, unit);

    if (number)
        add_option(words, option, value);
}

static void add_selectors(texts_t *words, const char *option, const selectors_t *selectors)
{
    array_for_each(selector, selectors)
        add_option(words, option, selector->text);
}

static char *finish_words(texts_t *words)
{
    char *text;

    array_add(words, NULL);
    text = shell_words(words->items);
    texts_free(words);
    return text;
}

char *filters_text(const struct filters *filters)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    uint64_t least = filters->least_ns;
    texts_t words = {0};
    size_t unit = 0;

    for (; least % 1000 == 0 && unit + 1 < COUNT_OF(units); unit++)
        least /= 1000;
    if (filters->match == MATCH_GLOB && filters->triggers.count)
        add_option(&words, "--match", "glob");
    array_for_each(trigger, &filters->triggers)
        add_option(&words, trigger->option, trigger->typed);
    add_number(&words, "-D", filters->depth, "");
    add_number(&words, "-t", least, units[unit]);
    add_number(&words, "-Z", filters->least_size, "");
    add_selectors(&words, "-L", &filters->locations);
    add_selectors(&words, "--tid", &filters->tids);
    add_selectors(&words, "--thread", &filters->thread_names);
    if (filters->hides_std)
        add_option(&words, "--hide-std", NULL);
    if (filters->no_library_calls)
        add_option(&words, "--no-libcall", NULL);
    return finish_words(&words);
}

char *patterns_text(const struct patch_choice *choice)
{
    texts_t words = {0};

    array_for_each(pattern, &choice->wanted.compiled)
        add_option(&words, "-P", pattern->typed);
    array_for_each(pattern, &choice->excluded.compiled)
        add_option(&words, "-U", pattern->typed);
    return finish_words(&words);
}
