/* Lines for the user, on standard error. Whatever they quote is made safe for a terminal. */
#ifndef FTR_CMD_BASE_MESSAGE_H
#define FTR_CMD_BASE_MESSAGE_H

/* The status of a reading command that was given bad usage or unusable input. */
enum { EXIT_UNUSABLE = 2 };

/* "ftr: ..." */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

#define warn(...) say("warning: " __VA_ARGS__)

#endif
