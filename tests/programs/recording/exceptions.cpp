/* Exceptions that pass destructors, are thrown again, and cross large frames. */
#include "scenario.h"

extern "C" {

MARKER(cleanup)
MARKER(caught)
MARKER(after)

struct Guard {
    UNTRACED __attribute__((always_inline)) ~Guard()
    {
        cleanup();
    }
};

KEEP void thrower()
{
    throw 1;
}

CALLER(above_thrower, thrower)

KEEP void guarded()
{
    Guard guard;

    above_thrower();
}

KEEP void rethrower()
{
    try {
        above_thrower();
    } catch (int) {
        caught();
        throw;
    }
}

KEEP void large_frame()
{
    char room[200 << 10];

    ESCAPE(room);
    above_thrower();
    EFFECT();
}

#define CATCHER(name, inner)                                                                       \
    KEEP void name()                                                                               \
    {                                                                                              \
        try {                                                                                      \
            inner();                                                                               \
        } catch (int) {                                                                            \
            caught();                                                                              \
        }                                                                                          \
        after();                                                                                   \
        EFFECT();                                                                                  \
    }

CATCHER(catch_plain, above_thrower)
CATCHER(catch_guarded, guarded)
CATCHER(catch_rethrown, rethrower)
CATCHER(catch_large, large_frame)

KEEP void many_exceptions()
{
    repeat_on_request(catch_plain);
}
}
