#include "cmd/value_options.h"

#include "cmd/options.h"
#include "cmd/record/recording.h"

enum { OPTION_MAX_STRING = 0x700, OPTION_NO_DEREF };

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct record_options *options = state->input;
    struct value_requests *requests = &options->values;
    struct error error;

    switch (key) {
    case 'a':
        requests->everything = true;
        return 0;
    case 'A':
    case 'R':
        if (!value_requests_add(requests, key == 'A' ? ASKED_ARGUMENTS : ASKED_RESULT, value,
                                &error))
            usage_error(state, "-%c: %s", key, error.text);
        return 0;
    case OPTION_MAX_STRING:
        requests->string_length =
            MIN(option_positive_count(state, "--max-string", value), LONGEST_STRING + 1);
        if (requests->string_length > LONGEST_STRING)
            usage_error(state, "--max-string: %s is more than the limit of %d", value,
                        LONGEST_STRING);
        return 0;
    case OPTION_NO_DEREF:
        requests->no_pointers = true;
        return 0;
    /* By now the filters have added theirs. */
    case ARGP_KEY_SUCCESS:
        if (!value_requests_compile(requests, options->filters.match, &error))
            usage_error(state, "%s", error.text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option value_options[] = {
    {"auto-args", 'a', NULL, 0,
     "Record the arguments and return values of all functions built with -g, and of common ones "
     "of the C library",
     0},
    {"argument", 'A', "PATTERN[@SPECS]", 0,
     "Record these functions' arguments. A spec is argN or fpargN, then perhaps /FORMAT (one of "
     "d i u x o c s S f p, and a size in bits) and %REGISTER or %stack+N",
     0},
    {"retval", 'R', "PATTERN[@SPEC]", 0, "Record their return values; the spec is retval[/FORMAT]",
     0},
    {"max-string", OPTION_MAX_STRING, "BYTES", 0,
     "Cut recorded strings at this length (default 64)", 0},
    {"no-deref", OPTION_NO_DEREF, NULL, 0, "Record pointers, but nothing that they point to", 0},
    {0},
};

const struct argp values_argp = {.options = value_options, .parser = parse_option};
