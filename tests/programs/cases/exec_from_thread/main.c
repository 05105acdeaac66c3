/* A thread execs while the main thread and another wait inside calls. */
#include "case.h"

#include <pthread.h>

static pthread_barrier_t together;

COUNTED(before_exec)
COUNTED(after_exec)

KEEP void *linger(void *unused)
{
    call_times(before_exec, 100);
    pthread_barrier_wait(&together);
    while (pause() < 0)
        continue;
    return unused;
}

KEEP void *replace(void *path)
{
    call_times(before_exec, 100);
    pthread_barrier_wait(&together);
    execl(path, path, "again", (char *)NULL);
    _exit(1);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc > 1) {
        call_times(after_exec, 100);
        puts("second image done");
        return 0;
    }
    stop_profiling_timer();
    pthread_barrier_init(&together, NULL, 3);
    CHECK(pthread_create(&thread, NULL, linger, NULL) == 0);
    CHECK(pthread_create(&thread, NULL, replace, argv[0]) == 0);
    linger(NULL);
    return 1;
}
