/* A plugin is overwritten in place between dlclose and dlopen: same path, inode and address. */
#include "case.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>

static UNTRACED void install(const char *path)
{
    int from = open(path, O_RDONLY), to = creat("libplugin.so", 0700);

    CHECK(sendfile(to, from, NULL, 1 << 24) > 0);
    CHECK(close(from) == 0 && close(to) == 0);
}

KEEP void use_plugin(const char *name, int times)
{
    void *plugin = dlopen("./libplugin.so", RTLD_NOW);

    CHECK(plugin);
    call_times(dlsym(plugin, name), times);
    CHECK(dlclose(plugin) == 0);
}

int main(void)
{
    for (int i = 0; i < 3; i++) {
        install("libred.so");
        use_plugin("red_step", 10);
        install("libtan.so");
        use_plugin("tan_step", 7);
    }
    puts("all ran");
    return 0;
}
