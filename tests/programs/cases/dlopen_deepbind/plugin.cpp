/* Does what is dangerous for a library that does not see the runtime's wrappers. */
#include "case.h"

#include <dlfcn.h>
#include <pthread.h>

extern "C" {

COUNTED(plugin_step)

KEEP void plugin_fail()
{
    throw 1;
}

/* The loader goes by the return address, to know the namespace. */
KEEP void *look_up(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

KEEP int plugin_run()
{
    pthread_key_t key;
    int caught = 0;

    CHECK(pthread_key_create(&key, nullptr) == 0 && !pthread_getspecific(key));
    call_times(plugin_step, 100);
    for (int i = 0; i < 10; i++) {
        try {
            plugin_fail();
        } catch (int) {
            caught++;
        }
    }
    CHECK(look_up("atoi") == (void *)atoi);
    CHECK(!dlopen("./missing.so", RTLD_NOW) && dlerror());
    return caught;
}
}
