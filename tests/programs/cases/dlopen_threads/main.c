/* Two threads load and unload plugins, which keep taking over each other's addresses. */
#include "case.h"

#include <dlfcn.h>
#include <pthread.h>

struct job {
    const char *path, *name;
    int times;
};

KEEP void *worker(void *argument)
{
    const struct job *job = argument;

    for (int i = 0; i < 100; i++) {
        void *plugin = dlopen(job->path, RTLD_NOW);
        CHECK(plugin);
        call_times(dlsym(plugin, job->name), job->times);
        CHECK(dlclose(plugin) == 0);
        sched_yield();
    }
    return NULL;
}

int main(void)
{
    struct job red = {"./libred.so", "red_step", 10}, tan = {"./libtan.so", "tan_step", 7};
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, worker, &red) == 0);
    worker(&tan);
    pthread_join(thread, NULL);
    puts("all ran");
    return 0;
}
