#include "cmd/patch_options.h"

#include "cmd/options.h"

enum { OPTION_FORCE = 0x7000 };

static void compile(const struct argp_state *state, const char *option,
                    struct patch_patterns *patterns, enum match_style style)
{
    struct error error;

    array_for_each(text, &patterns->typed)
        if (!pattern_init(array_push(&patterns->compiled), *text, style, &error))
            usage_error(state, "%s: %s", option, error.text);
    array_free(&patterns->typed);
}

static void patterns_free(struct patch_patterns *patterns)
{
    array_for_each(pattern, &patterns->compiled)
        pattern_deinit(pattern);
    array_free(&patterns->compiled);
}

void patch_choice_deinit(struct patch_choice *choice)
{
    patterns_free(&choice->wanted);
    patterns_free(&choice->excluded);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct patch_choice *choice = state->input;

    switch (key) {
    case 'l':
        choice->nested_library_calls = true;
        return 0;
    case OPTION_FORCE:
        choice->traces_helpers = true;
        return 0;
    case 'P':
        array_add(&choice->wanted.typed, value);
        return 0;
    case 'U':
        array_add(&choice->excluded.typed, value);
        return 0;
    case ARGP_KEY_END:
        if (choice->nested_library_calls && choice->filters->no_library_calls)
            usage_error(state, "-l asks for more library calls and --no-libcall for none");
        compile(state, "-P", &choice->wanted, choice->filters->match);
        compile(state, "-U", &choice->excluded, choice->filters->match);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"nest-libcall", 'l', NULL, 0, "Also record the calls from one library to another", 0},
    {"force", OPTION_FORCE, NULL, 0,
     "Also record the library calls of shells and other helpers that are not instrumented", 0},
    {"patch", 'P', "FUNC[@LIB]", 0,
     "Trace these functions of an ordinary build by patching them as they are loaded; '-P .' is "
     "all of the program's",
     0},
    {"unpatch", 'U', "FUNC[@LIB]", 0, "Patch neither these functions nor library calls to them", 0},
    {0},
};

const struct argp patch_argp = {.options = options, .parser = parse_option};
