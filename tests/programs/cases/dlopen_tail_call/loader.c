/* The tail call returns into this library, so this library's RUNPATH applies. */
#include "case.h"

#include <dlfcn.h>

static KEEP void *load(const char *name)
{
    return dlopen(name, RTLD_NOW);
}

KEEP void *load_in_library(const char *name)
{
    void *plugin = load(name);

    EFFECT();
    return plugin;
}
