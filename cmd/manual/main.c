#include "cmd/manual/manual.h"

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";

    if (same_text(what, "names")) {
        for (const struct command *const *command = commands; *command; command++)
            puts((*command)->name);
    } else if (same_text(what, "page") && argc == 2) {
        write_overview_page();
    } else if (same_text(what, "page") && find_command(argv[2])) {
        write_command_page(find_command(argv[2]));
    } else if (same_text(what, "bash")) {
        write_bash_tables();
    } else if (same_text(what, "zsh")) {
        write_zsh_tables();
    } else {
        fputs("Usage: write-manual names | page [COMMAND] | bash | zsh\n", stderr);
        return EXIT_FAILURE;
    }
    return fflush(stdout) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
