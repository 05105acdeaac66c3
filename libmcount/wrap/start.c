/* Start and end of a program image. */
#include <sys/auxv.h>
#include <sys/gmon.h>
#include <sys/rseq.h>

#include "libmcount/wrap/wrap.h"

static bool attach(void)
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

static void start_patching(const struct extent *program)
{
    struct system_calls filter_calls = {0};
    uint32_t needs = patches_start(&filter_calls);

    sandbox_watch(program, &filter_calls);
    patches_finish_start(needs & (PATCH_NEEDS_LOADS | PATCH_NEEDS_SCAN) && loader_watch(false));
}

static void start_recording(const struct extent *program)
{
    /* Without the wipe, a forked child's hooks would write into its parent's chunk. */
    bool is_wiped = guards_watch_forks();
    uint64_t start_ns;

    runtime.is_wiped_on_fork = is_wiped;
    ftr_counts_calls = runtime.settings.counts_calls;
    runtime.phase = PHASE_RECORDING;
    start_ns = clock_now_ns();
    counters_start();
    watch_threads_and_forks();
    pool_ask(REQUEST_HOLD_MAPPED, "", 0);
    sites_resolve_early();
    early_flush();
    if (runtime.settings.use_counter && __rseq_size && is_wiped)
        ftr_rseq_cs_offset = __rseq_offset + offsetof(struct rseq, rseq_cs);
    /* The calibration needs the fast path, an ordinary chunk, and tracing to be on. */
    calibrate_hooks();
    streams_start_rings();
    changes_start();
    /* The runtime's own handlers come first, so that their signals do not count as ignored. */
    watch_control_signals();
    ignored_signals_start();
    start_patching(program);
    pool_tell_delay(start_ns);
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

/* The library is linked with -z initfirst, so this runs before every other constructor. */
static __attribute__((constructor)) void start(int argc, char **argv, char **environment)
{
    struct extent program;

    (void)argc;
    with_guard() {
        runtime.initial_stack = (uintptr_t)argv;
        runtime.main_thread = __builtin_thread_pointer();
        extent_find(&program, _r_debug.r_map);
        runtime.program_start = program.start;
        keep_program_name();
        environment_start(environment);
        modules_start();
        if (attach())
            start_recording(&program);
        else
            runtime.phase = PHASE_DETACHED;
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
