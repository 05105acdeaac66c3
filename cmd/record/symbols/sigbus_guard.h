/*
 * libelf and libdw map the files that they read, and the program may overwrite a plugin at any
 * moment. A read past the new end of such a file would kill the recorder with SIGBUS.
 */
#ifndef FTR_CMD_RECORD_SYMBOLS_SIGBUS_GUARD_H
#define FTR_CMD_RECORD_SYMBOLS_SIGBUS_GUARD_H

/* From here on such a read gives zeros, so check afterwards that the file is unchanged. */
void sigbus_guard_install(void);

#endif
