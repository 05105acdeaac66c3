/* dlopen searches the RUNPATH and $ORIGIN of its caller, be it the program or a library. */
#include "case.h"

#include <dlfcn.h>

void *load_from_library(const char *name);

KEEP void *load_from_program(const char *name)
{
    void *plugin = dlopen(name, RTLD_NOW);

    EFFECT();
    return plugin;
}

static UNTRACED void use(void *plugin, const char *name)
{
    CHECK(plugin);
    call_times(dlsym(plugin, name), 100);
    CHECK(dlclose(plugin) == 0);
}

int main(void)
{
    use(load_from_program("libred.so"), "red_step");
    use(load_from_program("$ORIGIN/lib/libred.so"), "red_step");
    use(load_from_library("libtan.so"), "tan_step");
    use(load_from_library("$ORIGIN/private/libtan.so"), "tan_step");
    puts("all found");
    return 0;
}
