/* Writes a copy of the runtime into a paused process, and clears it for the next attach. */
#include <elf.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/record/inject/tracee.h"
#include "cpu.h"
#include "utils/base/units.h"

/* What may be a thread inside the runtime, but may be only its traces, is waited for this long. */
#define DOUBT_NS (200 * NS_PER_MS)

enum { SEARCH_STEP = 16 << 20, SEARCH_STEPS = 64, MOST_SEGMENTS = 32 };

static struct injection *injection_in(const struct runtime_file *file)
{
    return (struct injection *)(file->image.items + file->injection);
}

/* A mapping of code goes on to the end of a page, and the module's code does not. */
static uint64_t find_spare_bytes(const struct remote *remote, const struct file_mapping *code,
                                 size_t size)
{
    uint64_t start = code->start - code->offset;
    Elf64_Phdr segments[MOST_SEGMENTS];
    Elf64_Ehdr header;

    if (!remote_read(remote, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MOST_SEGMENTS ||
        !remote_read(remote, start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return 0;
    for (const Elf64_Phdr *each = segments; each < segments + header.e_phnum; each++) {
        uint64_t end = start + each->p_offset + each->p_memsz;

        if (each->p_type == PT_LOAD && each->p_flags & PF_X && end > code->start &&
            end + size <= code->end && code->end - end < (size_t)getpagesize())
            return code->end - size;
    }
    return 0;
}

enum pause_result copy_borrow_bytes(struct tracee *tracee, struct pause *pause,
                                    struct borrowed_bytes *borrowed)
{
    const struct injection *injection = injection_in(tracee->file);

    runtime_file_relocate(tracee->file, 0, 0);
    borrowed->size = injection->call_code_end - injection->call_code;
    array_for_each(code, &tracee->code) {
        borrowed->address =
            *code->path == '/' ? find_spare_bytes(&tracee->remote, code, borrowed->size) : 0;
        if (borrowed->address && borrowed->size <= sizeof borrowed->original &&
            remote_read(&tracee->remote, borrowed->address, borrowed->original, borrowed->size) &&
            remote_write(&tracee->remote, borrowed->address,
                         tracee->file->image.items + injection->call_code, borrowed->size))
            return PAUSE_DONE;
    }
    borrowed->address = 0;
    error_set(pause->error, "the system does not let ftr write to its code");
    return PAUSE_FAILED;
}

/* A loader that was run as the program has no base of its own. */
static uint64_t find_loader(pid_t tid)
{
    return process_read_auxiliary(tid, AT_BASE)
               ?: process_read_auxiliary(tid, AT_PHDR) / getpagesize() * getpagesize();
}

/* A jump must reach it from the loader, and gigabytes may have been mapped below that. */
static long map_near(struct remote_caller *caller, uint64_t loader, size_t size)
{
    long start = -ENOMEM;

    for (int step = 0; step < SEARCH_STEPS; step++) {
        start =
            remote_call(caller, mmap, step ? loader + (uint64_t)step * SEARCH_STEP : 0, size,
                        PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
        if (start < 0 || llabs(start - (long)loader) < ARCH_JUMP_REACH - SEARCH_STEP)
            return start;
        remote_call(caller, munmap, start, size);
    }
    return -ENOMEM;
}

/* 0 unless it is a thread of glibc's, whose descriptor starts with its own address. */
static uint64_t tls_of(const struct remote *remote, const struct stopped_thread *thread,
                       uint64_t offset, bool *is_unused)
{
    static const uint8_t zeros[STATIC_TLS_SIZE];
    uint64_t pointer = REGISTER(thread->registers, thread_pointer), words[128];

    if (!pointer || offset + sizeof zeros > sizeof words ||
        !remote_read(remote, pointer, words, offset + sizeof zeros) || *words != pointer)
        return 0;
    *is_unused = memcmp((uint8_t *)words + offset, zeros, sizeof zeros) == 0;
    return pointer + offset;
}

/* Each copy has a part of its own. If that is in use, another copy has come a moment ago. */
static enum pause_result choose_tls(const struct tracee *tracee, struct pause *pause,
                                    const struct stopped_thread *thread, uint64_t *offset)
{
    bool is_unused = false;

    *offset = arch_threads.spare_tls + (uint64_t)tracee->copy_count * STATIC_TLS_SIZE;
    error_set(pause->error, "it has no room for another copy of the runtime; restart it");
    if (*offset >= arch_threads.spare_tls + arch_threads.spare_tls_size)
        return PAUSE_FAILED;
    error_set(pause->error, "its threads are not those of glibc");
    if (!tls_of(&tracee->remote, thread, *offset, &is_unused))
        return PAUSE_AGAIN;
    error_set(pause->error, "another ftr has just attached to it");
    /* The thread may be that ftr's helper, which has none. Any other thread then tells. */
    array_for_each(other, &pause->threads)
        if (is_unused && other != thread && tls_of(&tracee->remote, other, *offset, &is_unused))
            break;
    return is_unused ? PAUSE_DONE : PAUSE_FAILED;
}

enum pause_result copy_load(struct tracee *tracee, struct pause *pause,
                            struct remote_caller *caller)
{
    struct runtime_file *file = tracee->file;
    struct injection *injection = injection_in(file);
    enum pause_result result = choose_tls(tracee, pause, caller->thread, &injection->tls_offset);
    long start, failure = -EFAULT;

    if (result != PAUSE_DONE)
        return result;
    injection->loader = find_loader(caller->thread->tid);
    memcpy(injection->blank_tls, file->blank_tls, sizeof file->blank_tls);
    memcpy(file->image.items + COPY_MARK_AT, COPY_MARK, strlen(COPY_MARK));
    file->image.items[COPY_NUMBER_AT] = tracee->copy_count;
    /* With a page before it, so that its code is never one mapping with other code. */
    start = map_near(caller, injection->loader, getpagesize() + file->size);
    if (start < 0)
        return fail_to_call(pause, start, "map memory for the runtime");
    start += getpagesize();
    runtime_file_relocate(file, start, injection->tls_offset);
    if (remote_write(&tracee->remote, start, file->image.items, file->image.count))
        failure = remote_call(caller, mprotect, start, file->data_start, PROT_READ | PROT_EXEC);
    if (failure) {
        remote_call(caller, munmap, start - getpagesize(), getpagesize() + file->size);
        return fail_to_call(pause, failure, "make memory executable");
    }
    tracee_choose_runtime(tracee,
                          (struct loaded_runtime){start, true, true, false, tracee->copy_count});
    copy_start_tls(tracee, pause, true);
    return PAUSE_DONE;
}

void copy_mark_used(const struct tracee *tracee, bool is_used)
{
    remote_write(&tracee->remote, tracee->runtime.start + COPY_IS_USED_AT, &is_used, 1);
}

void copy_start_tls(const struct tracee *tracee, const struct pause *pause, bool for_all)
{
    array_for_each(thread, &pause->threads) {
        bool is_unused;
        uint64_t tls = tls_of(&tracee->remote, thread, tracee->injection.tls_offset, &is_unused);

        if (tls && (for_all || is_unused))
            remote_write(&tracee->remote, tls, tracee->file->blank_tls, STATIC_TLS_SIZE);
    }
}

/* The transfer code uses no variable, and a thread may be there for a long time. */
static bool is_in_runtime(const struct tracee *tracee, uint64_t address)
{
    const struct injection *injection = &tracee->injection;
    uint64_t offset = address - tracee->runtime.start;

    return offset >= tracee->file->code_start && offset < tracee->file->code_end &&
           !(address >= injection->transfer_code && address < injection->transfer_code_end);
}

/* An entry hook returns by way of a stub, and so perhaps to a trampoline. */
static bool is_in_stub(const uint64_t *blocks, uint64_t address)
{
    for (int i = 0; i < MAX_STUB_BLOCKS && blocks[i]; i++)
        if (address - blocks[i] < STUB_BLOCK_CODE_SIZE)
            return true;
    return false;
}

/*
 * A trampoline can have a loop or a system call of the program's, and so may hold a thread for
 * good. After a while, such code is taken off the list and stays.
 */
static bool are_mappings_unused(const struct tracee *tracee, const resume_points_t *points,
                                bool has_waited)
{
    size_t count = MIN(tracee->injection.mapping_count, MAX_OWN_MAPPINGS);
    AUTO_FREE struct own_mapping *mappings = allocate(count + 1, sizeof *mappings);

    if (!remote_read(&tracee->remote, tracee->injection.mappings, mappings,
                     count * sizeof *mappings))
        return false;
    array_for_each(point, points) {
        for (size_t i = 0; i < count; i++) {
            if (!mappings[i].start ||
                (point->address - mappings[i].start) / getpagesize() >= mappings[i].pages)
                continue;
            if (!has_waited)
                return false;
            remote_write(&tracee->remote, tracee->injection.mappings + i * sizeof *mappings,
                         &(struct own_mapping){0}, sizeof *mappings);
        }
    }
    return true;
}

/* A thread in a guard may be in libc just now. A fork can leave the count of those too high. */
static enum pause_result check_unused(const struct tracee *tracee, struct pause *pause)
{
    bool has_waited = pause->waited_ns > DOUBT_NS;
    enum pause_result result = PAUSE_DONE;
    resume_points_t points = {0};
    uint64_t blocks[MAX_STUB_BLOCKS];
    uint32_t guards = 0;

    if (tracee->injection.has_hidden_frames ||
        !remote_read(&tracee->remote, tracee->injection.stub_blocks, blocks, sizeof blocks))
        return PAUSE_FAILED;
    remote_read(&tracee->remote, tracee->injection.open_guards, &guards, sizeof guards);
    if (!has_waited && (guards || tracee->injection.visitors))
        return PAUSE_AGAIN;
    stacks_read(pause, &points, NULL);
    /* A signal frame may also be what a handler has left behind. */
    array_for_each(point, &points)
        if (result != PAUSE_FAILED &&
            (point->thread->state == STOP_IN_KERNEL || is_in_runtime(tracee, point->address) ||
             is_in_stub(blocks, point->address)))
            result = point->saved_at && has_waited ? PAUSE_FAILED : PAUSE_AGAIN;
    if (result == PAUSE_DONE && !are_mappings_unused(tracee, &points, has_waited))
        result = PAUSE_AGAIN;
    array_free(&points);
    return result;
}

enum pause_result copy_clear(struct tracee *tracee, struct pause *pause)
{
    struct injection *injection = &tracee->injection;
    size_t size = MIN(injection->state_end - injection->state, tracee->file->size);
    AUTO_FREE uint8_t *blank = allocate(size, 1);
    enum pause_result result = check_unused(tracee, pause);

    error_set(pause->error, "one of its threads stays inside the runtime");
    if (result != PAUSE_DONE)
        return pause->was_stopped ? PAUSE_FAILED : result;
    if (!remote_read(&tracee->remote, injection->blank_state, blank, size))
        return PAUSE_FAILED;
    /* First, as it points into the rest. */
    copy_start_tls(tracee, pause, true);
    remote_write(&tracee->remote, injection->state, blank, size);
    injection->visitors = 0;
    injection->stage = COPY_CLEARED;
    return tracee_write(tracee) ? PAUSE_DONE : PAUSE_FAILED;
}
