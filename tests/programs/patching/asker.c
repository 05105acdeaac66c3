/* With -DLINKAGE=static or extern, a library function that has another one name its caller. */
#include "case.h"

#include <dlfcn.h>

const char *ask(int flags);

#ifdef LINKAGE
LINKAGE KEEP const char *name_caller(int flags)
{
    Dl_info caller;

    CHECK(flags && dladdr(__builtin_return_address(0), &caller));
    return caller.dli_fname;
}

KEEP const char *ask(int flags)
{
    return name_caller(flags | 1);
}

#else
int main(void)
{
    puts(ask(0));
    return 0;
}
#endif
