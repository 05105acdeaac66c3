/* Throws with the C++ runtime and unwinder linked in statically, where they cannot be interposed.
 */
#include "case.h"

extern "C" KEEP long step(long value)
{
    EFFECT();
    return value + 1;
}

extern "C" KEEP void descend(int depth)
{
    if (depth == 0)
        throw 1;
    if (depth > 0)
        descend(depth - 1);
    EFFECT();
}

int main()
{
    long caught = 0;
    for (int i = 0; i < 50; i++) {
        try {
            descend(3);
        } catch (int) {
            caught = step(caught);
        }
    }
    CHECK(caught == 50);
    printf("caught %ld\n", caught);
}
