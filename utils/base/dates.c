#include "utils/base/dates.h"

#include <ctype.h>

#include "utils/base/array.h"
#include "utils/base/text.h"

#define BLANKS " \t"

enum { SECONDS_PER_DAY = 24 * 3600, LAST_YEAR = 2100 };

/* These three return the rest of the text, or null if it is malformed. */
static const char *parse_day(const char *text, struct wall_time *time)
{
    static const char *const formats[] = {"%Y-%m-%dT", "%Y-%m-%d ", "%Y/%m/%d ", "%d %b %Y ",
                                          "%d/%b/%Y:"};

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm parts = {0};
        const char *rest = strptime(text, formats[i], &parts);
        int day = parts.tm_mday;

        if (!rest)
            continue;
        if (parts.tm_year <= 70 || parts.tm_year > LAST_YEAR - 1900)
            return NULL;
        time->has_day = true;
        time->ns = timegm(&parts) * NS_PER_S;
        /* timegm carries a day that the month does not have over to the next. */
        return parts.tm_mday == day ? rest : NULL;
    }
    return text;
}

static const char *parse_time_of_day(const char *text, struct wall_time *time)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%H:%M", &parts);
    bool has_seconds = rest && *rest == ':';

    if (has_seconds)
        rest = strptime(rest, ":%S", &parts);
    if (!rest)
        return NULL;
    time->ns += (parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec) * NS_PER_S;
    time->unit_ns = has_seconds ? NS_PER_S : 60 * NS_PER_S;
    if (has_seconds && (*rest == '.' || *rest == ','))
        for (rest++; isdigit((unsigned char)*rest) && time->unit_ns > 1; rest++)
            time->ns += (*rest - '0') * (time->unit_ns /= 10);
    return rest;
}

/* Other zones' names are not unique, so only the local ones are known. */
static const char *parse_zone(const char *text, struct wall_time *time)
{
    AUTO_FREE char *word = copy_prefix(text, strcspn(text, BLANKS));
    struct tm parts = {0};
    const char *rest;

    tzset();
    time->has_zone = same_text(word, "UTC") || same_text(word, "GMT");
    if (*word && (rest = strptime(text, "%z", &parts))) {
        time->has_zone = true;
        time->zone_s = parts.tm_gmtoff;
        return rest;
    }
    return !*word || time->has_zone || same_text(word, tzname[0]) || same_text(word, tzname[1])
               ? text + strlen(word)
               : NULL;
}

bool parse_wall_time(const char *text, struct wall_time *time, struct error *error)
{
    const char *rest, *zone;

    *time = (struct wall_time){0};
    rest = parse_day(text + strspn(text, BLANKS), time);
    if (rest && (rest = parse_time_of_day(rest, time))) {
        zone = rest + strspn(rest, BLANKS);
        rest = parse_zone(zone, time);
        if (!rest && isalpha((unsigned char)*zone))
            return fail(error, "'%s' is not the local time zone: write its offset, as in +01:00",
                        zone);
    }
    if (!rest || rest[strspn(rest, BLANKS)])
        return fail(error, "'%s' is not a time of day: write 14:05:09.250 or 2027-01-02 14:05:09",
                    text);
    return true;
}

static long local_zone_s(time_t seconds)
{
    struct tm parts = {0};

    localtime_r(&seconds, &parts);
    return parts.tm_gmtoff;
}

size_t wall_time_dates(const struct wall_time *time, uint64_t day, uint64_t dates_ns[2])
{
    uint64_t shown_ns = time->ns + (time->has_day ? 0 : day * NS_PER_DAY);
    time_t shown_s = shown_ns / NS_PER_S;
    size_t count = 0;

    /* The zone is that of the day before, or that of the day after. */
    for (time_t side = -1; side <= 1; side += 2) {
        long zone_s =
            time->has_zone ? time->zone_s : local_zone_s(shown_s + side * SECONDS_PER_DAY);
        uint64_t date_ns = shown_ns - zone_s * NS_PER_S;

        if (shown_s >= zone_s && (time->has_zone || local_zone_s(shown_s - zone_s) == zone_s) &&
            !(count && dates_ns[0] == date_ns))
            dates_ns[count++] = date_ns;
    }
    return count;
}

struct number_text local_date_text(uint64_t date_ns)
{
    time_t seconds = date_ns / NS_PER_S;
    struct number_text result = {0};
    struct tm parts = {0};

    localtime_r(&seconds, &parts);
    strftime(result.text, sizeof result.text, "%F %T.", &parts);
    put_number(result.text + MICROSECONDS_AT, date_ns % NS_PER_S / NS_PER_US,
               LOCAL_DATE_LENGTH - MICROSECONDS_AT, '0');
    return result;
}
