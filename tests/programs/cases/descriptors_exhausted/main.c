/* With no descriptor free, starts a thread, forks, and makes the first calls into libraries. */
#include "case.h"
#include "descriptors.h"

#include <dlfcn.h>
#include <pthread.h>

long linked_step(long value);

COUNTED(step)

KEEP void *work(void *unused)
{
    call_times(step, 50000);
    return unused;
}

int main(void)
{
    pthread_t thread;
    void *plugin = dlopen("./libloaded.so", RTLD_NOW);

    CHECK(plugin);
    exhaust_descriptors();
    work(NULL);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0) {
        work(NULL);
        _exit(0);
    }
    wait_for_success(child);
    call_times(linked_step, 100);
    call_times(dlsym(plugin, "loaded_step"), 100);
    puts("all done");
    return 0;
}
