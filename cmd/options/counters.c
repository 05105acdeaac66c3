/* The option --counter. */
#include "cmd/base/message.h"
#include "cmd/options/recording.h"

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct record_options *options = input;
    struct error error;

    (void)key;
    if (!counters_choose(&options->counters, value, &error))
        usage_error(parser, "%s", error.text);
}

static void try_counters(const struct parser *parser, void *input)
{
    struct record_options *options = input;
    struct error error;

    if (options->counters.settings.count && !counters_try(&options->counters, &error)) {
        say("%s", error.text);
        exit(usage_status(parser));
    }
}

const struct option_group counter_options = {
    .take = take_option,
    .finish = try_counters,
    .rows = ROWS({"counter", FIRST_LONG_KEY, "NAME[:u|:k],...", IS_RARE | TAKES_LIST,
                  .list = counter_names, .help = "Read these counters at each entry and exit",
                  .details = "A raw code such as r01c2 will do too. :u counts user code only, and "
                             ":k the kernel. Each counter gets its columns in 'ftr report'."}),
};
