#include "cmd/record/kernel/ring_copier.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *keep_copying(void *context)
{
    const struct ring_copier *copier = context;
    size_t count = copier->rings->all.count;
    struct perf_ring *rings = copier->rings->all.items;
    AUTO_FREE struct pollfd *watched = allocate(count + 1, sizeof *watched);

    for (size_t i = 0; i <= count; i++)
        watched[i] = (struct pollfd){
            .fd = i < count ? rings[i].descriptor : copier->stop_descriptor, .events = POLLIN};
    while (!watched[count].revents) {
        if (poll(watched, count + 1, -1) < 0 && errno != EINTR)
            break;
        for (size_t i = 0; i < count; i++) {
            if (watched[i].revents & POLLIN)
                perf_ring_fill_backlog(&rings[i]);
            else if (watched[i].revents)
                watched[i].fd = -1;
        }
    }
    return NULL;
}

void ring_copier_start(struct ring_copier *copier, struct perf_rings *rings)
{
    if (!rings->all.count || !rings->all.items->backlog)
        return;
    copier->stop_descriptor = eventfd(0, EFD_CLOEXEC);
    if (copier->stop_descriptor < 0)
        return;
    copier->rings = rings;
    if (pthread_create(&copier->thread, NULL, keep_copying, copier)) {
        close(copier->stop_descriptor);
        copier->rings = NULL;
    }
}

void ring_copier_stop(struct ring_copier *copier)
{
    if (!copier->rings)
        return;
    eventfd_write(copier->stop_descriptor, 1);
    pthread_join(copier->thread, NULL);
    close(copier->stop_descriptor);
    copier->rings = NULL;
}
