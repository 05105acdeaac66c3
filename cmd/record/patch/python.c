#include "cmd/record/patch/python.h"

#include "libmcount/abi/python.h"
#include "utils/symbol/standard_library.h"

static bool is_python_main(const char *name)
{
    return same_text(name, "Py_BytesMain");
}

bool is_python_itself(const struct numbered_binary *binary)
{
    struct dynamic_symbol found;

    return numbered_is_intact(binary) &&
           ((linkage_find(&binary->linkage,
                          &(struct dynamic_symbol){.name = PYTHON_SIGN, .version = ""}, &found) &&
             found.is_defined) ||
            linkage_imports(&binary->linkage, is_python_main));
}

static bool is_of_python_interface(const char *name)
{
    return starts_with(name, "Py") || starts_with(name, "_Py");
}

bool is_python_extension(const struct numbered_binary *binary)
{
    return !binary->module.is_program && !is_python_itself(binary) &&
           linkage_imports(&binary->linkage, is_of_python_interface);
}

bool is_worth_showing_in_python(const struct numbered_binary *library)
{
    static const char *const of_languages[] = {
        "libm.so*",      "libmvec.so*", "libpthread.so*", "libdl.so*",  "librt.so*",
        "libstdc++.so*", "libc++.so*",  "libc++abi.so*",  RUNTIME_NAME, NULL};

    return !is_support_library(library->module.path) &&
           !matches_any_glob(basename(library->module.path), of_languages) &&
           !is_python_itself(library);
}
