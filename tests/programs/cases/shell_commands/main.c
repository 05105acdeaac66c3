/* system and popen start the program again through a shell. */
#include "case.h"

COUNTED(in_child)

KEEP void run_system(void)
{
    int status = system("./app child");

    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 5);
}

KEEP void run_popen(void)
{
    char line[64];
    FILE *child = popen("./app child", "r");

    CHECK(child && fgets(line, sizeof line, child));
    printf("read: %s", line);
    int status = pclose(child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 5);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        call_times(in_child, 100);
        printf("%s %s HOME\n", argv[1], getenv("HOME") ? "with" : "without");
        return 5;
    }
#ifdef CLEAR_ENVIRONMENT
    clearenv();
#endif
    run_system();
    run_popen();
    return 0;
}
