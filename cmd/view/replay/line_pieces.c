#include "cmd/view/replay/line_pieces.h"

#include <ctype.h>

#include "cmd/view/text/call_words.h"
#include "utils/base/text.h"

/* Takes the text. */
static struct piece piece_of(char *text)
{
    size_t length = strlen(text);

    return (struct piece){reallocate(text, MAX(length + 1, PIECE_CHUNK), 1), length};
}

struct piece padded_name(const char *name, size_t width)
{
    AUTO_FREE char *printable = printable_text(name);

    return piece_of(
        format_text("%*s%s", (int)(width - MIN(text_width(printable), width)), "", printable));
}

/* Qualifiers may follow them. The brackets of "operator()" are its name. */
static bool ends_with_parameters(const char *name, size_t length)
{
    const size_t operator_length = strlen("operator()");

    while (length && (islower((unsigned char)name[length - 1]) || strchr(" &", name[length - 1])))
        length--;
    return length && name[length - 1] == ')' &&
           !(length >= operator_length &&
             starts_with(name + length - operator_length, "operator()"));
}

/* Details such as " [a.c]" come last. Brackets before that are the name's: "<impl [T]>::len". */
static size_t length_without_details(const char *label)
{
    size_t length = strlen(label), depth = 0;

    for (size_t at = length; at > 1 && (depth || label[at - 1] == ']'); at--) {
        depth += (label[at - 1] == ']') - (label[at - 1] == '[');
        if (!depth && label[at - 2] == ' ')
            length = --at - 1;
    }
    return length;
}

void function_text_init(struct function_text *text, const struct function *function)
{
    AUTO_FREE char *source = function_source(function);
    const char *label = function->label;
    int length = length_without_details(label);
    bool has_parameters = ends_with_parameters(label, length);

    *text =
        (struct function_text){piece_of(copy_text(label)),
                               piece_of(format_text("%.*s%s%s", length, label,
                                                    has_parameters ? "" : "()", label + length)),
                               padded_name(function->module, NAME_WIDTH),
                               piece_of(printable_text(source)),
                               length,
                               has_parameters ? 0 : 2,
                               function->address,
                               is_off_cpu(function->kind),
                               function->color};
}

void function_text_deinit(struct function_text *text)
{
    free(text->label.text);
    free(text->call.text);
    free(text->module.text);
    free(text->source.text);
}
