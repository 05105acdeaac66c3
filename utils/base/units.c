#include "utils/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* By hand, because replay spends most of its time here. */
char *put_number(char *end, uint64_t value, int width, char pad)
{
    int digits = 1;

    for (uint64_t rest = value; rest >= 10; rest /= 10)
        digits++;
    for (; width > digits; width--)
        *end++ = pad;
    for (int i = digits; i-- > 0; value /= 10)
        end[i] = '0' + value % 10;
    return end + digits;
}

char *put_duration(char *end, uint64_t ns)
{
    const char *unit = " us";
    uint64_t thousandths = ns;

    if (ns >= NS_PER_S - NS_PER_US / 2) {
        unit = "  s";
        thousandths = ns / NS_PER_MS + (ns % NS_PER_MS >= NS_PER_MS / 2);
    } else if (ns >= NS_PER_MS) {
        unit = " ms";
        thousandths = (ns + NS_PER_US / 2) / NS_PER_US;
    }
    if (thousandths < 10000) {
        end = mempcpy(end, "  ", 2);
        *end++ = '0' + thousandths / 1000;
    } else {
        end = put_number(end, thousandths / 1000, 3, ' ');
    }
    *end++ = '.';
    *end++ = '0' + thousandths / 100 % 10;
    *end++ = '0' + thousandths / 10 % 10;
    *end++ = '0' + thousandths % 10;
    return mempcpy(end, unit, 3);
}

struct number_text duration_text(uint64_t ns)
{
    struct number_text padded = {{0}}, result = {{0}};
    char *end = result.text;

    put_duration(padded.text, ns);
    for (const char *next = padded.text; *next; next++)
        if (*next != ' ' || (end > result.text && next[1] != ' '))
            *end++ = *next;
    return result;
}

struct number_text count_text(uint64_t count)
{
    struct number_text result = {{0}};
    char digits[24], *end = result.text;
    int length = put_number(digits, count, 0, ' ') - digits;

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}

struct number_text size_text(uint64_t bytes)
{
    struct number_text result;
    const char *prefix = "kMGTPE";
    double size = bytes / 1000.0;

    for (; size >= 999.95; prefix++)
        size /= 1000;
    if (bytes < 1000)
        snprintf(result.text, sizeof result.text, "%" PRIu64 " B", bytes);
    else
        snprintf(result.text, sizeof result.text, "%.1f %cB", size, *prefix);
    return result;
}

bool parse_count(const char *text, uint64_t *count, struct error *error)
{
    const char *digits = text + strspn(text, " \t");
    char *end;

    errno = 0;
    *count = strtoull(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) || end[strspn(end, " \t")])
        return fail(error, "'%s' is not a whole number", text);
    if (errno)
        return fail(error, "%s is too large", text);
    return true;
}
