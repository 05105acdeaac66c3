/* Allocation that does not return when memory runs out. Callers check the sizes that come from
 * input. */
#ifndef FTR_UTILS_BASE_MEMORY_H
#define FTR_UTILS_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define NEVER_NULL __attribute__((returns_nonnull))

/* What to do then, on the thread that asked. It must neither allocate nor return. */
struct memory_handler {
    void (*run)(void *context);
    void *context;
};
/* Returns the one before. Without any, the process aborts. */
struct memory_handler set_memory_handler(struct memory_handler handler);

NEVER_NULL void *allocated(void *memory);
/* Zeroed. */
NEVER_NULL void *allocate(size_t count, size_t size);
NEVER_NULL void *reallocate(void *memory, size_t count, size_t size);
NEVER_NULL char *copy_text(const char *text);
/* Of `length` bytes, or up to the end of the text if that comes first. */
NEVER_NULL char *copy_prefix(const char *text, size_t length);
NEVER_NULL __attribute__((format(printf, 1, 2))) char *format_text(const char *format, ...);

static inline void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

/* Frees a variable's memory at the end of its scope. */
#define AUTO_FREE __attribute__((cleanup(free_pointee)))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
