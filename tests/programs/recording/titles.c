/* Forks a child for each argument, which takes that as its title. All wait for the input to end. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) int serve(void)
{
    return getchar() != EOF;
}

int main(int argc, char **argv)
{
    size_t room = argv[argc - 1] + strlen(argv[argc - 1]) - argv[0];
    char title[256];

    for (int i = 1; i < argc; i++) {
        if (fork() == 0) {
            snprintf(title, sizeof title, "%s", argv[i]);
            memset(argv[0], 0, room);
            snprintf(argv[0], room, "%s", title);
            return serve();
        }
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
