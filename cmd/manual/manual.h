/* Writes to standard output what `make manuals` installs. None of this is part of ftr itself. */
#ifndef FTR_CMD_MANUAL_MANUAL_H
#define FTR_CMD_MANUAL_MANUAL_H

#include "cmd/options/help.h"

void write_command_page(const struct command *command);
void write_overview_page(void);

/* What completion.bash and completion.zsh need to know of the commands. */
void write_bash_tables(void);
void write_zsh_tables(void);

#endif
