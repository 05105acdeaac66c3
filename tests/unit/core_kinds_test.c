/* The PMUs of a hybrid processor, in a folder like the one in perf's intel-hybrid.txt. */
#include "tests/support/unit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/record/counters/core_kinds.h"

static void put_file(const char *folder, const char *name, const char *text)
{
    AUTO_FREE char *path = format_text("%s/%s", folder, name);
    FILE *file;

    mkdir(folder, S_IRWXU);
    file = allocated(fopen(path, "w"));
    fputs(text, file);
    fclose(file);
}

TEST(each_kind_of_core_gets_an_event)
{
    char folder[] = "/tmp/ftr-pmus-XXXXXX";
    struct perf_event_attr attributes = {0};
    struct counter_spec spec = {PERF_COUNT_HW_INSTRUCTIONS, .type = PERF_TYPE_HARDWARE};
    struct core_kinds kinds;

    assert_int_equal(chdir(mkdtemp(folder)), 0);
    put_file("cpu", "type", "4\n");
    core_kinds_find(&kinds, folder);
    assert_int_equal(kinds.count, 0);
    put_file("cpu_core", "type", "4\n");
    put_file("cpu_core", "cpus", "0-15\n");
    put_file("cpu_atom", "type", "8\n");
    put_file("cpu_atom", "cpus", "16,18-23,2000\n");
    core_kinds_find(&kinds, folder);
    for (const char *const *path =
             (const char *[]){"cpu/type", "cpu", "cpu_core/type", "cpu_core/cpus", "cpu_core",
                              "cpu_atom/type", "cpu_atom/cpus", "cpu_atom", folder, NULL};
         *path; path++)
        remove(*path);

    assert_int_equal(kinds.count, 2);
    assert_int_equal(cpu_list_count(&kinds.all[0].cpus), 8);
    assert_false(cpu_list_has(&kinds.all[0].cpus, 17));
    assert_int_equal(cpu_list_count(&kinds.all[1].cpus), 16);
    spec.pmus[0] = kinds.all[0].pmu;
    spec.pmus[1] = kinds.all[1].pmu;
    assert_int_equal(counter_events(&spec), 2);
    counter_describe(&spec, 0, &attributes);
    assert_int_equal(attributes.config, 0x800000001);
    counter_describe(&spec, 1, &attributes);
    assert_int_equal(attributes.config, 0x400000001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_kind_of_core_gets_an_event)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
