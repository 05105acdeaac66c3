#include <stdio.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/record/launch.h"
#include "utils/base/text.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *arguments;
    const char *summary;
} commands[] = {
    {"record", command_record, "PROGRAM [ARGS]", "run a program and write its calls to a trace"},
    {"live", command_live, "PROGRAM [ARGS]", "record, then replay; keeps no file"},
    {"replay", command_replay, "[TRACE]", "the calls in order, nested"},
    {"report", command_report, "[TRACE...]", "a table by function, or by thread"},
    {"diff", command_diff, "OLD NEW", "what changed between two traces"},
    {"graph", command_graph, "[TRACE...]", "the call tree, or the callers of a function"},
    {"explain", command_explain, "FUNC [TRACE]", "why its slowest call was slow"},
    {"system", command_system, "[TRACE]", "kernel events by CPU, thread, system call and more"},
    {"tui", command_tui, "[TRACE]", "browse a trace, or a diff of two, in the terminal"},
    {"export", command_export, "[TRACE]", "a web page, or a file for another viewer"},
    {"info", command_info, "[TRACE]", "what was recorded, where, and how completely"},
    {"dump", command_dump, "[TRACE]", "the raw records"},
    {"import", command_import, "INPUT...", "convert a uftrace recording or an Intel PT trace"},
};

static void print_help(FILE *out)
{
    fputs("Usage: ftr COMMAND [OPTION...] [ARGUMENT...]\n"
          "  or:  ftr [OPTION...] PROGRAM [ARGS]      the same as ftr live\n"
          "Traces the functions of a program built with -pg or -finstrument-functions.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s%-17s%s\n", commands[i].name, commands[i].arguments,
                commands[i].summary);
    fputs("\n'ftr COMMAND --help' lists a command's options.\n\n"
          "Examples:\n"
          "  cc -O2 -g -pg app.c -o app\n"
          "  ftr record ./app\n"
          "  ftr report --avg-self\n"
          "  ftr explain handle_request\n"
          "  ftr diff ftr.data.old ftr.data\n",
          out);
}

/* argp names the command after argv[0]. */
static int run(const struct command *command, int argc, char **argv)
{
    AUTO_FREE char *name = format_text("ftr %s", command->name);

    argv[0] = name;
    return command->run(argc, argv);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (same_text(name, commands[i].name))
            return &commands[i];
    return NULL;
}

static const char *mistyped_command(const char *word)
{
    AUTO_FREE char *program = find_program(word);
    struct suggestion suggestion = {.typed = word};

    if (program || access(word, F_OK) == 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        suggestion_offer(&suggestion, commands[i].name);
    return suggestion.best;
}

int main(int argc, char **argv)
{
    const struct command *command;
    const char *meant;

    text_init();
    if (argc < 2) {
        print_help(stderr);
        return EXIT_UNUSABLE;
    }
    if (same_text(argv[1], "help") && argc > 2 && find_command(argv[2]))
        return run(find_command(argv[2]), 2, (char *[]){NULL, "--help", NULL});
    if (same_text(argv[1], "--help") || same_text(argv[1], "-h") || same_text(argv[1], "help")) {
        print_help(stdout);
        return 0;
    }
    if (same_text(argv[1], "--version") || same_text(argv[1], "-V")) {
        puts("ftr " FTR_VERSION);
        return 0;
    }
    command = find_command(argv[1]);
    if (command)
        return run(command, argc - 1, argv + 1);
    meant = mistyped_command(argv[1]);
    if (meant) {
        say("'%s' is neither a command nor a program; did you mean 'ftr %s'?", argv[1], meant);
        return EXIT_NOT_FOUND;
    }
    return run(find_command("live"), argc, argv);
}
