/* Has a thread go on with a write, a read or a wait that a pause has cut short. */
#include <linux/io_uring.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include "cmd/record/inject/blocked_calls.h"
#include "utils/base/text.h"

enum { MOST_PIECES = 64 };

/* What the transfer code finds on its stack. */
struct transfer {
    struct transfer_frame frame;
    struct msghdr message;
    struct iovec pieces[MOST_PIECES];
};

/* Gives how many are left, or 0 if that is none or too many. */
static size_t find_pieces_left(const struct remote *remote, uint64_t address, uint64_t count,
                               struct transfer *transfer)
{
    uint64_t done = transfer->frame.count;
    struct iovec *first = transfer->pieces;

    for (; count && remote_read(remote, address, first, sizeof *first) && first->iov_len <= done;
         count--, address += sizeof *first)
        done -= first->iov_len;
    if (count > MOST_PIECES || !remote_read(remote, address, first, count * sizeof *first))
        return 0;
    *first = (struct iovec){(char *)first->iov_base + done, first->iov_len - done};
    return count;
}

/* Such as /dev/zero and /dev/urandom, which otherwise give all that is asked for. */
static bool is_endless(const struct stopped_thread *thread)
{
    struct stat status;
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread->tid, (int)ARGUMENT(thread, 0));
    /* Those from 5 to 9; /dev/kmsg has the same major number. */
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == MEM_MAJOR && minor(status.st_rdev) - 5 <= 4;
}

/* Whether only a signal, the end of the stream or an error makes it return early. */
static bool is_meant_whole(const struct stopped_thread *thread, const char *name)
{
    if (starts_with(name, "read"))
        return is_endless(thread);
    if (same_text(name, "recvfrom"))
        return (ARGUMENT(thread, 3) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
               is_stream(thread->tid, ARGUMENT(thread, 0), true);
    return same_text(name, "getrandom") || is_stream(thread->tid, ARGUMENT(thread, 0), false);
}

/* It has submitted all, and then stopped waiting. */
static bool ask_for_completions(struct stopped_thread *thread, uint64_t submitted)
{
    uint32_t to_submit = ARGUMENT(thread, 1), wanted = ARGUMENT(thread, 2);

    ARGUMENT(thread, 1) = 0;
    return submitted == to_submit && wanted && ARGUMENT(thread, 3) & IORING_ENTER_GETEVENTS;
}

/* Sets the arguments for the rest, which may use `transfer` at `place`. False if there is none. */
static bool ask_for_rest(const struct remote *remote, struct stopped_thread *thread,
                         struct transfer *transfer, uint64_t place)
{
    const char *name = name_of_call(thread);
    int first = !same_text(name, "getrandom");
    uint64_t *data = &ARGUMENT(thread, first), *size = &ARGUMENT(thread, first + 1);
    uint64_t pieces = place + offsetof(struct transfer, pieces), done = transfer->frame.count;
    struct msghdr given;
    bool has_rest = false;

    if (same_text(name, "io_uring_enter"))
        return ask_for_completions(thread, done);
    if (same_text(name, "write") || same_text(name, "sendto") || same_text(name, "read") ||
        same_text(name, "recvfrom") || same_text(name, "getrandom")) {
        has_rest = done < *size;
        *data += done;
        *size -= done;
    } else if (same_text(name, "writev") || same_text(name, "readv")) {
        *size = find_pieces_left(remote, *data, *size, transfer);
        has_rest = *size;
        *data = pieces;
    } else if (same_text(name, "sendmsg") && remote_read(remote, *data, &given, sizeof given)) {
        transfer->message = (struct msghdr){.msg_iov = (void *)pieces};
        transfer->message.msg_iovlen =
            find_pieces_left(remote, (uintptr_t)given.msg_iov, given.msg_iovlen, transfer);
        has_rest = transfer->message.msg_iovlen;
        *data = place + offsetof(struct transfer, message);
    }
    return has_rest && is_meant_whole(thread, name);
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
    uint64_t resume = remote->transfer_code + arch_threads.call_size, place;
    struct stopped_thread next = *thread;
    struct transfer transfer = {0};

    if (!remote->transfer_code || thread->state == STOP_IN_KERNEL ||
        !has_moved_bytes(remote, &next.registers) ||
        (REGISTER(next.registers, program_counter) == resume &&
         !leave_transfer_code(remote, &next)))
        return;
    transfer.frame =
        (struct transfer_frame){REGISTER(next.registers, result),
                                {ARGUMENT(&next, 0), ARGUMENT(&next, 1), ARGUMENT(&next, 2)},
                                REGISTER(next.registers, program_counter),
                                REGISTER(next.registers, stack_pointer)};
    place = (transfer.frame.stack_pointer - arch_threads.red_zone - sizeof transfer) / 16 * 16;
    if (!ask_for_rest(remote, &next, &transfer, place) ||
        !remote_write_stack(next.tid, place, &transfer, sizeof transfer))
        return;
    REGISTER(next.registers, stack_pointer) = place;
    REGISTER(next.registers, program_counter) = resume;
    REGISTER(next.registers, result) = -ERESTARTNOHAND;
    thread_store_registers(&next);
}
