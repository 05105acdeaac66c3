#include "cmd/record/values/libc_table.h"

/*
 * A buffer that the function is about to fill is a pointer, not text. `text:N` has no NUL, and
 * parameter N counts it. Trailing parameters that tell nothing are left out.
 */
static const struct prototype {
    const char *symbols;
    const char *result;
    const char *parameters;
} prototypes[] = {
    /* Memory. */
    {"malloc valloc _Znwm _Znam", "pointer", "size size"},
    {"calloc", "pointer", "size count, size size"},
    {"realloc", "pointer", "pointer ptr, size size"},
    {"reallocarray", "pointer", "pointer ptr, size count, size size"},
    {"free _ZdlPv _ZdaPv", "void", "pointer ptr"},
    {"_ZdlPvm _ZdaPvm", "void", "pointer ptr, size size"},
    {"aligned_alloc memalign", "pointer", "size alignment, size size"},
    {"posix_memalign", "int", "pointer result, size alignment, size size"},
    {"mmap mmap64", "pointer",
     "pointer addr, size length, protection prot, map_flags flags, int fd, long offset"},
    {"munmap", "int", "pointer addr, size length"},
    {"mprotect", "int", "pointer addr, size length, protection prot"},
    {"madvise", "int", "pointer addr, size length, int advice"},
    {"memcpy memmove mempcpy __memcpy_chk __memmove_chk __mempcpy_chk", "pointer",
     "pointer dest, pointer src, size n"},
    {"memset __memset_chk", "pointer", "pointer s, int c, size n"},
    {"memcmp bcmp", "int", "text:3 s1, text:3 s2, size n"},
    {"memchr memrchr", "pointer", "pointer s, char c, size n"},
    /* Strings. */
    {"strlen", "size", "text s"},
    {"strnlen", "size", "text s, size maxlen"},
    {"strcmp strcasecmp strcoll strverscmp", "int", "text s1, text s2"},
    {"strncmp strncasecmp", "int", "text s1, text s2, size n"},
    {"strcpy __strcpy_chk", "text", "pointer dest, text src"},
    {"stpcpy __stpcpy_chk", "pointer", "pointer dest, text src"},
    {"strncpy __strncpy_chk", "pointer", "pointer dest, text src, size n"},
    {"strcat __strcat_chk", "text", "text dest, text src"},
    {"strncat __strncat_chk", "text", "text dest, text src, size n"},
    {"strdup", "text", "text s"},
    {"strndup", "text", "text s, size n"},
    {"strchr strrchr strchrnul", "text", "text s, char c"},
    {"strstr strcasestr", "text", "text haystack, text needle"},
    {"strspn strcspn", "size", "text s, text set"},
    {"strpbrk strtok", "text", "text s, text set"},
    {"strtok_r", "text", "text s, text set, pointer state"},
    {"strerror", "text", "int errnum"},
    {"atoi", "int", "text s"},
    {"atol atoll", "long", "text s"},
    {"atof", "double", "text s"},
    {"strtol strtoll strtoimax __isoc23_strtol __isoc23_strtoll", "long",
     "text s, pointer end, int base"},
    {"strtoul strtoull strtoumax __isoc23_strtoul __isoc23_strtoull", "size",
     "text s, pointer end, int base"},
    {"strtof", "float", "text s, pointer end"},
    {"strtod", "double", "text s, pointer end"},
    {"strtold", "long_double", "text s, pointer end"},
    {"tolower toupper", "char", "char c"},
    {"fnmatch", "int", "text pattern, text string, hex flags"},
    {"regcomp", "int", "pointer regex, text pattern, hex flags"},
    {"regexec", "int", "pointer regex, text string, size count, pointer matches, hex flags"},
    {"qsort", "void", "pointer base, size count, size size, function compare"},
    {"bsearch", "pointer", "pointer key, pointer base, size count, size size, function compare"},
    /* Streams. */
    {"fopen fopen64", "pointer", "text path, text mode"},
    {"popen", "pointer", "text command, text mode"},
    {"fdopen", "pointer", "int fd, text mode"},
    {"fclose pclose fflush fflush_unlocked feof ferror fileno __freading", "int", "pointer stream"},
    {"__fpending", "size", "pointer stream"},
    {"fread fwrite fread_unlocked fwrite_unlocked", "size",
     "pointer ptr, size size, size count, pointer stream"},
    {"fgets fgets_unlocked", "text", "pointer s, int size, pointer stream"},
    {"getline", "long", "pointer line, pointer size, pointer stream"},
    {"fputs fputs_unlocked", "int", "text s, pointer stream"},
    {"puts", "int", "text s"},
    {"perror", "void", "text s"},
    {"fputc putc fputc_unlocked putc_unlocked", "char", "char c, pointer stream"},
    {"ungetc", "char", "char c, pointer stream"},
    {"__overflow", "int", "pointer stream, char c"},
    {"putchar putchar_unlocked", "char", "char c"},
    {"fgetc getc fgetc_unlocked getc_unlocked", "char", "pointer stream"},
    {"getchar", "char", ""},
    {"fseek fseeko fseeko64", "int", "pointer stream, long offset, whence whence"},
    {"ftell ftello ftello64", "long", "pointer stream"},
    {"setvbuf", "int", "pointer stream, pointer buf, int mode, size size"},
    {"printf scanf __isoc99_scanf __isoc23_scanf", "int", "text format, ..."},
    {"fprintf fscanf __isoc99_fscanf __isoc23_fscanf", "int", "pointer stream, text format, ..."},
    {"dprintf", "int", "int fd, text format, ..."},
    {"sprintf asprintf", "int", "pointer s, text format, ..."},
    {"snprintf", "int", "pointer s, size size, text format, ..."},
    {"sscanf __isoc99_sscanf __isoc23_sscanf", "int", "text s, text format, ..."},
    {"vprintf", "int", "text format, pointer args"},
    {"vfprintf", "int", "pointer stream, text format, pointer args"},
    {"vsnprintf", "int", "pointer s, size size, text format, pointer args"},
    {"__printf_chk", "int", "int flag, text format, ..."},
    {"__fprintf_chk", "int", "pointer stream, int flag, text format, ..."},
    {"__sprintf_chk", "int", "pointer s, int flag, size room, text format, ..."},
    {"__snprintf_chk", "int", "pointer s, size size, int flag, size room, text format, ..."},
    {"error", "void", "int status, int errnum, text format, ..."},
    {"syslog", "void", "int priority, text format, ..."},
    /* Files. */
    {"open open64", "int", "text path, open_flags flags, ..."},
    {"__open_2 __open64_2", "int", "text path, open_flags flags"},
    {"openat openat64", "int", "folder dirfd, text path, open_flags flags, ..."},
    {"creat mkdir chmod", "int", "text path, mode mode"},
    {"close dup fsync fdatasync isatty fchdir", "int", "int fd"},
    {"dup2", "int", "int fd, int new_fd"},
    {"read __read_chk getdents64", "long", "int fd, pointer buf, size count"},
    {"write", "long", "int fd, text:3 buf, size count"},
    {"pread pread64", "long", "int fd, pointer buf, size count, long offset"},
    {"pwrite pwrite64", "long", "int fd, text:3 buf, size count, long offset"},
    {"readv writev", "long", "int fd, pointer iov, int count"},
    {"lseek lseek64", "long", "int fd, long offset, whence whence"},
    {"ftruncate ftruncate64", "int", "int fd, long length"},
    {"stat stat64 lstat lstat64 statfs statvfs", "int", "text path, pointer buf"},
    {"fstat fstat64", "int", "int fd, pointer buf"},
    {"fstatat fstatat64", "int", "folder dirfd, text path, pointer buf, hex flags"},
    {"statx", "int", "folder dirfd, text path, hex flags, hex mask, pointer buf"},
    {"access euidaccess", "int", "text path, access mode"},
    {"faccessat", "int", "folder dirfd, text path, access mode, hex flags"},
    {"unlink rmdir remove chdir", "int", "text path"},
    {"unlinkat", "int", "folder dirfd, text path, hex flags"},
    {"rename link symlink", "int", "text from, text to"},
    {"readlink", "long", "text path, pointer buf, size size"},
    {"realpath", "text", "text path, pointer resolved"},
    {"getcwd", "text", "pointer buf, size size"},
    {"getxattr lgetxattr", "long", "text path, text name, pointer value, size size"},
    {"opendir", "pointer", "text path"},
    {"fdopendir", "pointer", "int fd"},
    {"readdir readdir64", "pointer", "pointer dir"},
    {"closedir dirfd", "int", "pointer dir"},
    {"fcntl fcntl64", "int", "int fd, fcntl command, ..."},
    {"ioctl", "int", "int fd, hex request, ..."},
    {"pipe", "int", "pointer fds"},
    {"poll", "int", "pointer fds, size count, int timeout"},
    {"select", "int",
     "int count, pointer readable, pointer writable, pointer exceptional, pointer timeout"},
    {"epoll_ctl", "int", "int epfd, int op, int fd, pointer event"},
    {"epoll_wait", "int", "int epfd, pointer events, int count, int timeout"},
    /* Sockets. */
    {"socket", "int", "family domain, socket_type type, int protocol"},
    {"bind connect", "int", "int fd, pointer addr, unsigned length"},
    {"listen", "int", "int fd, int backlog"},
    {"accept", "int", "int fd, pointer addr, pointer length"},
    {"accept4", "int", "int fd, pointer addr, pointer length, hex flags"},
    {"send", "long", "int fd, text:3 buf, size length, hex flags"},
    {"recv", "long", "int fd, pointer buf, size length, hex flags"},
    {"sendmsg recvmsg", "long", "int fd, pointer message, hex flags"},
    {"setsockopt", "int", "int fd, int level, int name, pointer value, unsigned length"},
    {"shutdown", "int", "int fd, int how"},
    {"getaddrinfo", "int", "text node, text service, pointer hints, pointer result"},
    /* Processes, signals and time. */
    {"getpid getppid gettid fork vfork rand sched_yield pause", "int", ""},
    {"getuid geteuid getgid getegid", "unsigned", ""},
    {"exit _exit _Exit quick_exit", "void", "int status"},
    {"atexit", "int", "function function"},
    {"__cxa_atexit", "int", "function function, pointer arg, pointer module"},
    {"__assert_fail", "void", "text assertion, text file, unsigned line, text function"},
    {"execv execvp", "int", "text path, pointer argv"},
    {"execve", "int", "text path, pointer argv, pointer envp"},
    {"system", "int", "text command"},
    {"wait", "int", "pointer status"},
    {"waitpid", "int", "int pid, pointer status, hex options"},
    {"kill", "int", "int pid, signal sig"},
    {"raise", "int", "signal sig"},
    {"signal", "function", "signal sig, function handler"},
    {"sigaction", "int", "signal sig, pointer action, pointer old"},
    {"sigaddset sigdelset sigismember", "int", "pointer set, signal sig"},
    {"sigprocmask pthread_sigmask", "int", "mask_change how, pointer set, pointer old"},
    {"getenv secure_getenv", "text", "text name"},
    {"setenv", "int", "text name, text value, int overwrite"},
    {"unsetenv", "int", "text name"},
    {"getopt", "char", "int argc, pointer argv, text options"},
    {"getopt_long", "char",
     "int argc, pointer argv, text options, pointer long_options, pointer index"},
    {"getpwuid getgrgid", "pointer", "unsigned id"},
    {"getpwnam getgrnam", "pointer", "text name"},
    {"sysconf", "long", "int name"},
    {"syscall", "long", "long number, ..."},
    {"sleep alarm", "unsigned", "unsigned seconds"},
    {"usleep", "int", "unsigned microseconds"},
    {"nanosleep", "int", "timespec duration, pointer left"},
    {"clock_gettime", "int", "clock clock, pointer time"},
    {"gettimeofday", "int", "pointer time, pointer zone"},
    {"time", "long", "pointer result"},
    {"strftime", "size", "pointer s, size size, text format, pointer time"},
    {"setlocale", "text", "locale category, text locale"},
    {"nl_langinfo", "text", "int item"},
    {"gettext", "text", "text message"},
    {"dcgettext", "text", "text domain, text message, locale category"},
    {"textdomain", "text", "text domain"},
    {"bindtextdomain", "text", "text domain, text folder"},
    {"__errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc pthread_self",
     "pointer", ""},
    {"__ctype_get_mb_cur_max", "size", ""},
    {"dlopen", "pointer", "text path, load_flags flags"},
    {"dlsym", "pointer", "pointer handle, text symbol"},
    {"dlclose", "int", "pointer handle"},
    /* Threads. */
    {"pthread_create", "int", "pointer thread, pointer attr, function start, pointer arg"},
    {"pthread_join", "int", "pointer thread, pointer result"},
    {"pthread_detach pthread_cancel", "int", "pointer thread"},
    {"pthread_once", "int", "pointer once, function init"},
    {"pthread_mutex_init", "int", "pointer mutex, pointer attr"},
    {"pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy", "int",
     "pointer mutex"},
    {"pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock", "int", "pointer lock"},
    {"pthread_cond_signal pthread_cond_broadcast", "int", "pointer cond"},
    {"pthread_cond_wait", "int", "pointer cond, pointer mutex"},
    {"pthread_cond_timedwait", "int", "pointer cond, pointer mutex, timespec deadline"},
    {"sem_wait sem_trywait sem_post", "int", "pointer sem"},
    /* Numbers. */
    {"abs", "int", "int x"},
    {"labs llabs", "long", "long x"},
    {"random", "long", ""},
    {"srand srandom", "void", "unsigned seed"},
    {"sin cos tan asin acos atan sinh cosh tanh exp exp2 log log2 log10", "double", "double x"},
    {"sqrt cbrt floor ceil round trunc fabs", "double", "double x"},
    {"sinf cosf tanf expf logf sqrtf floorf ceilf roundf fabsf", "float", "float x"},
    {"pow fmod hypot fmin fmax", "double", "double x, double y"},
    {"powf fmodf", "float", "float x, float y"},
    {"atan2", "double", "double y, double x"},
    {"ldexp", "double", "double x, int exponent"},
};

bool is_system_library(const char *path)
{
    /* The last ones are there to stand in for functions of the first. */
    static const char *const libraries[] = {
        "libc.so",        "libm.so",     "libpthread.so", "libdl.so",     "librt.so",
        "libstdc++.so",   "libc++.so",   "libc++abi.so",  "libmcount.so", "libasan.so",
        "libjemalloc.so", "libtcmalloc", "linux-vdso"};

    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (starts_with(basename(path), libraries[i]))
            return true;
    return false;
}

static bool lists_word(const char *list, const char *word)
{
    size_t length = strlen(word);

    for (const char *found = list; length && (found = strstr(found, word)); found++)
        if ((found == list || found[-1] == ' ') && (found[length] == ' ' || !found[length]))
            return true;
    return false;
}

static void add_parameter(struct signature *signature, char *declaration)
{
    char *length = strsep(&declaration, " "), *type = strsep(&length, ":");

    if (declaration)
        array_add(&signature->parameters, {.name = declaration,
                                           .type = libc_type(type),
                                           .length_in = length ? *length - '0' : 0});
    else
        signature->is_variadic = true;
}

bool libc_signature(const char *symbol, struct signature *signature, texts_t *names)
{
    for (const struct prototype *row = prototypes; row < prototypes + COUNT_OF(prototypes); row++) {
        size_t first = names->count;

        if (!lists_word(row->symbols, symbol))
            continue;
        *signature = (struct signature){.result = libc_type(row->result), .is_standard = true};
        split_list(row->parameters, names);
        for (size_t i = first; i < names->count; i++)
            add_parameter(signature, names->items[i]);
        return true;
    }
    return false;
}
