/* Each of 256 functions calls each of them, so there are 65,536 pairs of a caller and a callee. */
#include "case.h"

#include <execinfo.h>

enum { COUNT = 256, MOST_FRAMES = 64 };
enum task { RETURN, CALL_ALL, FAIL_IN_NEXT, FAIL };

typedef void function_t(task);
extern function_t *const functions[COUNT];
static int depths;

extern "C" KEEP void release()
{
    EFFECT();
}

struct Guard {
    UNTRACED __attribute__((always_inline)) ~Guard()
    {
        release();
    }
};

extern "C" KEEP void fail()
{
    void *frames[MOST_FRAMES];
    Guard guard;

    depths += backtrace(frames, MOST_FRAMES);
    throw 1;
}

template <int number>
KEEP void function(task what)
{
    for (int i = 0; what == CALL_ALL && i < COUNT; i++)
        functions[i](RETURN);
    if (what == FAIL_IN_NEXT)
        functions[(number + 1) % COUNT](FAIL);
    if (what == FAIL)
        fail();
    __asm__ volatile("" : : "r"(number));
}

#define FOUR(first)                                                                                \
    function<first>, function<(first) + 1>, function<(first) + 2>, function<(first) + 3>
#define SIXTEEN(first) FOUR(first), FOUR((first) + 4), FOUR((first) + 8), FOUR((first) + 12)
#define SIXTY_FOUR(first)                                                                          \
    SIXTEEN(first), SIXTEEN((first) + 16), SIXTEEN((first) + 32), SIXTEEN((first) + 48)
function_t *const functions[COUNT] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128),
                                      SIXTY_FOUR(192)};

int main()
{
    int caught = 0;

    for (function_t *each : functions)
        each(CALL_ALL);
    for (function_t *each : functions) {
        try {
            each(FAIL_IN_NEXT);
        } catch (int) {
            caught++;
        }
    }
    printf("caught %d, with %d frames\n", caught, depths);
    return 0;
}
