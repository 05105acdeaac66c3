/* Lines for the user, on standard error. Whatever they quote is made safe for a terminal. */
#ifndef FTR_CMD_BASE_MESSAGE_H
#define FTR_CMD_BASE_MESSAGE_H

#include "utils/base/text.h"

/* The status of a reading command that was given bad usage or unusable input. */
enum { EXIT_UNUSABLE = 2 };

/* "ftr: ..." */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

#define warn(...) say("warning: " __VA_ARGS__)
/* Frees them. */
void warn_all(texts_t *warnings);

/* Says the error, and returns EXIT_UNUSABLE. */
int say_error(const struct error *error);

#endif
