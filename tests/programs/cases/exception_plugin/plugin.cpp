/* Throws and catches on either side of a callback. */
#include "case.h"

KEEP void fail(int code)
{
    throw code;
}

extern "C" KEEP int attempt(void (*relay)(void (*)(int)))
{
    try {
        relay(fail);
    } catch (int code) {
        return code;
    }
    return 0;
}
