#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "cmd/record/values/libc_table.h"

/* clang-format off */
#define NAMED(constant) {#constant, constant, 0}
#define FIELD(constant, mask) {#constant, constant, mask}
#define CHOICE(flags, ...)                                                                         \
    {.kind = TYPE_ENUM, .size = 4, .alignment = 4, .is_signed = true, .is_flags = (flags),         \
     .enumerators = (const struct enumerator[]){__VA_ARGS__},                                      \
     .count = COUNT_OF(((const struct enumerator[]){__VA_ARGS__}))}
#define POINTER_TO(type) {.kind = TYPE_POINTER, .size = 8, .alignment = 8, .target = &(type)}
/* clang-format on */

static const struct type long_type = SCALAR_TYPE(TYPE_SIGNED, 8);
static const struct member timespec_members[] = {
    {.name = "tv_sec", .type = &long_type},
    {.name = "tv_nsec", .type = &long_type, .bit_offset = 64}};
static const struct type timespec_type = {
    .kind = TYPE_STRUCT, .size = 16, .alignment = 8, .count = 2, .members = timespec_members};

static const struct {
    const char *name;
    struct type type;
} types[] = {
    {"int", SCALAR_TYPE(TYPE_SIGNED, 4)},
    {"unsigned", SCALAR_TYPE(TYPE_UNSIGNED, 4)},
    {"long", SCALAR_TYPE(TYPE_SIGNED, 8)},
    {"size", SCALAR_TYPE(TYPE_UNSIGNED, 8)},
    {"hex", SCALAR_TYPE(TYPE_HEX, 4)},
    {"mode", SCALAR_TYPE(TYPE_OCTAL, 4)},
    {"char", SCALAR_TYPE(TYPE_CHAR, 4)},
    {"float", SCALAR_TYPE(TYPE_FLOAT, 4)},
    {"double", SCALAR_TYPE(TYPE_FLOAT, 8)},
    {"long_double", SCALAR_TYPE(TYPE_LONG_DOUBLE, 16)},
    {"pointer", SCALAR_TYPE(TYPE_POINTER, 8)},
    {"function", SCALAR_TYPE(TYPE_FUNCTION_POINTER, 8)},
    {"text", SCALAR_TYPE(TYPE_TEXT, 8)},
    {"timespec", POINTER_TO(timespec_type)},
    {"folder", CHOICE(false, NAMED(AT_FDCWD))},
    {"whence", CHOICE(false, NAMED(SEEK_SET), NAMED(SEEK_CUR), NAMED(SEEK_END), NAMED(SEEK_DATA),
                      NAMED(SEEK_HOLE))},
    {"open_flags", CHOICE(true, FIELD(O_RDONLY, O_ACCMODE), FIELD(O_WRONLY, O_ACCMODE),
                          FIELD(O_RDWR, O_ACCMODE), NAMED(O_CREAT), NAMED(O_EXCL), NAMED(O_NOCTTY),
                          NAMED(O_TRUNC), NAMED(O_APPEND), NAMED(O_NONBLOCK), NAMED(O_SYNC),
                          NAMED(O_DSYNC), NAMED(O_DIRECT), NAMED(O_TMPFILE), NAMED(O_DIRECTORY),
                          NAMED(O_NOFOLLOW), NAMED(O_NOATIME), NAMED(O_CLOEXEC), NAMED(O_PATH))},
    {"access", CHOICE(true, NAMED(F_OK), NAMED(R_OK), NAMED(W_OK), NAMED(X_OK))},
    {"fcntl",
     CHOICE(false, NAMED(F_DUPFD), NAMED(F_GETFD), NAMED(F_SETFD), NAMED(F_GETFL), NAMED(F_SETFL),
            NAMED(F_GETLK), NAMED(F_SETLK), NAMED(F_SETLKW), NAMED(F_DUPFD_CLOEXEC))},
    {"protection",
     CHOICE(true, NAMED(PROT_NONE), NAMED(PROT_READ), NAMED(PROT_WRITE), NAMED(PROT_EXEC))},
    {"map_flags", CHOICE(true, FIELD(MAP_SHARED, MAP_TYPE), FIELD(MAP_PRIVATE, MAP_TYPE),
                         NAMED(MAP_FIXED), NAMED(MAP_ANONYMOUS), NAMED(MAP_NORESERVE),
                         NAMED(MAP_POPULATE), NAMED(MAP_STACK), NAMED(MAP_HUGETLB))},
    {"signal",
     CHOICE(false, NAMED(SIGHUP), NAMED(SIGINT), NAMED(SIGQUIT), NAMED(SIGILL), NAMED(SIGTRAP),
            NAMED(SIGABRT), NAMED(SIGBUS), NAMED(SIGFPE), NAMED(SIGKILL), NAMED(SIGUSR1),
            NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
            NAMED(SIGCHLD), NAMED(SIGCONT), NAMED(SIGSTOP), NAMED(SIGTSTP), NAMED(SIGTTIN),
            NAMED(SIGTTOU), NAMED(SIGURG), NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGVTALRM),
            NAMED(SIGPROF), NAMED(SIGWINCH), NAMED(SIGIO), NAMED(SIGSYS))},
    {"mask_change", CHOICE(false, NAMED(SIG_BLOCK), NAMED(SIG_UNBLOCK), NAMED(SIG_SETMASK))},
    {"clock",
     CHOICE(false, NAMED(CLOCK_REALTIME), NAMED(CLOCK_MONOTONIC), NAMED(CLOCK_PROCESS_CPUTIME_ID),
            NAMED(CLOCK_THREAD_CPUTIME_ID), NAMED(CLOCK_MONOTONIC_RAW), NAMED(CLOCK_BOOTTIME))},
    {"family", CHOICE(false, NAMED(AF_UNIX), NAMED(AF_INET), NAMED(AF_INET6), NAMED(AF_NETLINK),
                      NAMED(AF_PACKET))},
    {"socket_type",
     CHOICE(true, FIELD(SOCK_STREAM, 0xf), FIELD(SOCK_DGRAM, 0xf), FIELD(SOCK_RAW, 0xf),
            FIELD(SOCK_SEQPACKET, 0xf), NAMED(SOCK_NONBLOCK), NAMED(SOCK_CLOEXEC))},
    {"locale", CHOICE(false, NAMED(LC_CTYPE), NAMED(LC_NUMERIC), NAMED(LC_TIME), NAMED(LC_COLLATE),
                      NAMED(LC_MONETARY), NAMED(LC_MESSAGES), NAMED(LC_ALL))},
    {"load_flags", CHOICE(true, NAMED(RTLD_LAZY), NAMED(RTLD_NOW), NAMED(RTLD_NOLOAD),
                          NAMED(RTLD_DEEPBIND), NAMED(RTLD_GLOBAL), NAMED(RTLD_NODELETE))},
};

const struct type *libc_type(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (same_text(types[i].name, name))
            return &types[i].type;
    return NULL;
}
