#include "cmd/record/inject/visit.h"

#include <sys/mman.h>
#include <sys/syscall.h>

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

bool visit_init(struct visit *visit, struct runtime_file *file, pid_t pid)
{
    *visit = (struct visit){.file = file};
    if (!remote_init(&visit->remote, pid))
        return false;
    visit_look(visit);
    return true;
}

void visit_deinit(struct visit *visit)
{
    remote_deinit(&visit->remote);
    mappings_free(&visit->code);
    array_free(&visit->runtimes);
}

void visit_look(struct visit *visit)
{
    mappings_free(&visit->code);
    visit->runtimes.count = 0;
    process_list_code(visit->remote.tid, &visit->code);
    find_loaded_runtimes(visit->file, &visit->remote, &visit->code, &visit->runtimes);
    array_for_each(code, &visit->code) {
        if (same_text(basename(code->path), "libc.so.6")) {
            visit->remote.libc_start = code->start;
            visit->remote.libc_end = code->end;
        }
    }
}

bool visit_choose_runtime(struct visit *visit, struct loaded_runtime runtime)
{
    visit->runtime = runtime;
    /* A preloaded one is of no use until the loader has relocated it. */
    if (!runtime.is_of_this_build || !visit_read(visit) ||
        visit->injection.call_code - runtime.start >= visit->file->size)
        return false;
    visit->remote.transfer_code = visit->injection.transfer_code;
    return true;
}

bool visit_read(struct visit *visit)
{
    bool is_read = remote_read(&visit->remote, visit->runtime.start + visit->file->injection,
                               &visit->injection, sizeof visit->injection);

    visit->injection.session[sizeof visit->injection.session - 1] = '\0';
    return is_read;
}

bool visit_write(const struct visit *visit)
{
    return remote_write(&visit->remote, visit->runtime.start + visit->file->injection,
                        &visit->injection, sizeof visit->injection);
}

/* By itself, as the helper is not stopped. */
bool visit_set_entered(const struct visit *visit)
{
    return remote_write(&visit->remote,
                        visit->runtime.start + visit->file->injection +
                            offsetof(struct injection, is_entered),
                        &(uint32_t){true}, sizeof visit->injection.is_entered);
}

bool visit_has_helper(const struct visit *visit, const struct pause *pause)
{
    array_for_each(thread, &pause->threads)
        if (visit->injection.helper_pointer &&
            REGISTER(thread->registers, thread_pointer) == visit->injection.helper_pointer)
            return true;
    return false;
}

pid_t visit_find_recorder(const struct visit *visit)
{
    struct pool_settings settings;
    uint32_t alive;
    uint64_t pool;

    return remote_read(&visit->remote, visit->injection.pool, &pool, sizeof pool) && pool &&
                   remote_read(&visit->remote, pool, &settings, sizeof settings) &&
                   remote_read(&visit->remote, pool + offsetof(struct pool, recorder_alive), &alive,
                               sizeof alive) &&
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
enum pause_result visit_start_helper(struct visit *visit, struct pause *pause,
                                     struct remote_caller *caller, enum helper_order order)
{
    struct injection *injection = &visit->injection;
    size_t tls_size = roundup((uint32_t)injection->tls_depth + OTHER_TLS_SIZE, ARCH_PAGE_SIZE);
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
    injection->outcome = HELPER_CUT_SHORT;
    /* A descriptor starts with its own address, the loader's table, and its own address again. */
    remote_write(&visit->remote, pointer, (uint64_t[]){pointer, 0, pointer}, 3 * sizeof pointer);
    result = visit_write(visit) ? remote_start_thread(caller, injection->helper_main, order,
                                                      memory + HELPER_STACK_SIZE, pointer)
                                : -EFAULT;
    if (result < 0) {
        remote_call(caller, munmap, memory, size);
        return fail_to_call(pause, result, "start a thread");
    }
    visit->remote.helper = result;
    if (process_is_in_other_namespace(pause->remote->tid, "pid"))
        process_any_thread(pause->remote->pid, note_if_new,
                           &(struct helper_search){pause, &visit->remote.helper});
    return PAUSE_DONE;
}
