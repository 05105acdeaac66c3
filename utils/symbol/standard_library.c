#include "utils/symbol/standard_library.h"

#include <ctype.h>

#include "utils/base/text.h"
#include "utils/symbol/name.h"
#include "utils/symbol/source_name.h"

#define DIGITS "0123456789"

bool is_support_library(const char *path)
{
    static const char *const names[] = {
        "libc.so*",         "libc-[0-9]*",   "ld-*.so*",     "libgcc_s[.-]*", "libunwind[.-]*",
        "lib[almt]san.so*", "libhwasan.so*", "libubsan.so*", "libclang_rt.*", NULL};

    return matches_any_glob(basename(path), names);
}

static bool is_standard_module(const char *path)
{
    static const char *const names[] = {"libstdc++.so*", "libc++.so*", "libc++abi.so*",
                                        "libstd-????????????????.so", NULL};

    return matches_any_glob(basename(path), names);
}

static bool is_standard_file(const char *file)
{
    static const char *const paths[] = {
        /* C++ headers as they are installed, and the trees in which the libraries are built. */
        "*/include/c++/[0-9]*/*", "*/include/*-*/c++/[0-9]*/*", "*/include/*c++/v[0-9]/*",
        "*/include/g++-v[0-9]*/*", "*/libstdc++-v3/*", "*/libcxx/include/*", "*/libcxx/src/*",
        "*/third_party/libc++/*", "*/libcxxabi/src/*", "*/lib/gcc/*/include/c++/*",
        /* Rust's, from rustup or a distribution, with the crates that it is built from. */
        "/rustc/*/library/*", "*/rustlib/src/rust/library/*", "*/rustc-[0-9]*/library/*",
        "*/rustc-[0-9]*/vendor/*", "/rust/deps/*", "/cargo/registry/src/*/hashbrown-*", NULL};
    /* A relative path can start with any of those folders. */
    AUTO_FREE char *path = format_text("%s%s", *file == '/' ? "" : "/", file);

    return matches_any_glob(path, paths);
}

/* A function that is not mangled, or the outermost name of one that is. */
static bool is_reserved_name(const char *name)
{
    static const char *const of_libc[] = {"__cxa_atexit", "__cxa_at_quick_exit", "__cxa_finalize",
                                          "__cxa_thread_atexit_impl", NULL};
    static const char *const prefixes[] = {"__gnu_cxx",
                                           "__gnu_debug",
                                           "__gnu_internal",
                                           "__gnu_parallel",
                                           "__gnu_pbds",
                                           "__pstl",
                                           "__cxxabiv1",
                                           "__cxa_",
                                           "__gxx_",
                                           "execute_native_thread_routine",
                                           "__dynamic_cast",
                                           "__gthread_",
                                           "__libcpp_",
                                           "__rust_",
                                           "__rdl_",
                                           "rust_begin_unwind",
                                           "rust_eh_personality",
                                           NULL};

    return (starts_with_any(name, prefixes) && !starts_with_any(name, of_libc)) ||
           same_text(name, "rust_panic");
}

/* By the Itanium ABI's mangling, in which the outermost scope comes first. */
static bool is_standard_cxx(const char *encoding)
{
    /* No program may replace the placement forms of new and delete. */
    static const char *const placements[] = {"n[wa]mPv", "d[la]PvS_", NULL};
    const char *at = encoding;

    /* A thunk's offsets come before its function. */
    if (*at == 'T')
        at += 1 + strspn(at + 1, "chvn_" DIGITS);
    /* So do the marks of a local name, of internal linkage, and of a method's qualifiers. */
    at += strspn(at, "ZL");
    if (*at == 'N')
        at += 1 + strspn(at + 1, "rVKRO");
    if (*at == 'S')
        return at[1] && strchr("tabsiod", at[1]);
    if (!isdigit((unsigned char)*at))
        return matches_any_glob(encoding, placements);
    at += strspn(at, DIGITS);
    /* An abridged symbol has its scopes as text. */
    return starts_with(at, "std::") || is_reserved_name(at);
}

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

static bool is_standard_crate(const char *name, size_t length)
{
    static const char *const crates[] = {"core",         "alloc",       "std",
                                         "std_detect",   "hashbrown",   "compiler_builtins",
                                         "panic_unwind", "panic_abort", "__rustc"};

    for (size_t i = 0; i < COUNT_OF(crates); i++)
        if (strlen(crates[i]) == length && strncmp(name, crates[i], length) == 0)
            return true;
    return false;
}

static bool is_legacy_rust(const char *symbol)
{
    const size_t hash_digits = 16, tail = strlen("17h") + hash_digits + strlen("E");
    size_t length = symbol_stem_length(symbol);

    return starts_with(symbol, "_ZN") && length > tail &&
           starts_with(symbol + length - tail, "17h") &&
           strspn(symbol + length - 1 - hash_digits, DIGITS "abcdef") == hash_digits;
}

/*
 * <Type as Trait> does not say where the impl is. But it is spelled as in the source, without the
 * arguments of an instance, so a user's impl names something of the user's.
 */
static bool is_standard_legacy_rust(const char *symbol)
{
    AUTO_FREE char *name = full_name(symbol);

    if (*name != '<')
        return is_standard_crate(name, word_length(name));
    for (const char *at = name + 1; *at;) {
        size_t length = word_length(at);

        if (length && at[-1] != ':' && starts_with(at + length, "::") &&
            !is_standard_crate(at, length))
            return false;
        at += length ?: 1;
    }
    return true;
}

static const char *skip_disambiguator(const char *at)
{
    return *at == 's' ? strchrnul(at, '_') + !!strchr(at, '_') : at;
}

/* A v0 path starts with the crate that defines it, even for an impl. */
static bool is_standard_v0_rust(const char *symbol)
{
    const char *at = symbol + strlen("_R");
    char *name;
    size_t length;

    while (*at && at[1] && strchr("NIMX", *at))
        at = *at == 'N' ? at + 2 : skip_disambiguator(at + 1);
    /* The exception is a method that a trait provides, which starts with the type. */
    if (*at == 'Y') {
        AUTO_FREE char *whole = full_name(symbol);
        const char *trait = rust_trait_of(whole);

        return trait && is_standard_crate(trait, word_length(trait));
    }
    if (*at != 'C')
        return false;
    length = strtoul(skip_disambiguator(at + 1), &name, 10);
    return is_standard_crate(name + (*name == '_'), length);
}

/* A built-in function has the file of its extension module, or none if the interpreter has it. */
static bool is_standard_python(const char *name, const char *file)
{
    static const char *const paths[] = {"<frozen *>", "*/lib*/python3.[0-9]*/*",
                                        "*/lib*/python3[0-9]*.zip/*", NULL};
    static const char *const packages[] = {"*/site-packages/*", "*/dist-packages/*", NULL};
    /* What the library compiles as it runs, and the import hooks that come with an environment. */
    static const char *const names[] = {"namedtuple_*",      "*__create_fn__", "*.find_spec",
                                        "_distutils_hack.*", "_virtualenv.*",  NULL};

    return !*file || matches_any_glob(name, names) ||
           (matches_any_glob(file, paths) && !matches_any_glob(file, packages));
}

bool is_of_standard_library(const char *symbol, const char *module, const char *file)
{
    if (python_name(symbol))
        return is_standard_python(python_name(symbol), file);
    if (is_standard_module(module))
        return true;
    if (*file)
        return is_standard_file(file);
    if (starts_with(symbol, "_R"))
        return is_standard_v0_rust(symbol);
    if (is_legacy_rust(symbol))
        return is_standard_legacy_rust(symbol);
    return starts_with(symbol, "_Z") ? is_standard_cxx(symbol + 2) : is_reserved_name(symbol);
}
