/* The options that record arguments and return values. */
#include "cmd/options/recording.h"

enum { KEY_MAX_STRING = FIRST_LONG_KEY, KEY_NO_DEREF };

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct value_requests *requests = &((struct record_options *)input)->values;
    struct error error;

    switch (key) {
    case 'a':
        requests->everything = true;
        break;
    case 'A':
    case 'R':
        if (!value_requests_add(requests, key == 'A' ? ASKED_ARGUMENTS : ASKED_RESULT, value,
                                &error))
            usage_error(parser, "-%c: %s", key, error.text);
        break;
    case 'W':
        if (same_text(value, "cpu"))
            usage_error(parser, "-W watches only variables; write one of this name as var:cpu");
        array_add(&requests->typed_watched,
                  value + (starts_with(value, "var:") ? strlen("var:") : 0));
        break;
    case KEY_MAX_STRING:
        requests->string_length =
            MIN(option_positive_count(parser, "--max-string", value), LONGEST_STRING + 1);
        if (requests->string_length > LONGEST_STRING)
            usage_error(parser, "--max-string: %s is more than the limit of %d", value,
                        LONGEST_STRING);
        break;
    case KEY_NO_DEREF:
        requests->no_pointers = true;
        break;
    }
}

static void finish(const struct parser *parser, void *input)
{
    struct record_options *options = input;
    struct error error;

    /* A filter's condition needs the values that it tests. */
    array_for_each(trigger, &options->filters.triggers)
        array_for_each(comparison, &trigger->condition.comparisons)
            if (!value_requests_add_value(&options->values, trigger->pattern_text,
                                          &comparison->name, &error))
                usage_error(parser, "%s: %s", trigger->option, error.text);
    if (!value_requests_compile(&options->values, options->filters.match, &error))
        usage_error(parser, "%s", error.text);
    array_for_each(text, &options->values.typed_watched)
        if (!pattern_init(array_push(&options->values.watched), *text, options->filters.match,
                          &error))
            usage_error(parser, "-W: %s", error.text);
    if (wants_values(&options->values))
        require_decoder(parser, "recording values");
}

static const struct option_row rows[] = {
    {"auto-args", 'a', .help = "Record all arguments and return values",
     .details = "That is, those of the functions built with -g, and of common ones of the C "
                "library."},
    {"argument", 'A', "FUNC[@SPECS]", IS_RARE, .help = "Record these functions' arguments",
     .details = "A spec is a parameter's name, argN or fpargN, or a member of one, as in "
                "'call@c->cmd->name'. Then may come /FORMAT (one of d i u x o c s S f p, and a "
                "size in bits) and %REGISTER or %stack+N, as in 'parse@arg1/s,arg3/x32'."},
    {"retval", 'R', "FUNC[@SPEC]", IS_RARE, .help = "Record these functions' return values",
     .details = "The spec is retval or a member such as retval->size, then perhaps /FORMAT."},
    {"watch", 'W', "VAR[@LIB]", IS_RARE, .help = "Mark each change of this global variable",
     .details = "It is read at the start and the end of every traced call."},
    {"max-string", KEY_MAX_STRING, "BYTES", IS_RARE,
     .help = "Cut recorded strings at this length (default 64)"},
    {"no-deref", KEY_NO_DEREF, .flags = IS_RARE,
     .help = "Record pointers, but nothing that they point to"},
    {0},
};

const struct option_group value_options = {
    .title = "Arguments and return values", .rows = rows, .take = take_option, .finish = finish};
