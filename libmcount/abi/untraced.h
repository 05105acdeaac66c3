/* Which programs can load the runtime, and notes in the pool of the code that is not traced. */
#ifndef FTR_LIBMCOUNT_ABI_UNTRACED_H
#define FTR_LIBMCOUNT_ABI_UNTRACED_H

#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cpu.h"
#include "libmcount/abi/pool.h"
#include "libmcount/abi/system.h"

enum {
    /* Under a smaller limit, the runtime would take too much of what the program has. */
    LEAST_ADDRESS_SPACE = 32 << 20,
    MOST_INTERPRETERS = 5, /* of a script, and of its interpreter in turn */
    PROGRAM_HEAD_SIZE = 256,
    LOADER_VERSIONS_END = 32 << 10, /* the names of its versions are among its first bytes */
};

/* Only a loader that has this version has what the runtime imports. */
#define NEEDED_VERSION "GLIBC_2.35"

/* Keeps the end of a long path. Makes no system call. */
static inline void pool_note_untraced(struct pool *pool, enum untraced_cause cause,
                                      const char *path)
{
    size_t length = text_length(path);

    if (length >= sizeof pool->untraced->path) {
        path += length - (sizeof pool->untraced->path - 1);
        length = sizeof pool->untraced->path - 1;
    }
    for (struct untraced *note = pool->untraced; note < pool->untraced + MAX_UNTRACED; note++) {
        if (shared_load(&note->cause) == cause && text_after(note->path, path) &&
            !note->path[length])
            return;
        if (shared_load(&note->cause) || !shared_replace(&note->cause, 0, UNTRACED_BEING_WRITTEN))
            continue;
        for (size_t i = 0; i <= length; i++)
            ((volatile char *)note->path)[i] = path[i];
        shared_store(&note->cause, cause);
        return;
    }
    shared_store(&pool->has_more_untraced, 1);
}

/* With the runtime in LD_PRELOAD, its loader would fail or complain. */
static inline bool must_not_preload(enum untraced_cause cause)
{
    return cause && cause != UNTRACED_STATIC && cause != UNTRACED_PRIVILEGED;
}

static inline enum untraced_cause judge_loader(int file)
{
    char text[1024];
    long size;

    for (long offset = 0; offset < LOADER_VERSIONS_END;
         offset += sizeof text - sizeof NEEDED_VERSION) {
        size = SYSCALL(pread64, file, text, sizeof text - 1, offset);
        if (size < 0)
            return TRACED;
        text[size] = '\0';
        for (long i = 0; i < size; i++)
            if (text_after(text + i, NEEDED_VERSION))
                return TRACED;
    }
    return UNTRACED_OTHER_LIBC;
}

static inline enum untraced_cause judge_loader_at(const char *path)
{
    long file = SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    enum untraced_cause cause = file < 0 ? TRACED : judge_loader(file);

    if (file >= 0)
        SYSCALL(close, file);
    return cause;
}

/* A loader that is run as a program looks like a static one. */
static inline bool is_named_like_a_loader(const char *path)
{
    const char *name = path;

    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return text_after(name, "ld-") || text_after(name, "ld.so") || text_after(name, "libc.so");
}

static inline enum untraced_cause judge_elf(int file, const Elf64_Ehdr *header, const char *path)
{
    char loader[PROGRAM_HEAD_SIZE] = {0};

    /* Under qemu-user, the host's shell passes the runtime on. */
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_ELF_MACHINE)
        return is_emulated() ? TRACED : UNTRACED_FOREIGN;
    for (int i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = {0};

        if (SYSCALL(pread64, file, &segment, sizeof segment,
                    header->e_phoff + i * sizeof segment) != sizeof segment)
            return TRACED;
        if (segment.p_type != PT_INTERP)
            continue;
        SYSCALL(pread64, file, loader, sizeof loader - 1, segment.p_offset);
        return judge_loader_at(loader);
    }
    return header->e_type == ET_DYN && is_named_like_a_loader(path) ? judge_loader(file)
                                                                    : UNTRACED_STATIC;
}

/* Whether the kernel will set AT_SECURE, under which the loader preloads nothing by its path. */
static inline bool gains_privileges(const char *path, const struct stat *status)
{
    const mode_t sets_group = S_ISGID | S_IXGRP;
    bool may_gain = SYSCALL(prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    uid_t user = SYSCALL(getuid);

    return user != (may_gain && status->st_mode & S_ISUID ? status->st_uid : SYSCALL(geteuid)) ||
           SYSCALL(getgid) != (may_gain && (status->st_mode & sets_group) == sets_group
                                   ? status->st_gid
                                   : SYSCALL(getegid)) ||
           (may_gain && user && SYSCALL(getxattr, path, "security.capability", NULL, 0) > 0);
}

static inline bool is_executable(int folder, const char *path, struct stat *status)
{
    return SYSCALL(newfstatat, folder, path, status, 0) == 0 && S_ISREG(status->st_mode) &&
           status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

/* Leaves in `head` the path of its interpreter, if it is a script, and else an empty text. */
static inline enum untraced_cause judge_file(int folder, const char *path, char *head)
{
    union {
        Elf64_Ehdr elf;
        char text[PROGRAM_HEAD_SIZE];
    } start = {.text = {0}};
    enum untraced_cause cause = TRACED;
    struct stat status = {0};
    const char *next = start.text + 2;
    long file;

    if (is_executable(folder, path, &status)) {
        file = SYSCALL(openat, folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (file >= 0 && SYSCALL(pread64, file, &start, sizeof start - 1, 0) > 0 &&
            text_after(start.text, ELFMAG))
            cause = judge_elf(file, &start.elf, path);
        if (file >= 0)
            SYSCALL(close, file);
        if (!cause && !text_after(start.text, "#!") && gains_privileges(path, &status))
            cause = UNTRACED_PRIVILEGED;
    }
    if (text_after(start.text, "#!")) {
        while (*next == ' ' || *next == '\t')
            next++;
        while (*next && *next != ' ' && *next != '\t' && *next != '\n')
            *head++ = *next++;
    }
    *head = '\0';
    return cause;
}

/* Why the program would not be traced, if this process ran it. What cannot be read is traced. */
static inline enum untraced_cause judge_program(int folder, const char *path,
                                                const char *runtime_path)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    char interpreter[PROGRAM_HEAD_SIZE];
    enum untraced_cause cause = judge_file(folder, path, interpreter);

    for (int level = 0; level < MOST_INTERPRETERS && *interpreter; level++)
        cause = judge_file(AT_FDCWD, interpreter, interpreter);
    if (cause)
        return cause;
    if (SYSCALL(faccessat, AT_FDCWD, runtime_path, R_OK))
        return UNTRACED_NO_RUNTIME;
    SYSCALL(prlimit64, 0, RLIMIT_AS, NULL, &space);
    return space.rlim_cur < LEAST_ADDRESS_SPACE ? UNTRACED_NO_MEMORY : TRACED;
}

#endif
