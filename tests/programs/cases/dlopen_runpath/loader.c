/* Loads plugins from a folder that only this library's RUNPATH names. */
#include "case.h"

#include <dlfcn.h>

KEEP void *load_from_library(const char *name)
{
    void *plugin = dlopen(name, RTLD_NOW);

    EFFECT();
    return plugin;
}
