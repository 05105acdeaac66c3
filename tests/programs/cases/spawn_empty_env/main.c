/* posix_spawn and posix_spawnp start children with no environment and no spare descriptors. */
#include "case.h"

#include <errno.h>
#include <spawn.h>

COUNTED(in_child)
COUNTED(in_parent)

int main(int argc, char **argv)
{
    char *arguments[] = {argv[0], "child", NULL}, *nothing[] = {NULL};
    posix_spawn_file_actions_t close_all;
    pid_t child;

    if (argc > 1) {
        CHECK(getenv("PATH") == NULL);
        call_times(in_child, 100);
        return 0;
    }
    CHECK(posix_spawn(&child, argv[0], NULL, NULL, arguments, nothing) == 0);
    wait_for_success(child);
    CHECK(posix_spawnp(&child, argv[0], NULL, NULL, arguments, nothing) == 0);
    wait_for_success(child);
    posix_spawn_file_actions_init(&close_all);
    CHECK(posix_spawn_file_actions_addclosefrom_np(&close_all, 3) == 0);
    CHECK(posix_spawn(&child, argv[0], &close_all, NULL, arguments, nothing) == 0);
    wait_for_success(child);
    CHECK(posix_spawn(&child, "./missing", NULL, NULL, arguments, nothing) == ENOENT);
    call_times(in_parent, 100);
    puts("children done");
    return 0;
}
