#include "utils/analysis/heap/library_data.h"

#include "utils/base/text.h"
#include "utils/symbol/name.h"
#include "utils/symbol/standard_library.h"

enum role {
    ROLE_UNKNOWN,
    ROLE_PROGRAM,
    ROLE_NEUTRAL,
    ROLE_KEEPS,      /* all that is allocated under it */
    ROLE_RUST_START, /* likewise, unless it has gone on to the program */
    ROLE_RUST_MAIN,
    /* The rest are of the C library. */
    ROLE_LOADER,
    ROLE_HANDS_OVER,
    ROLE_NAMELESS,
    ROLE_OTHER_LIBC,
};

enum verdict { VERDICT_NONE, OF_PROGRAM, OF_LIBRARY };

/* As plain_name gives them. Each has a counterpart, such as free or fclose, that the caller owes.
 */
static const char *const handing_over[] = {
    /* Texts. */
    "strdup", "strndup", "wcsdup", "getline", "getdelim", "*asprintf*", "*scanf*", "realpath*",
    "canonicalize_file_name", "getcwd*", "get_current_dir_name", "tempnam", "backtrace_symbols",
    "argz_*", "envz_*",
    /* Streams and folders. A stream in memory grows as it is written, and fclose hands it over. */
    "fopen*", "fdopen", "popen", "tmpfile*", "fmemopen", "open_*memstream", "fclose", "setmntent",
    "*opendir*", "alloc_dir", "scandir*", "fts*", "glob*", "wordexp",
    /* Other objects. */
    "*alloc", "reallocarray", "*memalign", "obstack_*", "regcomp", "regexec", "re_*", "tsearch",
    "hcreate*", "getaddrinfo", "getifaddrs*", "if_nameindex", "iconv_open", "newlocale",
    "duplocale", "catopen", "posix_spawn_file_actions_*", "pthread_attr_*", "pthread_getattr_np",
    /* These call a function of the program's, which may have left by a tail call. */
    "start_thread", "clone*", "libc_start_*", NULL};

/* What those functions set up once, on their way. */
static const char *const libc_caches[] = {"*doallocate",   "nss_database_*",
                                          "nss_module_*",  "nss_action_*",
                                          "resolv_co*",    "res_*init*",
                                          "check_pf",      "gaiconf_*",
                                          "gconv_load_*",  "gconv_find_*",
                                          "gconv_*_conf",  "wcsmbs_*",
                                          "nl_*",          "tz*",
                                          "nscd_get_map*", "getpw*",
                                          "pthread_once*", NULL};

static const char *const standard_caches[] = {
    /* C++: the pool for exceptions, locales, the standard streams and time zones. */
    "_GLOBAL__sub_I_eh_alloc*", "std::locale::_Impl::*", "std::locale::locale(char const\\*)",
    "std::locale::global(*", "std::__use_cache<*", "std::__1::locale::*", "std::ios_base::Init::*",
    "std::ios_base::sync_with_stdio(*", "std::chrono::*tzdb*", "__cxa_get_globals*",
    "__cxa_thread_atexit",
    /* Rust: the standard streams, the threads' records, and the symbols of backtraces. */
    "std::io::stdio::stdin", "std::io::stdio::stdout", "std::io::stdio::_print",
    "std::thread::current::*", "std::sys*::stack_overflow::*", "std::sys*::register_dtor*",
    "std::sys::thread_local::destructors::*", "*std::backtrace_rs::symbolize::*", NULL};

/* Rust's library has its own copies of these crates, which only their callers tell apart. */
static const char *const backtrace_crates[] = {"*gimli::*", "*addr2line::*", NULL};

/* "fopen" of _IO_new_fopen, and "strdup" of __GI___strdup. */
static const char *plain_name(const char *symbol)
{
    static const char *const prefixes[] = {"_", "GI_", "IO_", "new_", "interceptor_"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(symbol, prefixes[i]))
            return plain_name(symbol + strlen(prefixes[i]));
    return symbol;
}

static enum role role_in_libc(const struct function *function)
{
    const char *plain = plain_name(function->symbol);
    AUTO_FREE char *name = copy_prefix(plain, strcspn(plain, ".@"));

    if (starts_with(function->module, "ld-"))
        return ROLE_LOADER;
    if (!*name)
        return ROLE_NAMELESS;
    if (matches_any_glob(name, libc_caches))
        return ROLE_KEEPS;
    return matches_any_glob(name, handing_over) ? ROLE_HANDS_OVER : ROLE_OTHER_LIBC;
}

static enum role find_role(struct stacks *stacks, const struct function *function)
{
    AUTO_FREE char *name = NULL;

    if (is_support_library(function->module_path))
        return role_in_libc(function);
    name = full_name(function->symbol);
    if (matches_any_glob(name, standard_caches))
        return ROLE_KEEPS;
    if (same_text(name, "std::rt::lang_start_internal"))
        return ROLE_RUST_START;
    if (strstr(name, "::__rust_begin_short_backtrace"))
        return ROLE_RUST_MAIN;
    return owner_of(stacks, function->index) == OWNER_PROGRAM &&
                   !matches_any_glob(name, backtrace_crates)
               ? ROLE_PROGRAM
               : ROLE_NEUTRAL;
}

static enum role role_of(struct library_data *data, uint32_t function)
{
    array_extend(&data->roles, function + 1);
    if (!data->roles.items[function])
        data->roles.items[function] =
            find_role(data->stacks, data->stacks->catalog->functions.items[function]);
    return data->roles.items[function];
}

/* What has been seen of a stack, from the allocator outwards. */
struct inner_frames {
    size_t libc_frames; /* in a row, ending with the last */
    enum role last;
    bool has_rust_main;
};

/*
 * Without the C library's symbols, the function that an exported one has jumped to has no name.
 * Those of fopen, opendir and vasprintf allocate by themselves, and that of localtime does not.
 */
static bool is_call_that_keeps(const struct inner_frames *inner)
{
    return inner->last == ROLE_OTHER_LIBC ||
           (inner->last == ROLE_NAMELESS && inner->libc_frames > 1);
}

static enum verdict take_role(struct inner_frames *inner, enum role role)
{
    bool is_libc = role >= ROLE_LOADER;

    if (role == ROLE_KEEPS || role == ROLE_LOADER || (!is_libc && is_call_that_keeps(inner)))
        return OF_LIBRARY;
    if (role == ROLE_RUST_START && !inner->has_rust_main)
        return OF_LIBRARY;
    inner->has_rust_main |= role == ROLE_RUST_MAIN;
    inner->libc_frames = is_libc ? inner->libc_frames + 1 : 0;
    inner->last = role;
    return role == ROLE_PROGRAM ? OF_PROGRAM : VERDICT_NONE;
}

static enum verdict judge(struct library_data *data, const struct stack_entry *entry)
{
    struct inner_frames inner = {0};
    enum verdict verdict = VERDICT_NONE;
    path_t frames = {0};

    for (size_t depth = 0; entry && !verdict && depth < MOST_PATH_FRAMES; depth++) {
        frames.count = 0;
        add_calling_frames(data->stacks, data->run, entry, &frames);
        for (size_t i = frames.count; !verdict && i-- > 0;)
            verdict = take_role(&inner, role_of(data, frames.items[i].function));
        entry = stack_entry_of(data->run, entry->parent);
    }
    array_free(&frames);
    return verdict ?: OF_PROGRAM;
}

bool is_library_data(struct library_data *data, uint32_t stack)
{
    const struct stack_entry *entry = stack_entry_of(data->run, stack);
    uint8_t *verdict;

    if (!entry)
        return false;
    array_extend(&data->verdicts, data->run->stacks.count);
    verdict = &data->verdicts.items[entry - data->run->stacks.items];
    if (!*verdict)
        *verdict = judge(data, entry);
    return *verdict == OF_LIBRARY;
}

void library_data_deinit(struct library_data *data)
{
    array_free(&data->roles);
    array_free(&data->verdicts);
}
