/* The terminal, through ncurses. Whatever is put on it is made printable and cut to fit. */
#ifndef FTR_CMD_VIEW_TUI_SCREEN_H
#define FTR_CMD_VIEW_TUI_SCREEN_H

#include "cmd/view/text/output.h"
#include "cmd/view/tui/keys.h"
#include "utils/base/error.h"

struct function;

struct look {
    enum style style;
    bool reversed;
    bool underlined;
};

/* Fails unless standard input and output are a terminal. */
bool screen_is_there(struct error *error);
/* Fails if the terminal's type will not do. */
bool screen_is_usable(struct error *error);
bool screen_open(bool color, struct error *error);
/* Ctrl-Z then does nothing, until the screen is closed. */
void screen_forbid_stop(void);
void screen_close(void);
/* Gives the terminal back as it was, until the next screen_show. */
void screen_suspend(void);
/* Lends it to the user's editor, at the function's source, and waits. */
bool edit_function(const struct function *function, struct error *error);

size_t screen_width(void);
size_t screen_height(void);
void screen_clear(void);
void screen_fill_row(size_t row, struct look look);
void screen_put(size_t row, size_t column, const char *text, struct look look);
/* The cursor shows, where the last text ended, only while the user types. */
void screen_show(bool typing);
/* Waits for it. */
int screen_key(void);
/* The same, but gives PRESS_NEWS when the descriptor can be read. */
int screen_key_or_news(int descriptor);

#endif
