/* A C program loads the C++ runtime with a plugin, which throws through its C frames. */
#include "case.h"

#include <dlfcn.h>

COUNTED(step)

KEEP void relay(void (*fail)(int))
{
    fail(7);
    EFFECT();
}

int main(void)
{
    void *plugin = dlopen("./libthrower.so", RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin);
    int (*attempt)(typeof(relay) *) = dlsym(plugin, "attempt");

    for (int i = 0; i < 100; i++)
        CHECK(step(attempt(relay)) == 8);
    CHECK(dlclose(plugin) == 0);
    puts("all caught");
    return 0;
}
