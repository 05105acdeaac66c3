#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/base/progress.h"
#include "cmd/options/help.h"
#include "cmd/options/parser.h"
#include "cmd/record/target/launch.h"

static void exit_for_memory(void *context)
{
    const struct command *command = context;

    flockfile(stderr);
    progress_erase();
    fputs("ftr: out of memory\n", stderr);
    _exit(command && command->arguments == ARGUMENTS_PROGRAM ? EXIT_FTR_FAILED : EXIT_UNUSABLE);
}

static int run(const struct command *command, char **argv)
{
    struct parser parser;
    int status;

    set_memory_handler((struct memory_handler){exit_for_memory, (void *)command});
    parser_init(&parser, command, argv);
    status = command->run(&parser);
    progress_stop();
    parser_deinit(&parser);
    return status;
}

/* `problem` is as in "not a command". `how` is what was typed before it. */
static void refuse_command(const char *word, const char *problem, const char *how)
{
    struct suggestion suggestion = {.typed = word};

    for (const struct command *const *command = commands; *command; command++)
        suggestion_offer(&suggestion, (*command)->name);
    suggestion_offer(&suggestion, "help");
    suggestion_offer(&suggestion, "--version");
    if (suggestion.best)
        say("'%s' is %s; did you mean '%s %s'?", word, problem,
            find_command(suggestion.best) ? how : "ftr", suggestion.best);
    else
        say("'%s' is %s; 'ftr help' lists the commands", word, problem);
}

static bool asks_for_help(const char *word)
{
    return same_text(word, "help") || same_text(word, "--help") || same_text(word, "-h") ||
           same_text(word, "-?") || same_text(word, "--help=all");
}

static int help(char **words)
{
    const char *topic = words[1];

    if (!topic || asks_for_help(topic) || *topic == '-')
        return show_overview();
    if (find_command(topic))
        return run(find_command(topic),
                   (char *[]){NULL, *words[0] == '-' ? words[0] : "--help", NULL});
    refuse_command(topic, "not a command", "ftr help");
    return EXIT_UNUSABLE;
}

static bool is_for_live(const char *word)
{
    AUTO_FREE char *program = find_program(word);

    return *word == '-' || strchr(word, '/') || program || access(word, F_OK) == 0;
}

int main(int argc, char **argv)
{
    set_memory_handler(
        (struct memory_handler){exit_for_memory, argc < 2 ? NULL : (void *)find_command(argv[1])});
    text_init();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_UNUSABLE;
    }
    if (asks_for_help(argv[1]))
        return help(argv + 1);
    if (same_text(argv[1], "--version") || same_text(argv[1], "-V"))
        return show_version();
    if (find_command(argv[1]))
        return run(find_command(argv[1]), argv + 1);
    if (is_for_live(argv[1]))
        return run(find_command("live"), argv);
    refuse_command(argv[1], "neither a command nor a program", "ftr");
    return EXIT_NOT_FOUND;
}
