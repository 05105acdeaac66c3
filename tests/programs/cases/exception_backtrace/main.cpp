/* A library call throws, and destructors walk the stack while it is being unwound. */
#include "case.h"

#include <cstdint>
#include <stdexcept>
#include <string>
#include <unwind.h>

static long walks_to_main;
static void *main_start;
/* Empty, as clang's -finstrument-functions cannot link libstdc++ 14's making of one from a text. */
static const std::string no_number;

/* Personality routines, such as LuaJIT's, find their own frame by its CFA. */
static UNTRACED _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *)
{
    CHECK(_Unwind_GetCFA(frame) % sizeof(void *) == 0);
    walks_to_main += _Unwind_GetRegionStart(frame) == (uintptr_t)main_start;
    return _URC_NO_REASON;
}

extern "C" KEEP void look_around()
{
    _Unwind_Backtrace(visit, nullptr);
    EFFECT();
}

struct Guard {
    UNTRACED __attribute__((always_inline)) ~Guard()
    {
        look_around();
    }
};

extern "C" KEEP int descend(int depth)
{
    Guard guard;

    return depth ? descend(depth - 1) + 1 : std::stoi(no_number);
}

extern "C" KEEP void afterwards()
{
    EFFECT();
}

extern "C" KEEP int catch_all()
{
    int caught = 0;

    for (int i = 0; i < 50; i++) {
        try {
            descend(3);
        } catch (const std::invalid_argument &) {
            caught++;
        }
        afterwards();
    }
    return caught;
}

int main()
{
    int caught;

    main_start = (void *)main;
    caught = catch_all();
    printf("caught %d, and saw main %ld times\n", caught, walks_to_main);
    return 0;
}
