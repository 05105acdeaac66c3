/* Each test runs in a folder of its own, on a library that is built and split there. */
#include "tests/support/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/record/symbols/sigbus_guard.h"
#include "utils/base/memory.h"
#include "utils/symbol/binary.h"
#include "utils/symbol/debug_file.h"
#include "utils/symbol/source.h"

static void shell(const char *command)
{
    assert_int_equal(system(command), 0);
}

static int enter_folder(void **state)
{
    *state = format_text("%s/ftr-test-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
    return !mkdtemp(*state) || chdir(*state) || setenv("FOLDER", *state, true);
}

static int remove_folder(void **state)
{
    free(*state);
    return chdir("/") || system("rm -r \"$FOLDER\"");
}

static void build(const char *build_id)
{
    AUTO_FREE char *command =
        format_text("printf '\\nstatic void hidden(void) {}' >app.c && "
                    "gcc -g -shared -nostdlib -Wl,--build-id=%s,-Ttext=0x5000 app.c -o app && "
                    "objcopy --only-keep-debug app app.debug && "
                    "objcopy --strip-all --add-gnu-debuglink=app.debug app",
                    build_id);

    shell(command);
}

static bool is_found(void)
{
    AUTO_FREE char *path = allocated(realpath("app", NULL));
    struct mapped_file *file = mapped_file_open(path);
    struct mapped_file *found = open_debug_file(file->elf, path, "root");
    bool is_there = found;

    mapped_file_release(found);
    mapped_file_release(file);
    return is_there;
}

TEST(found_by_build_id)
{
    build("0xabcdef01");
    shell("mkdir -p root/.build-id/ab && mv app.debug root/.build-id/ab/cdef01.debug");
    assert_true(is_found());
    build("0xabcdef02");
    shell("mv app.debug root/.build-id/ab/cdef02.debug && cd root/.build-id/ab && "
          "mv cdef01.debug cdef02.debug");
    assert_false(is_found());
}

TEST(found_by_debuglink)
{
    build("none");
    assert_true(is_found());
    shell("mkdir .debug && mv app.debug .debug");
    assert_true(is_found());
    shell("mkdir -p \"root$(pwd -P)\" && mv .debug/app.debug \"root$(pwd -P)\"");
    assert_true(is_found());
    shell("echo >>\"root$(pwd -P)/app.debug\"");
    assert_false(is_found());
    shell("mkfifo app.debug");
    assert_false(is_found());
}

TEST(gives_names_and_lines)
{
    AUTO_FREE char *file = NULL;
    struct binary *binary;
    uint64_t line = 0;

    build("0xabcdef01");
    binary = binary_create(open("app", O_RDONLY), "app");
    assert_string_equal(binary_build_id(binary), "abcdef01");
    assert_string_equal(binary_function_at(binary, 0x5001).name, "hidden");
    file = binary_source_of(binary, 0x5000, &line);
    assert_string_equal(basename(file ?: ""), "app.c");
    assert_int_equal(line, 2);
    binary_destroy(binary);

    shell("rm app.debug");
    binary = binary_create(open("app", O_RDONLY), "app");
    assert_string_equal(binary_function_at(binary, 0x5001).name, "");
    assert_int_equal(binary_function_at(binary, 0x5001).address, 0x5000);
    binary_destroy(binary);
}

TEST(may_shrink_while_it_is_read)
{
    struct source_index *sources;
    uint64_t line = 0;
    struct mapped_file *file;

    build("0xabcdef01");
    file = mapped_file_open("app.debug");
    sources = source_index_create(file, file->path);
    sigbus_guard_install();
    shell(": >app.debug");
    assert_null(source_index_find(sources, 0x5000, &line));
    source_index_destroy(sources);
    mapped_file_release(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(found_by_build_id, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(found_by_debuglink, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(gives_names_and_lines, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(may_shrink_while_it_is_read, enter_folder, remove_folder),
    };

    elf_version(EV_CURRENT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
