/* Start and end of a program image. */
#include <sys/auxv.h>
#include <sys/gmon.h>
#include <sys/rseq.h>

#include "libmcount/python/python.h"
#include "libmcount/wrap/wrap.h"

bool runtime_connect(void)
{
    if (!runtime.session)
        return false;
    if (!connect_to_recorder()) {
        note_untraced(UNTRACED_NO_MEMORY, runtime.program);
        return false;
    }
    runtime.settings = runtime.pool->settings;
    return runtime.settings.magic == POOL_MAGIC;
}

static void start_patching(void)
{
    struct system_calls filter_calls = {0};
    uint32_t needs = patches_start(&filter_calls);
    struct extent program;

    extent_find(&program, _r_debug.r_map);
    sandbox_watch(&program, &filter_calls);
    patches_finish_start(needs & (PATCH_NEEDS_LOADS | PATCH_NEEDS_SCAN) && loader_watch(false));
}

void runtime_start_recording(void)
{
    /* Without the wipe, a forked child's hooks would write into its parent's chunk. */
    bool is_wiped = guards_watch_forks();

    runtime.is_wiped_on_fork = is_wiped;
    runtime.first_image = origin_image();
    ftr_counts_calls = runtime.settings.counts_calls;
    runtime.phase = PHASE_RECORDING;
    counters_start();
    watch_threads_and_forks();
    pool_ask(REQUEST_HOLD_MAPPED, "", 0);
    if (!runtime.is_copy)
        sites_resolve_early();
    early_flush();
    if (runtime.settings.use_counter && __rseq_size && is_wiped)
        ftr_rseq_cs_offset = __rseq_offset + offsetof(struct rseq, rseq_cs);
    /* The calibration needs the fast path, an ordinary chunk, and tracing to be on. */
    shared_store(&ftr_gate, 0);
    shared_store(&ftr_is_off, false);
    calibrate_hooks();
    streams_start_rings();
    changes_start();
    /* The runtime's own handlers come first, so that their signals do not count as ignored. */
    if (!runtime.is_copy)
        watch_control_signals();
    ignored_signals_start();
}

/* A daemon may write its title over the original. */
static void keep_program_name(void)
{
    static char name[sizeof runtime.pool->untraced->path];
    const char *path = (const char *)NEXT(getauxval)(AT_EXECFN);
    size_t length = path ? text_length(path) : 0;

    if (path)
        text_append(name, length < sizeof name ? path : path + length - (sizeof name - 1));
    runtime.program = name;
}

void runtime_describe_program(void)
{
    struct extent program;

    extent_find(&program, _r_debug.r_map);
    runtime.program_start = program.start;
    keep_program_name();
}

/* The library is linked with -z initfirst, so this runs before every other constructor. */
static __attribute__((constructor)) void start(int argc, char **argv, char **environment)
{
    (void)argc;
    with_guard() {
        runtime.initial_stack = (uintptr_t)argv;
        runtime.main_thread = __builtin_thread_pointer();
        ftr_injection.tls_depth = (char *)runtime.main_thread - (char *)&this_thread;
        if (-__rseq_offset > ftr_injection.tls_depth)
            ftr_injection.tls_depth = -__rseq_offset;
        runtime_describe_program();
        environment_start(environment);
        modules_start();
        if (runtime_connect()) {
            uint64_t start_ns = clock_now_ns();

            with_lock(loader) {
                shared_store(&ftr_injection.stage, COPY_STARTED);
                runtime_start_recording();
                python_watch();
                start_patching();
            }
            pool_tell_delay(start_ns);
        } else {
            runtime.phase = PHASE_DETACHED;
        }
    }
}

/* The calls that are open at exit() last until here. */
static __attribute__((destructor)) void stop(void)
{
    record_hint(RECORD_ALIVE, 0);
    stream_refresh_name();
    listener_count_leaving(1);
}

/* The start-up code of -pg calls these. Doing nothing means no timer and no gmon.out. */
EXPORT void __monstartup(unsigned long low, unsigned long high)
{
    (void)low;
    (void)high;
}

EXPORT void monstartup(unsigned long low, unsigned long high)
    __attribute__((alias("__monstartup")));

EXPORT void _mcleanup(void)
{
}

/* AddressSanitizer refuses to start when another library is loaded before it, unless told. */
EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
