#include "cmd/counter_options.h"

#include "cmd/message.h"
#include "cmd/options.h"
#include "cmd/record/counters.h"

enum { OPTION_COUNTER = 0x600 };

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct counter_choice *choice = state->input;
    struct error error;

    if (key == OPTION_COUNTER) {
        if (!counters_choose(choice, value, &error))
            usage_error(state, "%s", error.text);
        return 0;
    }
    if (key == ARGP_KEY_SUCCESS && choice->settings.count && !counters_try(choice, &error)) {
        say("%s", error.text);
        exit(argp_err_exit_status);
    }
    return ARGP_ERR_UNKNOWN;
}

static char *list_counters(int key, const char *text, void *input)
{
    AUTO_FREE char *names = key == OPTION_COUNTER ? counter_names() : NULL;

    (void)input;
    return names ? format_text("%s: %s, or a raw code such as r01c2", text, names) : (char *)text;
}

static const struct argp_option options[] = {
    {"counter", OPTION_COUNTER, "NAME[:u|:k],...", 0,
     "Read these at each entry and exit, for report's columns; :u counts user code only, and :k "
     "the kernel",
     0},
    {0},
};

const struct argp counter_argp = {
    .options = options, .parser = parse_option, .help_filter = list_counters};
