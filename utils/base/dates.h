/* Dates and times of day, as logs have them. A date is a number of nanoseconds since 1970, in UTC.
 */
#ifndef FTR_UTILS_BASE_DATES_H
#define FTR_UTILS_BASE_DATES_H

#include "utils/base/units.h"

#define NS_PER_DAY (24 * 3600 * NS_PER_S)

/* What a clock on the wall shows. Without a day, or without a zone, it can mean several dates. */
struct wall_time {
    uint64_t ns;      /* since 1970 on that clock or, without a day, since midnight */
    uint64_t unit_ns; /* of its last digit */
    int32_t zone_s;   /* east of UTC */
    bool has_day;
    bool has_zone; /* if not, it is local time */
};

/* "14:05", "14:05:09.250", "2027-01-02T14:05:09Z", and the dates of nginx and redis. */
bool parse_wall_time(const char *text, struct wall_time *time, struct error *error);

/*
 * Gives the dates, rising, at which a clock shows that time; on `day`, which counts from 1970, if
 * it has no day of its own. Where summer time starts or ends, there can be none or two.
 */
size_t wall_time_dates(const struct wall_time *time, uint64_t day, uint64_t dates_ns[2]);

/* "2027-01-02 14:05:09.250000", in local time. */
struct number_text local_date_text(uint64_t date_ns);
/* The places in that text. */
enum { TIME_OF_DAY_AT = 11, MICROSECONDS_AT = 20, LOCAL_DATE_LENGTH = 26 };

#endif
