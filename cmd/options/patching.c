/* The options for library calls and patching. */
#include "cmd/options/recording.h"

enum { KEY_FORCE = FIRST_LONG_KEY, KEY_NO_PYTHON };

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct patch_choice *choice = &((struct record_options *)input)->patching;

    (void)parser;
    if (key == 'l')
        choice->nested_library_calls = true;
    else if (key == KEY_FORCE)
        choice->traces_helpers = true;
    else if (key == KEY_NO_PYTHON)
        choice->no_python = true;
    else if (key == 'P')
        array_add(&choice->wanted.typed, value);
    else
        array_add(&choice->excluded.typed, value);
}

static void compile(const struct parser *parser, const char *option,
                    struct patch_patterns *patterns, enum match_style style)
{
    struct error error;

    array_for_each(text, &patterns->typed)
        if (!pattern_init(array_push(&patterns->compiled), *text, style, &error))
            usage_error(parser, "%s: %s", option, error.text);
    array_free(&patterns->typed);
}

static void finish(const struct parser *parser, void *input)
{
    struct record_options *options = input;
    struct patch_choice *choice = &options->patching;

    choice->least_size = options->filters.least_size;
    choice->no_library_calls = options->filters.no_library_calls;
    if (choice->nested_library_calls && choice->no_library_calls)
        usage_error(parser,
                    "-l asks for more library calls and --no-libcall for none; leave one out");
    choice->no_library_calls |= options->pid && !asks_for_library_calls(choice);
    choice->no_python |= options->pid != 0;
    compile(parser, "-P", &choice->wanted, options->filters.match);
    compile(parser, "-U", &choice->excluded, options->filters.match);
    if (choice->wanted.compiled.count)
        require_decoder(parser, "-P");
}

static const struct option_row rows[] = {
    {"patch", 'P', "FUNC[@LIB]", .help = "Trace these functions of an ordinary build",
     .details = "They are patched as they are loaded. '-P .' is all of the program's, and -P '.@*' "
                "adds those of its libraries."},
    {"unpatch", 'U', "FUNC[@LIB]", IS_RARE,
     .help = "Patch neither these functions nor library calls to them"},
    {"nest-libcall", 'l', .flags = IS_RARE,
     .help = "Also record the calls from one library to another"},
    {"force", KEY_FORCE, .flags = IS_RARE,
     .help = "Also record the library calls of shells and other helpers that are not instrumented",
     .details = "With -p, library calls are recorded only under this option or -l."},
    {"no-python", KEY_NO_PYTHON, .flags = IS_RARE,
     .help = "Trace a Python interpreter as any other program, without the Python functions"},
    {0},
};

const struct option_group patch_options = {.rows = rows, .take = take_option, .finish = finish};
