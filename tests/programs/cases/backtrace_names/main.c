/* backtrace() sees the program's real callers, with no frame added or missing. */
#include "case.h"

#include <dlfcn.h>
#include <execinfo.h>

static UNTRACED const char *name_of(void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_sname ? info.dli_sname : "?";
}

KEEP void inner(void)
{
    static const char *const expected[] = {"inner", "middle", "outer", "main"};
    void *frames[32];

    CHECK(backtrace(frames, 32) >= 4);
    for (int i = 0; i < 4; i++) {
        puts(name_of(frames[i]));
        CHECK(strcmp(name_of(frames[i]), expected[i]) == 0);
    }
}

KEEP void middle(void)
{
    inner();
    EFFECT();
}

KEEP void outer(void)
{
    middle();
    EFFECT();
}

int main(void)
{
    outer();
    outer();
    return 0;
}
