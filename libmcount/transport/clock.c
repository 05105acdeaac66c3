/* CLOCK_MONOTONIC as the recorder has it. In another time namespace, ours is ahead or behind. */
#include <fcntl.h>
#include <time.h>

#include "libmcount/abi/clock.h"
#include "libmcount/transport/transport.h"

/* Without /proc, the likeliest namespace is the recorder's. */
static __attribute__((noinline)) int64_t own_offset_ns(void)
{
    char text[TIME_OFFSETS_SIZE] = {0};
    long file = SYSCALL(openat, AT_FDCWD, TIME_OFFSETS_PATH, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return runtime.settings.clock_offset_ns;
    SYSCALL(read, file, text, sizeof text - 1);
    SYSCALL(close, file);
    return parse_time_offset_ns(text);
}

uint64_t clock_convert(const struct timespec *time)
{
    static uint32_t image;
    static int64_t shift_ns;

    /* A process enters the namespace that its parent has made for it at a fork or an exec. */
    if (shared_load(&image) != origin_image()) {
        bool is_first = inode_of(TIME_NAMESPACE_PATH) == FIRST_TIME_NAMESPACE;

        shift_ns = runtime.settings.clock_offset_ns - (is_first ? 0 : own_offset_ns());
        shared_store(&image, origin_image());
    }
    return time->tv_sec * UINT64_C(1000000000) + time->tv_nsec + shift_ns;
}

uint64_t clock_now_ns(void)
{
    struct timespec now = {0, 0};

    SYSCALL(clock_gettime, CLOCK_MONOTONIC, &now);
    return clock_convert(&now);
}
