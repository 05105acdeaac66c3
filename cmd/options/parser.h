/* Gives a command line to a command's groups of options. Bad usage ends the process. */
#ifndef FTR_CMD_OPTIONS_PARSER_H
#define FTR_CMD_OPTIONS_PARSER_H

#include "cmd/options/command.h"

/* The values that it gives out last as long as it does. */
struct parser {
    const struct command *command;
    struct option_table table;
    char **argv;    /* from "ftr COMMAND" on */
    char **program; /* with its arguments; null if there is none */
    void *input;
    /* The option that is being taken, and the word after it on the command line, or "". */
    const struct command_option *option;
    const char *next_word;
    /* Where an option file is being read. */
    const char *file;
    size_t line;
    int files_read;
    texts_t kept;
};

/* It replaces argv[0], which is where the command's name was. */
void parser_init(struct parser *parser, const struct command *command, char **argv);
void parser_deinit(struct parser *parser);

/* `input` is that of the command's own group. */
void parse_options(struct parser *parser, void *input);
/* More words, in the middle of that. Like an argv they start with a name and end with a null. */
void parse_words(struct parser *parser, char **words);
/* --opt-file, which gives a file's words to that. It has no input. */
extern const struct option_group file_options;

int usage_status(const struct parser *parser);
_Noreturn __attribute__((format(printf, 2, 3))) void usage_error(const struct parser *parser,
                                                                 const char *format, ...);
/* Ends the process if instructions cannot be decoded, as `purpose` needs. */
void require_decoder(const struct parser *parser, const char *purpose);

#endif
