/* Numbers as people read and type them. */
#ifndef FTR_UTILS_BASE_UNITS_H
#define FTR_UTILS_BASE_UNITS_H

#include <stdint.h>
#include <time.h>

#include "utils/base/error.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Returned by value, so that it can be an argument of printf. */
struct number_text {
    char text[32];
};

/* "  1.250 ms": three decimals, and a unit two columns wide, so that a column lines up. */
enum { DURATION_WIDTH = 10 };
/* Writes at least DURATION_WIDTH characters and no NUL. Returns the end. */
char *put_duration(char *end, uint64_t ns);
/* Writes at least `width` characters, padded on the left with `pad`. Returns the end. */
char *put_number(char *end, uint64_t value, int width, char pad);

/* Without padding: "1.250 ms". */
struct number_text duration_text(uint64_t ns);
/* With three figures, for a sentence: "1.25 ms", "50 ns". */
struct number_text brief_duration_text(uint64_t ns);
/* "1,250,000". */
struct number_text count_text(uint64_t count);
/* "1.2 MB". */
struct number_text size_text(uint64_t bytes);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* A whole number, with or without spaces around it. */
bool parse_count(const char *text, uint64_t *count, struct error *error);

/* "1.5ms", "100 µs". A number without a unit is taken as seconds, and the caller is told. */
bool parse_time(const char *text, uint64_t *ns, bool *has_unit, struct error *error);
/* "64M" and "64 MiB" count in 1024s, "64MB" in thousands. Without a unit, bytes. */
bool parse_size(const char *text, uint64_t *bytes, struct error *error);
/* "10%", "2.5 %". */
bool parse_percent(const char *text, double *percent, struct error *error);

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

#endif
