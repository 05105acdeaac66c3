/* Library code returns false and says why in an error. Only cmd/ prints it or exits. */
#ifndef FTR_UTILS_BASE_ERROR_H
#define FTR_UTILS_BASE_ERROR_H

#include <errno.h>
#include <stdbool.h>

struct error {
    char text[1024];
};

__attribute__((format(printf, 2, 3))) void error_set(struct error *error, const char *format, ...);

/* `return fail(error, "%s: %m", path);` */
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)

/* Whether an error number means that descriptors or memory have run out. */
static inline bool is_shortage(int failure)
{
    return failure == EMFILE || failure == ENFILE || failure == ENOMEM || failure == ENOBUFS;
}

#endif
