#include "cmd/view/text/output.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/base/progress.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* A shell exits with this plus the number of the signal that killed its command. */
enum { FIRST_SIGNAL_STATUS = 128 };

const char *const format_names[] = {"text", "csv", "json", NULL};

bool output_wants_color(const struct output_options *options)
{
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

    if (options->color != COLOR_AUTO)
        return options->color == COLOR_ALWAYS;
    return isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
           !(terminal && same_text(terminal, "dumb"));
}

static FILE *start_pager(void)
{
    static const char usual[] = "command -v less >/dev/null && exec less; exec cat";
    /* 126 and 127 are the shell's statuses for a command that it cannot run. */
    static const char chosen[] =
        "trap : INT QUIT; /bin/sh -c \"$PAGER\"; "
        "status=$?; case $status in 126 | 127) "
        "echo 'ftr: warning: cannot run $PAGER; change it, or use --no-pager' >&2; exec cat; "
        "esac; exit $status";
    const char *pager = getenv("PAGER");
    FILE *file;

    if (pager && !pager[strspn(pager, " \t")])
        return NULL;
    /* Quit if it fits on one screen, show colours, and leave the screen as it is. */
    setenv("LESS", "FRX", false);
    file = popen(pager ? chosen : usual, "we");
    /* Ctrl-C is the pager's: dying under it would leave the terminal to two readers. */
    if (file)
        signal(SIGINT, SIG_IGN);
    return file;
}

void output_open(struct output *output, const struct output_options *options)
{
    bool on_terminal = isatty(STDOUT_FILENO);
    FILE *pager;

    progress_yield_to(stdout);
    pager = on_terminal && !options->no_pager ? start_pager() : NULL;
    signal(SIGPIPE, SIG_IGN);
    *output = (struct output){pager ? pager : stdout, output_wants_color(options), false};
}

int output_close(struct output *output)
{
    int failure = fflush(output->file) || ferror(output->file) ? errno : 0;
    bool is_paged = output->file != stdout;
    int pager_status = is_paged ? pclose(output->file) : 0;

    output->reader_left = failure == EPIPE && !is_paged;
    if (pager_status > 0 && WIFEXITED(pager_status) &&
        WEXITSTATUS(pager_status) < FIRST_SIGNAL_STATUS)
        warn("the pager exited with %d; if it showed nothing, change $PAGER or use --no-pager",
             WEXITSTATUS(pager_status));
    if (!failure || failure == EPIPE)
        return 0;
    say("cannot write the output: %s; send it elsewhere", strerror(failure));
    return EXIT_UNUSABLE;
}

FILE *printout_start(struct printout *printout)
{
    *printout = (struct printout){0};
    return printout->output.file = allocated(open_memstream(&printout->text, &printout->size));
}

char *printout_finish(struct printout *printout)
{
    fclose(printout->output.file);
    return allocated(printout->text);
}

const char *style_on(const struct output *output, enum style style)
{
    static const char *const codes[] = {"",         "\033[2m",  "\033[1m",
                                        "\033[32m", "\033[33m", "\033[31m"};

    return output->color ? codes[style] : "";
}

const char *style_off(const struct output *output, enum style style)
{
    return output->color && style != STYLE_PLAIN ? "\033[0m" : "";
}

enum style duration_style(uint64_t ns)
{
    return ns >= NS_PER_S ? STYLE_RED : ns >= NS_PER_MS ? STYLE_YELLOW : STYLE_PLAIN;
}

void put_printable(const struct output *output, const char *text)
{
    AUTO_FREE char *printable = printable_text(text);

    fputs(printable, output->file);
}
