/* Standard output, with colour and a pager on a terminal. */
#ifndef FTR_CMD_VIEW_TEXT_OUTPUT_H
#define FTR_CMD_VIEW_TEXT_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };
enum format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_MARKDOWN, FORMAT_HTML };
/* Without Markdown, which only report and diff write. */
extern const char *const format_names[];

struct output_options {
    enum color_choice color;
    bool no_pager;
};

struct output {
    FILE *file;
    bool color;
    bool reader_left; /* known once it is closed */
};

enum style { STYLE_PLAIN, STYLE_DIM, STYLE_BOLD, STYLE_GREEN, STYLE_YELLOW, STYLE_RED };

bool output_wants_color(const struct output_options *options);
void output_open(struct output *output, const struct output_options *options);
/* Returns the exit status, having said what went wrong. A reader that has left is no failure. */
int output_close(struct output *output);

/* Collects what is printed, as a text. It must stay in place until it is finished. */
struct printout {
    struct output output;
    char *text;
    size_t size;
};
/* Returns its output's file. */
FILE *printout_start(struct printout *printout);
/* The caller frees the text. */
char *printout_finish(struct printout *printout);

/* The codes that turn a style on and off; empty without colour. */
const char *style_on(const struct output *output, enum style style);
const char *style_off(const struct output *output, enum style style);
/* The longer, the more it stands out. */
enum style duration_style(uint64_t ns);

/* Prints text from a trace. */
void put_printable(const struct output *output, const char *text);

#endif
