#include "cmd/record/inject/tracee.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpu.h"
#include "utils/base/text.h"

/* glibc's thread descriptors are aligned to 64, so no other thread ever has the helper's pointer.
 */
enum {
    HELPER_STACK_SIZE = 64 << 10,
    OTHER_TLS_SIZE = 64 << 10,
    DESCRIPTOR_SIZE = 8 << 10,
    ODD = 32
};

bool tracee_init(struct tracee *tracee, struct runtime_file *file, pid_t pid)
{
    *tracee = (struct tracee){.file = file};
    if (!remote_init(&tracee->remote, pid))
        return false;
    tracee_look(tracee);
    return true;
}

void tracee_deinit(struct tracee *tracee)
{
    remote_deinit(&tracee->remote);
    mappings_free(&tracee->code);
    array_free(&tracee->runtimes);
}

void tracee_look(struct tracee *tracee)
{
    mappings_free(&tracee->code);
    tracee->runtimes.count = 0;
    process_list_code(tracee->remote.tid, &tracee->code);
    find_loaded_runtimes(tracee->file, &tracee->remote, &tracee->code, &tracee->runtimes);
    array_for_each(code, &tracee->code) {
        /* Its code may be in several pieces by now. */
        if (same_text(basename(code->path), "libc.so.6")) {
            if (code->start != tracee->remote.libc_end)
                tracee->remote.libc_start = code->start;
            tracee->remote.libc_end = code->end;
        }
    }
}

bool tracee_choose_runtime(struct tracee *tracee, struct loaded_runtime runtime)
{
    tracee->runtime = runtime;
    /* A preloaded one is of no use until the loader has relocated it. */
    if (!runtime.is_of_this_build || !tracee_read(tracee) ||
        tracee->injection.call_code - runtime.start >= tracee->file->size)
        return false;
    tracee->remote.transfer_code = tracee->injection.transfer_code;
    return true;
}

bool tracee_read(struct tracee *tracee)
{
    bool is_read = remote_read(&tracee->remote, tracee->runtime.start + tracee->file->injection,
                               &tracee->injection, sizeof tracee->injection);

    tracee->injection.session[sizeof tracee->injection.session - 1] = '\0';
    return is_read;
}

bool tracee_write(const struct tracee *tracee)
{
    return remote_write(&tracee->remote, tracee->runtime.start + tracee->file->injection,
                        &tracee->injection, sizeof tracee->injection);
}

/* By itself, as the helper is not stopped. */
bool tracee_set_entered(const struct tracee *tracee)
{
    return remote_write(&tracee->remote,
                        tracee->runtime.start + tracee->file->injection +
                            offsetof(struct injection, is_entered),
                        &(uint32_t){true}, sizeof tracee->injection.is_entered);
}

bool tracee_has_helper(const struct tracee *tracee, const struct pause *pause)
{
    array_for_each(thread, &pause->threads)
        if (tracee->injection.helper_pointer &&
            REGISTER(thread->registers, thread_pointer) == tracee->injection.helper_pointer)
            return true;
    return false;
}

pid_t tracee_find_recorder(const struct tracee *tracee)
{
    struct pool_settings settings;
    uint32_t alive;
    uint64_t pool;

    return remote_read(&tracee->remote, tracee->injection.pool, &pool, sizeof pool) && pool &&
                   remote_read(&tracee->remote, pool, &settings, sizeof settings) &&
                   remote_read(&tracee->remote, pool + offsetof(struct pool, recorder_alive),
                               &alive, sizeof alive) &&
                   alive == (uint32_t)settings.recorder_pid
               ? settings.recorder_pid
               : 0;
}

enum pause_result fail_to_call(struct pause *pause, long result, const char *purpose)
{
    error_set(pause->error, "it cannot %s (%s)", purpose, strerror(-result));
    return result == -EINTR ? PAUSE_AGAIN : PAUSE_FAILED;
}

struct helper_search {
    const struct pause *pause;
    pid_t *found;
};

static bool note_if_new(void *argument, pid_t tid)
{
    const struct helper_search *search = argument;

    array_for_each(thread, &search->pause->threads)
        if (thread->tid == tid)
            return false;
    *search->found = tid;
    return false;
}

/* From its low end, the helper's memory has its stack, its TLS and its descriptor. */
enum pause_result tracee_start_helper(struct tracee *tracee, struct pause *pause,
                                      struct remote_caller *caller, enum helper_order order)
{
    struct injection *injection = &tracee->injection;
    size_t tls_size = roundup((uint32_t)injection->tls_depth + OTHER_TLS_SIZE, getpagesize());
    size_t size = HELPER_STACK_SIZE + tls_size + DESCRIPTOR_SIZE;
    long memory, result;
    uint64_t pointer;

    caller->code = injection->call_code;
    memory = remote_call(caller, mmap, 0, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (memory < 0)
        return fail_to_call(pause, memory, "map memory");
    pointer = memory + HELPER_STACK_SIZE + tls_size + ODD;
    injection->helper_memory = memory;
    injection->helper_size = size;
    injection->helper_pointer = pointer;
    injection->libc_start = tracee->remote.libc_start;
    injection->libc_end = tracee->remote.libc_end;
    injection->outcome = HELPER_CUT_SHORT;
    /* A descriptor starts with its own address, the loader's table, and its own address again. */
    remote_write(&tracee->remote, pointer, (uint64_t[]){pointer, 0, pointer}, 3 * sizeof pointer);
    result = tracee_write(tracee) ? remote_start_thread(caller, injection->helper_main, order,
                                                        memory + HELPER_STACK_SIZE, pointer)
                                  : -EFAULT;
    if (result < 0) {
        remote_call(caller, munmap, memory, size);
        return fail_to_call(pause, result, "start a thread");
    }
    tracee->remote.helper = result;
    if (process_is_in_other_namespace(pause->remote->tid, "pid"))
        process_any_thread(pause->remote->pid, note_if_new,
                           &(struct helper_search){pause, &tracee->remote.helper});
    return PAUSE_DONE;
}
