/* __builtin_return_address points into the real caller. */
#include "case.h"

#include <dlfcn.h>

static UNTRACED const char *name_of(void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_sname ? info.dli_sname : "?";
}

KEEP void *who_called(void)
{
    EFFECT();
    return __builtin_return_address(0);
}

KEEP void ask(void)
{
    const char *name = name_of(who_called());
    puts(name);
    CHECK(strcmp(name, "ask") == 0);
}

int main(void)
{
    ask();
    ask();
    return 0;
}
