/* Plugins have no path by their first call: one is unlinked, the other is a memfd. */
#include "case.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

int main(void)
{
    char path[64];
    void *red = dlopen("./libred.so", RTLD_NOW);

    CHECK(red && unlink("libred.so") == 0);
    call_times(dlsym(red, "red_step"), 100);
    CHECK(dlclose(red) == 0);

    int memory = memfd_create("plugin", 0);
    CHECK(sendfile(memory, open("libtan.so", O_RDONLY), NULL, 1 << 24) > 0);
    CHECK(unlink("libtan.so") == 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
    void *tan = dlopen(path, RTLD_NOW);
    CHECK(tan && close(memory) == 0);
    call_times(dlsym(tan, "tan_step"), 100);
    puts("both ran");
    return 0;
}
