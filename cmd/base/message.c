#include "cmd/base/message.h"

#include <stdarg.h>
#include <stdio.h>

#include "cmd/base/progress.h"

void say(const char *format, ...)
{
    AUTO_FREE char *text = NULL, *printable = NULL;
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    printable = printable_text(allocated(text));
    flockfile(stderr);
    progress_erase();
    fprintf(stderr, "ftr: %s\n", printable);
    funlockfile(stderr);
}

void warn_all(texts_t *warnings)
{
    array_for_each(warning, warnings)
        warn("%s", *warning);
    texts_free(warnings);
}

int say_error(const struct error *error)
{
    say("%s", error->text);
    return EXIT_UNUSABLE;
}
