/* An AddressSanitizer build uses the heap, a thread, longjmp and a child. */
#include "case.h"

#include <pthread.h>
#include <setjmp.h>

KEEP char *make_item(int number)
{
    char text[32];

    snprintf(text, sizeof text, "%d", number);
    return strdup(text);
}

KEEP void jump(jmp_buf target)
{
    longjmp(target, 1);
}

KEEP void *work(void *unused)
{
    jmp_buf target;

    if (!setjmp(target))
        jump(target);
    for (int i = 0; i < 1000; i++) {
        char *item = make_item(i);
        CHECK(atoi(item) == i);
        free(item);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;

    work(NULL);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0) {
        work(NULL);
        _exit(0);
    }
    wait_for_success(child);
    puts("all done");
    return 0;
}
