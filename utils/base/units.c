#include "utils/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "utils/base/text.h"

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

struct number_text brief_duration_text(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct number_text result;
    double amount = ns;
    size_t unit = 0;

    for (; amount >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    snprintf(result.text, sizeof result.text, "%.*f %s",
             unit == 0 || amount >= 99.95 ? 0
             : amount >= 9.995            ? 1
                                          : 2,
             amount, units[unit]);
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

/* Digits with at most one point, in billionths. Sets `rest` to what follows, less its spaces. */
static bool parse_decimal(const char *text, unsigned __int128 *billionths, char **rest,
                          struct error *error)
{
    const char *next = text + strspn(text, " \t");
    size_t digits = 0;
    uint64_t weight = NS_PER_S;

    for (*billionths = 0; isdigit((unsigned char)*next); next++, digits++) {
        if (*billionths > (unsigned __int128)UINT64_MAX * NS_PER_S)
            return fail(error, "%s is too large", text);
        *billionths = *billionths * 10 + (unsigned __int128)(*next - '0') * NS_PER_S;
    }
    for (next += *next == '.'; isdigit((unsigned char)*next); next++, digits++)
        *billionths += (unsigned __int128)(*next - '0') * (weight /= 10);
    if (!digits)
        return fail(error, "'%s' does not start with a number", text);
    if (*next == ',')
        return fail(error, "the comma in '%s' is ambiguous: write 1.5 or 1500", text);
    *rest = trimmed_text(next);
    return true;
}

bool parse_time(const char *text, uint64_t *ns, bool *has_unit, struct error *error)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {
        {"", NS_PER_S},         {"ns", 1},           {"nsec", 1},
        {"us", NS_PER_US},      {"usec", NS_PER_US}, {"\u00b5s", NS_PER_US},
        {"\u03bcs", NS_PER_US}, {"ms", NS_PER_MS},   {"msec", NS_PER_MS},
        {"s", NS_PER_S},        {"sec", NS_PER_S},   {"min", 60 * NS_PER_S},
        {"h", 3600 * NS_PER_S},
    };
    const unsigned __int128 most = (unsigned __int128)(UINT64_MAX / 4) * NS_PER_S;
    AUTO_FREE char *unit = NULL;
    unsigned __int128 billionths;

    if (!parse_decimal(text, &billionths, &unit, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i].name) != 0)
            continue;
        if (billionths > most / units[i].ns)
            return fail(error, "%s is too large", text);
        *ns = billionths * units[i].ns / NS_PER_S;
        *has_unit = *unit;
        return true;
    }
    return fail(error, "'%s' is %s: the units are ns, us, ms, s, min and h", text,
                strcasecmp(unit, "m") == 0 ? "ambiguous" : "not a time");
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const char prefixes[] = "kmgt";
    AUTO_FREE char *unit = NULL;
    unsigned __int128 billionths;
    const char *prefix, *rest;

    if (!parse_decimal(text, &billionths, &unit, error))
        return false;
    prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    rest = unit + (prefix != NULL);
    if (prefix && isupper((unsigned char)*unit) && strcmp(rest, "b") == 0)
        return fail(error, "'%s' is ambiguous: for bytes write %cB or %ciB", text, *unit, *unit);
    if (*rest && strcasecmp(rest, "b") != 0 &&
        (prefix ? strcasecmp(rest, "ib") != 0 && strcasecmp(rest, "i") != 0
                : strcasecmp(rest, "bytes") != 0))
        return fail(error, "'%s' is not a size: the units are K, M, G and T, as in 64M", text);
    if (!prefix && billionths % NS_PER_S)
        return fail(error, "'%s' is not a whole number of bytes; give a unit, as in 1.5M", text);
    for (const char *step = prefixes; prefix && step <= prefix && billionths >> 100 == 0; step++)
        billionths *= strcasecmp(rest, "b") == 0 ? 1000 : 1024;
    if (billionths / NS_PER_S > INT64_MAX)
        return fail(error, "%s is too large", text);
    *bytes = billionths / NS_PER_S;
    return true;
}

bool parse_percent(const char *text, double *percent, struct error *error)
{
    AUTO_FREE char *unit = NULL;
    unsigned __int128 billionths;

    if (!parse_decimal(text, &billionths, &unit, error))
        return false;
    if (strcmp(unit, "%") != 0 && (*unit || billionths))
        return fail(error, "'%s' is %s: write it with a percent sign, as in 10%%", text,
                    *unit ? "not a percentage" : "ambiguous");
    *percent = (double)billionths / NS_PER_S;
    return true;
}
