/* Has a thread go on with a write, a read or a wait that a pause has cut short. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include "cmd/record/inject/blocked_calls.h"
#include "cmd/record/inject/sockets.h"
#include "utils/base/text.h"

enum { MOST_PIECES = 64 };
#define ALL UINT64_MAX

/* What the transfer code finds on its stack. */
struct transfer {
    struct transfer_frame frame;
    struct msghdr message;
    struct iovec pieces[MOST_PIECES];
};

/* A call that has returned a count, and whose arguments become those for what is left. */
struct cut_call {
    const struct remote *remote;
    struct stopped_thread *thread;
    uint64_t done;
    uint64_t place; /* of `transfer` in the process */
    struct transfer transfer;
};

#define ARG(call, index) ARGUMENT((call)->thread, index)

static bool reduce(const struct cut_call *call, uint64_t *size, uint64_t total)
{
    total = MIN(*size, total);
    *size = total - call->done;
    return call->done < total;
}

/* Each of these three makes the arguments those for the rest, up to `total` bytes in all. */
static bool advance_buffer(struct cut_call *call, int first, uint64_t total)
{
    ARG(call, first) += call->done;
    return reduce(call, &ARG(call, first + 1), total);
}

static bool advance_pieces(struct cut_call *call, uint64_t *address, uint64_t *count,
                           uint64_t total)
{
    struct iovec *first = call->transfer.pieces;
    uint64_t skipped = call->done, left = total - call->done;

    if (total <= call->done)
        return false;
    for (; *count && remote_read(call->remote, *address, first, sizeof *first) &&
           first->iov_len <= skipped;
         --*count, *address += sizeof *first)
        skipped -= first->iov_len;
    if (!*count || *count > MOST_PIECES ||
        !remote_read(call->remote, *address, first, *count * sizeof *first))
        return false;
    *first = (struct iovec){(char *)first->iov_base + skipped, first->iov_len - skipped};
    for (struct iovec *each = first; each < first + *count; left -= each++->iov_len)
        each->iov_len = MIN(each->iov_len, left);
    *address = call->place + offsetof(struct transfer, pieces);
    return true;
}

static bool advance_message(struct cut_call *call, const struct msghdr *given, uint64_t total)
{
    uint64_t address = (uintptr_t)given->msg_iov, count = given->msg_iovlen;
    bool has_rest = advance_pieces(call, &address, &count, total);

    call->transfer.message = (struct msghdr){.msg_iov = (void *)address, .msg_iovlen = count};
    ARG(call, 1) = call->place + offsetof(struct transfer, message);
    return has_rest;
}

/* How many bytes it waits for, unless a signal, the end of the stream or an error comes first. */
static uint64_t total_to_write(const struct cut_call *call)
{
    return is_stream(call->thread->tid, ARG(call, 0)) ? ALL : 0;
}

static uint64_t total_to_receive(const struct cut_call *call, uint64_t flags)
{
    enum socket_kind kind = socket_kind_of(call->thread->tid, ARG(call, 0));

    if (flags & (MSG_PEEK | MSG_DONTWAIT))
        return 0;
    if (kind == SOCKET_UNIX_STREAM && flags & MSG_WAITALL)
        return ALL;
    if (kind == SOCKET_UNIX_STREAM)
        return socket_low_water_mark(call->remote, call->thread->tid, ARG(call, 0));
    /* TCP wakes a reader only for a whole mark's worth of unread bytes, which may never come. */
    return kind == SOCKET_TCP && flags & MSG_WAITALL &&
                   socket_low_water_mark(call->remote, call->thread->tid, ARG(call, 0)) == 1
               ? ALL
               : 0;
}

static uint64_t total_to_read(const struct cut_call *call)
{
    struct stat status;

    /* The devices from /dev/zero to /dev/urandom never end. /dev/kmsg has the same major number. */
    if (process_stat_descriptor(call->thread->tid, ARG(call, 0), &status) &&
        S_ISCHR(status.st_mode))
        return major(status.st_rdev) == MEM_MAJOR && minor(status.st_rdev) - 5 <= 4 ? ALL : 0;
    return total_to_receive(call, 0);
}

static bool continue_write(struct cut_call *call)
{
    return call->done < ARG(call, 2) && advance_buffer(call, 1, total_to_write(call));
}

static bool continue_writev(struct cut_call *call)
{
    return advance_pieces(call, &ARG(call, 1), &ARG(call, 2), total_to_write(call));
}

static bool continue_sendmsg(struct cut_call *call)
{
    struct msghdr given;

    return remote_read(call->remote, ARG(call, 1), &given, sizeof given) &&
           advance_message(call, &given, total_to_write(call));
}

static bool continue_read(struct cut_call *call)
{
    return call->done < ARG(call, 2) && advance_buffer(call, 1, total_to_read(call));
}

static bool continue_readv(struct cut_call *call)
{
    return advance_pieces(call, &ARG(call, 1), &ARG(call, 2), total_to_read(call));
}

static bool continue_recvfrom(struct cut_call *call)
{
    return call->done < ARG(call, 2) &&
           advance_buffer(call, 1, total_to_receive(call, ARG(call, 3)));
}

/* The kernel has overwritten the size of a control buffer, and without one descriptors get lost. */
static bool continue_recvmsg(struct cut_call *call)
{
    struct msghdr given;

    return remote_read(call->remote, ARG(call, 1), &given, sizeof given) && !given.msg_control &&
           !(given.msg_flags & MSG_CTRUNC) &&
           advance_message(call, &given, total_to_receive(call, ARG(call, 2)));
}

static bool continue_getrandom(struct cut_call *call)
{
    return advance_buffer(call, 0, ALL);
}

static bool advance_messages(struct cut_call *call)
{
    ARG(call, 1) += call->done * sizeof(struct mmsghdr);
    ARG(call, 2) = (uint32_t)ARG(call, 2);
    return reduce(call, &ARG(call, 2), ALL);
}

/* On a stream, the last message may have gone in part. */
static bool continue_sendmmsg(struct cut_call *call)
{
    return advance_messages(call) &&
           socket_keeps_messages(call->remote, call->thread->tid, ARG(call, 0));
}

/* The kernel has left in the timeout what remains of it. */
static bool has_time_left(const struct cut_call *call, uint64_t timeout)
{
    struct timespec left;

    return !timeout || (remote_read(call->remote, timeout, &left, sizeof left) &&
                        (left.tv_sec || left.tv_nsec));
}

/* Some kernels keep the interruption as the socket's error, which would fail the next call. */
static bool continue_recvmmsg(struct cut_call *call)
{
    int cause;

    if (!advance_messages(call) || ARG(call, 3) & (MSG_DONTWAIT | MSG_WAITFORONE) ||
        !has_time_left(call, ARG(call, 4)))
        return false;
    cause = socket_take_error(call->remote, call->thread->tid, ARG(call, 0));
    return !cause || cause == ERESTARTSYS || cause == EINTR;
}

/* A pipe takes only what fits. At a limit on a file's size, the rest would raise SIGXFSZ. */
static bool takes_all(const struct cut_call *call, int argument)
{
    struct rlimit limit;
    struct stat status;

    return process_stat_descriptor(call->thread->tid, ARG(call, argument), &status) &&
           (S_ISSOCK(status.st_mode) ||
            (S_ISREG(status.st_mode) &&
             prlimit(call->remote->pid, RLIMIT_FSIZE, NULL, &limit) == 0 &&
             limit.rlim_cur == RLIM_INFINITY));
}

/* The kernel has moved the offsets on, here and in the next. */
static bool continue_sendfile(struct cut_call *call)
{
    return reduce(call, &ARG(call, 3), ALL) && takes_all(call, 0);
}

/* Once it has moved a byte, it waits no more for its pipe. The flag does not bear on the other end.
 */
static bool continue_splice(struct cut_call *call)
{
    ARG(call, 5) |= SPLICE_F_NONBLOCK;
    return reduce(call, &ARG(call, 4), ALL) && takes_all(call, 2);
}

/* It has submitted all, and then stopped waiting. */
static bool continue_io_uring_enter(struct cut_call *call)
{
    uint32_t to_submit = ARG(call, 1), wanted = ARG(call, 2);

    ARG(call, 1) = 0;
    return call->done == to_submit && wanted && ARG(call, 3) & IORING_ENTER_GETEVENTS;
}

/* Sets the arguments for the rest. False if there is none. */
static bool ask_for_rest(struct cut_call *call)
{
    static const struct {
        const char *name;
        bool (*ask)(struct cut_call *call);
    } kinds[] = {
        {"write", continue_write},         {"sendto", continue_write},
        {"writev", continue_writev},       {"sendmsg", continue_sendmsg},
        {"read", continue_read},           {"readv", continue_readv},
        {"recvfrom", continue_recvfrom},   {"recvmsg", continue_recvmsg},
        {"getrandom", continue_getrandom}, {"sendmmsg", continue_sendmmsg},
        {"recvmmsg", continue_recvmmsg},   {"sendfile", continue_sendfile},
        {"splice", continue_splice},       {"io_uring_enter", continue_io_uring_enter},
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (same_text(kinds[i].name, name_of_call(call->thread)))
            return kinds[i].ask(call);
    return false;
}

/* As if the thread had come back from the transfer code, where an earlier pause has left it. */
static bool leave_transfer_code(const struct remote *remote, struct stopped_thread *thread)
{
    struct transfer_frame frame;

    if (!remote_read(remote, REGISTER(thread->registers, stack_pointer), &frame, sizeof frame))
        return false;
    REGISTER(thread->registers, result) += frame.count;
    for (size_t i = 0; i < COUNT_OF(frame.arguments); i++)
        ARGUMENT(thread, i) = frame.arguments[i];
    REGISTER(thread->registers, program_counter) = frame.program_counter;
    REGISTER(thread->registers, stack_pointer) = frame.stack_pointer;
    return true;
}

/*
 * A thread can stop just after the kernel has set it back to start its call again. It then has the
 * call's number in the place of a result.
 */
static bool has_moved_bytes(const struct remote *remote, const struct thread_registers *registers)
{
    uint8_t next[sizeof arch_threads.call_instruction];

    return is_in_system_call(registers) && (int64_t)REGISTER(*registers, result) > 0 &&
           (REGISTER(*registers, result) != REGISTER(*registers, call) ||
            (remote_read(remote, REGISTER(*registers, program_counter), next, sizeof next) &&
             memcmp(next, arch_threads.call_instruction, arch_threads.call_size) != 0));
}

/* If the call was short for a reason of its own, the rest fails at once, and the result stays. */
void blocked_call_continue_transfer(const struct remote *remote, struct stopped_thread *thread)
{
    uint64_t resume = remote->transfer_code + arch_threads.call_size;
    struct stopped_thread next = *thread;
    struct cut_call call = {remote, .thread = &next};
    struct transfer_frame *frame = &call.transfer.frame;

    if (thread->state == STOP_IN_KERNEL || !has_moved_bytes(remote, &next.registers) ||
        (REGISTER(next.registers, program_counter) == resume &&
         !leave_transfer_code(remote, &next)))
        return;
    frame->count = call.done = REGISTER(next.registers, result);
    frame->program_counter = REGISTER(next.registers, program_counter);
    frame->stack_pointer = REGISTER(next.registers, stack_pointer);
    for (size_t i = 0; i < COUNT_OF(frame->arguments); i++)
        frame->arguments[i] = ARGUMENT(&next, i);
    call.place = (frame->stack_pointer - arch_threads.red_zone - sizeof call.transfer) / 16 * 16;
    /* Asking clears the error that recvmmsg leaves, so it is done even without a runtime. */
    if (!ask_for_rest(&call) || !remote->transfer_code ||
        !remote_write_stack(next.tid, call.place, &call.transfer, sizeof call.transfer))
        return;
    REGISTER(next.registers, stack_pointer) = call.place;
    REGISTER(next.registers, program_counter) = resume;
    REGISTER(next.registers, result) = -ERESTARTNOHAND;
    thread_store_registers(&next);
}
