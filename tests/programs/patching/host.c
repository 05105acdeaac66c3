/* Loads plugin.c: first to unload it again, then to call it through a PLT entry that was unbound.
 */
#include "case.h"

#include <dlfcn.h>

long late(long value);

static int count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;

    for (int letter; (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    fclose(maps);
    return count;
}

int main(void)
{
    int mappings = count_mappings();

    for (int round = 0; round < 20; round++)
        CHECK(dlclose(dlopen("./libplugin.so", RTLD_NOW)) == 0);
    CHECK(count_mappings() < mappings + 10);
    CHECK(dlopen("./libplugin.so", RTLD_LAZY | RTLD_GLOBAL));
    CHECK(late(late(late(0))) == 3);
    return 0;
}
