#include "cmd/options/convert.h"

#include "utils/base/units.h"

int option_choice(const struct parser *parser, const char *option, const char *value,
                  const char *const *choices)
{
    struct error error;
    int index;

    if (!choose(option, value, choices, &index, &error))
        usage_error(parser, "%s", error.text);
    return index;
}

uint64_t option_count(const struct parser *parser, const char *option, const char *value)
{
    struct error error;
    uint64_t count;

    if (!parse_count(value, &count, &error))
        usage_error(parser, "%s: %s", option, error.text);
    return count;
}

uint64_t option_count_in(const struct parser *parser, const char *option, const char *value,
                         uint64_t least, uint64_t most)
{
    uint64_t count = option_count(parser, option, value);

    if (count < least)
        usage_error(parser, "%s must be at least %s", option, count_text(least).text);
    if (count > most)
        usage_error(parser, "%s can be at most %s", option, count_text(most).text);
    return count;
}

uint64_t option_positive_count(const struct parser *parser, const char *option, const char *value)
{
    return option_count_in(parser, option, value, 1, UINT64_MAX);
}

uint64_t option_time(const struct parser *parser, const char *option, const char *value)
{
    struct error error;
    bool has_unit;
    uint64_t ns;

    if (!parse_time(value, &ns, &has_unit, &error))
        usage_error(parser, "%s: %s", option, error.text);
    if (ns && !has_unit)
        usage_error(parser, "%s: '%s' is ambiguous: give a unit, ns, us, ms, s, min or h", option,
                    value);
    return ns;
}

uint64_t option_size(const struct parser *parser, const char *option, const char *value)
{
    struct error error;
    uint64_t bytes;

    if (!parse_size(value, &bytes, &error))
        usage_error(parser, "%s: %s", option, error.text);
    return bytes;
}

double option_percent(const struct parser *parser, const char *option, const char *value)
{
    struct error error;
    double percent;

    if (!parse_percent(value, &percent, &error))
        usage_error(parser, "%s: %s", option, error.text);
    return percent;
}
