#include "cmd/view/tui/fit.h"

#include <wchar.h>

#include "cmd/view/text/call_words.h"

#define ELLIPSIS "..."

size_t fitting_length(const char *text, size_t width)
{
    size_t length = 0;
    wchar_t character;

    for (int size; (size = mbtowc(&character, text + length, MB_CUR_MAX)) > 0; length += size) {
        size_t columns = MAX(wcwidth(character), 0);

        if (columns > width)
            break;
        width -= columns;
    }
    return length;
}

char *shortened(const char *text, size_t width)
{
    size_t whole = text_width(text), kept = width - MIN(strlen(ELLIPSIS), width), tail = kept / 2;
    const char *end;

    if (whole <= width || tail < 2)
        return copy_prefix(text, fitting_length(text, width));
    end = text + fitting_length(text, whole - tail);
    /* A wide character lay across the cut. */
    if (text_width(end) > tail)
        end += fitting_length(end, 2);
    return format_text("%.*s" ELLIPSIS "%s", (int)fitting_length(text, kept - tail), text, end);
}

char *shortened_name(const char *name, size_t width)
{
    size_t whole = text_width(name), scope = scope_length(name), dropped;
    AUTO_FREE char *rest = NULL;

    if (whole <= width || scope <= strlen(ELLIPSIS))
        return shortened(name, width);
    dropped = MIN(fitting_length(name, whole - width + strlen(ELLIPSIS)), scope);
    rest = format_text(ELLIPSIS "%s", name + dropped);
    return shortened(rest, width);
}

/* After the last wide space near the start, as in a list of terms and their meanings. */
static size_t hanging_indent(const char *text, size_t most)
{
    size_t indent = 0;

    for (size_t i = 0; i < most && text[i] && text[i + 1]; i++)
        if (text[i] == ' ' && text[i + 1] == ' ')
            indent = MIN(i + 2, most);
    return indent;
}

void wrap_text(const char *text, size_t width, texts_t *wrapped)
{
    /* The widest character must fit, or there would be no end. */
    const size_t narrowest = 2;
    size_t indent = 0, later_indent = hanging_indent(text, width / 3);

    do {
        size_t length = fitting_length(text, MAX(width - indent, narrowest));
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

        if (space && (size_t)(space - text) > length / 2)
            length = space - text;
        texts_add(wrapped, "%*s%.*s", (int)indent, "", (int)length, text);
        text += length + strspn(text + length, " ");
        indent = later_indent;
    } while (*text);
}
