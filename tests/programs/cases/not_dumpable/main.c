/* Closes its /proc files to its own user, then starts a thread, a child and a plugin. */
#include "case.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>

COUNTED(step)

KEEP void *work(void *unused)
{
    call_times(step, 20000);
    return unused;
}

int main(void)
{
    pthread_t thread;

    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    work(NULL);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0) {
        work(NULL);
        _exit(0);
    }
    wait_for_success(child);
    void *plugin = dlopen("./libred.so", RTLD_NOW);
    CHECK(plugin);
    call_times(dlsym(plugin, "red_step"), 100);
    CHECK(prctl(PR_GET_DUMPABLE) == 0);
    puts("all done");
    return 0;
}
