/* Throws through destructors that throw and catch on their own, then rethrows. */
#include "case.h"

static int released;

extern "C" KEEP void fail(int code)
{
    if (code)
        throw code;
}

extern "C" KEEP void release()
{
    try {
        fail(-1);
    } catch (int) {
        released++;
    }
}

struct Guard {
    ~Guard()
    {
        release();
    }
};

extern "C" KEEP void guarded(int depth)
{
    Guard guard;
    if (depth == 0)
        fail(42);
    else
        guarded(depth - 1);
}

extern "C" KEEP void relay()
{
    try {
        guarded(2);
    } catch (...) {
        throw;
    }
}

int main()
{
    int caught = 0;
    for (int i = 0; i < 100; i++) {
        try {
            relay();
        } catch (int code) {
            caught += code == 42;
        }
    }
    CHECK(caught == 100 && released == 300);
    printf("caught %d, released %d\n", caught, released);
}
