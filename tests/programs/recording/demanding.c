/*
 * Has the recorder do a little of everything that takes a resource: a plugin, busy threads and
 * another program. With -DPLUGIN it is the plugin.
 */
#include "case.h"

#ifdef PLUGIN
COUNTED(plugin_step)
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>

#ifndef STEPS
#define STEPS 20000
#endif

enum { THREADS = 2, STATUS = 7 };

COUNTED(thread_step)
COUNTED(child_step)

KEEP void *work(void *unused)
{
    call_times(thread_step, STEPS);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    void *plugin;
    pid_t child;

    if (argc > 1) {
        call_times(child_step, 5);
        return 0;
    }
    CHECK(write(STDOUT_FILENO, "began\n", 6) == 6);
    plugin = dlopen("./plugin.so", RTLD_NOW);
    CHECK(plugin);
    call_times(dlsym(plugin, "plugin_step"), 3);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    child = fork();
    if (child == 0)
        _exit(execl("./twin", argv[0], "child", (char *)NULL));
    wait_for_success(child);
    CHECK(close(creat("ended", 0600)) == 0);
    return STATUS;
}
#endif
