/* No hook may change a register of SVE. $MODES has n for the normal mode and s for streaming. */
#include "case.h"

enum { SLOTS = 32 + 16 + 1, SLOT_SIZE = 256, CALLEES = 3 };

int call_between(const void *before, void *after, long is_streaming, int callee);

int main(void)
{
    static unsigned char before[SLOTS][SLOT_SIZE], wanted[SLOTS][SLOT_SIZE];
    static unsigned char after[SLOTS][SLOT_SIZE];

    for (int slot = 0; slot < SLOTS; slot++)
        memset(before[slot], slot ? slot : 0xa5, SLOT_SIZE);
    for (const char *mode = getenv("MODES"); mode && *mode; mode++) {
        memset(wanted, 0, sizeof wanted);
        call_between(before, wanted, *mode == 's', -1);
        for (int callee = 0; callee < CALLEES; callee++) {
            memset(after, 0, sizeof after);
            CHECK(call_between(before, after, *mode == 's', callee) == (*mode == 's'));
            CHECK(memcmp(after, wanted, sizeof after) == 0);
        }
    }
    return 0;
}
