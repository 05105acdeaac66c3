/* Has a thread go on with a blocking write or read that a pause has cut short. */
#include <sys/socket.h>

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

/* Sets the arguments for the rest, and gives how much of `transfer` they need; or 0. */
static size_t ask_for_rest(const struct remote *remote, struct stopped_thread *thread,
                           struct transfer *transfer, uint64_t place)
{
    uint64_t *data = &ARGUMENT(thread, 1), *size = &ARGUMENT(thread, 2);
    uint64_t pieces = place + offsetof(struct transfer, pieces);
    const char *name = name_of_call(thread);
    bool is_receiving = same_text(name, "recvfrom");
    struct msghdr given;
    size_t count;

    if (same_text(name, "write") || same_text(name, "sendto") ||
        (is_receiving && (ARGUMENT(thread, 3) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL)) {
        if (transfer->frame.count >= *size ||
            !is_stream(thread->tid, ARGUMENT(thread, 0), is_receiving))
            return 0;
        *data += transfer->frame.count;
        *size -= transfer->frame.count;
        return sizeof transfer->frame;
    }
    if (same_text(name, "writev")) {
        count = *size = find_pieces_left(remote, *data, *size, transfer);
        *data = pieces;
    } else if (same_text(name, "sendmsg") && remote_read(remote, *data, &given, sizeof given)) {
        count = find_pieces_left(remote, (uintptr_t)given.msg_iov, given.msg_iovlen, transfer);
        transfer->message = (struct msghdr){.msg_iov = (void *)pieces, .msg_iovlen = count};
        *data = place + offsetof(struct transfer, message);
    } else {
        return 0;
    }
    return count && is_stream(thread->tid, ARGUMENT(thread, 0), false) ? sizeof *transfer : 0;
}

/* As if the thread had come back from the transfer code, where an earlier pause has left it. */
static bool leave_transfer_code(const struct remote *remote, struct stopped_thread *thread)
{
    struct transfer_frame frame;

    if (!remote_read(remote, REGISTER(thread->registers, stack_pointer), &frame, sizeof frame))
        return false;
    REGISTER(thread->registers, result) += frame.count;
    ARGUMENT(thread, 1) = frame.arguments[0];
    ARGUMENT(thread, 2) = frame.arguments[1];
    REGISTER(thread->registers, program_counter) = frame.program_counter;
    REGISTER(thread->registers, stack_pointer) = frame.stack_pointer;
    return true;
}

/* If the call was short for a reason of its own, the rest fails at once, and the result stays. */
void blocked_call_continue_transfer(const struct remote *remote, struct stopped_thread *thread)
{
    uint64_t resume = remote->transfer_code + arch_threads.call_size, place;
    struct stopped_thread next = *thread;
    struct transfer transfer = {0};
    size_t size;

    if (!remote->transfer_code || thread->state == STOP_IN_KERNEL ||
        !is_in_system_call(&next.registers) || (int64_t)REGISTER(next.registers, result) <= 0 ||
        (REGISTER(next.registers, program_counter) == resume &&
         !leave_transfer_code(remote, &next)))
        return;
    transfer.frame = (struct transfer_frame){REGISTER(next.registers, result),
                                             {ARGUMENT(&next, 1), ARGUMENT(&next, 2)},
                                             REGISTER(next.registers, program_counter),
                                             REGISTER(next.registers, stack_pointer)};
    place = (transfer.frame.stack_pointer - arch_threads.red_zone - sizeof transfer) / 16 * 16;
    size = ask_for_rest(remote, &next, &transfer, place);
    if (!size || !remote_write_stack(next.tid, place, &transfer, size))
        return;
    REGISTER(next.registers, stack_pointer) = place;
    REGISTER(next.registers, program_counter) = resume;
    REGISTER(next.registers, result) = -ERESTARTNOHAND;
    thread_store_registers(&next);
}
