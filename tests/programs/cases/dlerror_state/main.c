/* dlerror reports only what the program did, and traced calls do not clear it. */
#include "case.h"

#include <dlfcn.h>

COUNTED(step)

int main(void)
{
    CHECK(dlerror() == NULL);
    void *plugin = dlopen("./libred.so", RTLD_NOW);
    CHECK(plugin && dlerror() == NULL);
    long (*red_step)(long) = dlsym(plugin, "red_step");

    CHECK(dlopen("./libmissing.so", RTLD_NOW) == NULL);
    call_times(red_step, 100);
    call_times(step, 50000);
    pid_t child = fork();
    const char *message = dlerror();
    CHECK(message && strstr(message, "libmissing.so"));
    if (child == 0)
        _exit(0);
    wait_for_success(child);
    puts(message);
    CHECK(dlerror() == NULL);
    CHECK(dlclose(plugin) == 0 && dlerror() == NULL);
    return 0;
}
