/* For each number on its input, it locks and allocates that many times, and answers. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept;

/* The block of the last call stays. */
KEEP void serve(void)
{
    pthread_mutex_lock(&table_lock);
    free(kept);
    kept = malloc(24);
    pthread_mutex_unlock(&table_lock);
}

KEEP void in_child(void)
{
    kept = malloc(500);
    execlp("true", "true", NULL);
    abort();
}

int main(void)
{
    char line[32];

    while (fgets(line, sizeof line, stdin)) {
        if (strcmp(line, "fork\n") == 0 && fork() == 0)
            in_child();
        wait(NULL);
        for (long times = strtol(line, NULL, 10); times > 0; times--)
            serve();
        puts("done");
        fflush(stdout);
    }
    return 0;
}
