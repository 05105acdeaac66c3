/* A key is a character, or one of these. */
#ifndef FTR_CMD_VIEW_TUI_KEYS_H
#define FTR_CMD_VIEW_TUI_KEYS_H

enum {
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = '\033',
    LAST_CHARACTER_KEY = 0x10ffff,
    PRESS_UP,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
    PRESS_NOTHING, /* a key without a meaning, or a change of the terminal's size */
    PRESS_NEWS,    /* no key: a recording that goes on has more to show */
    PRESS_HANGUP,  /* the terminal is gone */
};

#define CONTROL(letter) ((letter)&0x1f)

#endif
