#include "utils/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct memory_handler current_handler;

struct memory_handler set_memory_handler(struct memory_handler handler)
{
    struct memory_handler before = current_handler;

    current_handler = handler;
    return before;
}

void *allocated(void *memory)
{
    if (memory)
        return memory;
    if (current_handler.run)
        current_handler.run(current_handler.context);
    abort();
}

void *allocate(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, count ? count : 1, size));
}

char *copy_text(const char *text)
{
    return allocated(strdup(text));
}

char *copy_prefix(const char *text, size_t length)
{
    return allocated(strndup(text, length));
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    return allocated(text);
}
