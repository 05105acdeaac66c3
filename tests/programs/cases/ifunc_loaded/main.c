/* A plugin's ifunc resolver runs inside dlopen, before the plugin is fully loaded. */
#include "case.h"

#include <dlfcn.h>

int main(void)
{
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen("./libchoice.so", RTLD_NOW);
        CHECK(plugin);
        call_times(dlsym(plugin, "library_step"), 100);
        CHECK(dlclose(plugin) == 0);
    }
    puts("resolved");
    return 0;
}
