#include "cmd/view/tui/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
#include <unistd.h>

#include "cmd/view/tui/fit.h"

/* Long enough for the rest of a key's sequence, short enough for Escape to feel prompt. */
enum { ESCAPE_DELAY_MS = 50, DELETE = 0x7f };

bool screen_is_there(struct error *error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(error, "tui needs a terminal; 'ftr graph' and 'ftr report' print the same");
    return true;
}

bool screen_is_usable(struct error *error)
{
    const char *name = getenv("TERM");
    bool can_move;
    int status;

    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return fail(error, "the terminal's type, TERM='%s', is unknown", name ? name : "");
    can_move = tigetstr("cup");
    del_curterm(cur_term);
    return can_move || fail(error, "the terminal, TERM='%s', cannot move its cursor", name);
}

static void end_by_signal(int number)
{
    endwin();
    raise(number);
}

/* ncurses would restore the terminal too, but then exit with 1, which hides the signal. */
static void restore_at(int number)
{
    struct sigaction action;

    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(number,
                  &(struct sigaction){.sa_handler = end_by_signal, .sa_flags = SA_RESETHAND}, NULL);
}

bool screen_open(bool color, struct error *error)
{
    if (!screen_is_usable(error))
        return false;
    restore_at(SIGINT);
    restore_at(SIGTERM);
    if (!newterm(NULL, stdout, stdin))
        return fail(error, "cannot set up the terminal");
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    if (color && start_color() == OK && use_default_colors() == OK) {
        init_pair(STYLE_GREEN, COLOR_GREEN, -1);
        init_pair(STYLE_YELLOW, COLOR_YELLOW, -1);
        init_pair(STYLE_RED, COLOR_RED, -1);
    }
    return true;
}

void screen_forbid_stop(void)
{
    struct termios modes;

    if (tcgetattr(STDIN_FILENO, &modes))
        return;
    modes.c_cc[VSUSP] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    def_prog_mode();
}

void screen_close(void)
{
    endwin();
    delscreen(set_term(NULL));
}

void screen_suspend(void)
{
    endwin();
}

size_t screen_width(void)
{
    return COLS;
}

size_t screen_height(void)
{
    return LINES;
}

void screen_clear(void)
{
    erase();
}

static void use_look(struct look look)
{
    bool colored = look.style >= STYLE_GREEN && !look.reversed && COLORS > 0;

    attr_set((look.style == STYLE_BOLD ? A_BOLD : 0) |
                 (look.style == STYLE_DIM && !look.reversed ? A_DIM : 0) |
                 (look.reversed ? A_REVERSE : 0) | (look.underlined ? A_UNDERLINE : 0),
             colored ? look.style : 0, NULL);
}

void screen_fill_row(size_t row, struct look look)
{
    use_look(look);
    mvprintw(row, 0, "%*s", COLS, "");
}

void screen_put(size_t row, size_t column, const char *text, struct look look)
{
    AUTO_FREE char *printable = printable_text(text);

    if (column >= screen_width())
        return;
    use_look(look);
    mvaddnstr(row, column, printable, fitting_length(printable, screen_width() - column));
}

void screen_show(bool typing)
{
    refresh();
    curs_set(typing);
}

static int special_key(wint_t code)
{
    static const struct {
        wint_t code;
        int key;
    } keys[] = {
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_ENTER, PRESS_ENTER},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_F(1), '?'},
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].code == code)
            return keys[i].key;
    return PRESS_NOTHING;
}

static int key_of(int kind, wint_t code)
{
    if (kind == KEY_CODE_YES)
        return special_key(code);
    if (code == CONTROL('l'))
        clearok(curscr, true);
    if (code == DELETE || code == '\b')
        return PRESS_BACKSPACE;
    return code <= LAST_CHARACTER_KEY ? (int)code : PRESS_NOTHING;
}

int screen_key(void)
{
    wint_t code;
    int kind;

    errno = 0;
    kind = get_wch(&code);
    if (kind == ERR)
        return errno == EINTR || errno == EILSEQ ? PRESS_NOTHING : PRESS_HANGUP;
    return key_of(kind, code);
}

int screen_key_or_news(int descriptor)
{
    struct pollfd events[] = {{STDIN_FILENO, POLLIN, 0}, {descriptor, POLLIN, 0}};
    wint_t code;
    int kind;

    /* ncurses may have read a key already, or have a change of size to tell of. */
    nodelay(stdscr, true);
    kind = get_wch(&code);
    nodelay(stdscr, false);
    if (kind != ERR)
        return key_of(kind, code);
    if (poll(events, COUNT_OF(events), -1) < 0)
        return PRESS_NOTHING;
    return events[0].revents ? screen_key() : PRESS_NEWS;
}
