/* Preloaded, this makes Duktape take the same pivots in every run: it seeds them from the time. */
#include <sys/time.h>

int gettimeofday(struct timeval *now, void *zone)
{
    (void)zone;
    *now = (struct timeval){1, 0};
    return 0;
}
