#include "cmd/record/kernel/foreign_threads.h"

#define NO_THREAD UINT32_MAX

void foreign_threads_deinit(struct foreign_threads *threads)
{
    array_free(&threads->cpus);
    array_free(&threads->unmatched);
    map_clear(&threads->streams, NULL);
}

void foreign_threads_begin_round(struct foreign_threads *threads, const struct streams *streams)
{
    threads->unmatched.count = 0;
    map_clear(&threads->streams, NULL);
    array_for_each(each, &streams->all) {
        struct stream *stream = *each;
        const struct stream_origin *origin = &stream->origin;

        if (!origin->foreign || stream->dead)
            continue;
        if (stream->kernel_tid)
            map_put(&threads->streams, stream->kernel_tid, stream);
        else
            heap_push(&threads->unmatched,
                      (struct heap_entry){origin->on_cpu_ns, origin->id, stream});
    }
}

static uint32_t thread_at(const struct foreign_threads *threads, uint32_t cpu, uint64_t ns)
{
    const struct cpu_turns *turns = cpu < threads->cpus.count ? &threads->cpus.items[cpu] : NULL;

    for (uint64_t back = 1; turns && back <= MIN(turns->count, REMEMBERED_TURNS); back++)
        if (turns->latest[(turns->count - back) % REMEMBERED_TURNS].start_ns <= ns)
            return turns->latest[(turns->count - back) % REMEMBERED_TURNS].tid;
    return NO_THREAD;
}

static void match(struct foreign_threads *threads, struct stream *stream)
{
    struct stream *before;

    stream->kernel_tid = thread_at(threads, stream->origin.cpu, stream->origin.on_cpu_ns);
    if (stream->kernel_tid == NO_THREAD) {
        threads->given_up++;
        return;
    }
    /* There was an exec. */
    before = map_put(&threads->streams, stream->kernel_tid, stream);
    if (before)
        before->dead = true;
}

static void add_turn(struct foreign_threads *threads, const struct kernel_event *event,
                     uint32_t tid)
{
    struct cpu_turns *turns;

    array_extend(&threads->cpus, event->cpu + 1);
    turns = &threads->cpus.items[event->cpu];
    turns->latest[turns->count % REMEMBERED_TURNS].start_ns = event->time_ns;
    turns->latest[turns->count++ % REMEMBERED_TURNS].tid = tid;
}

void foreign_threads_add(struct foreign_threads *threads, const struct kernel_event *event)
{
    while (heap_least_key(&threads->unmatched) < event->time_ns)
        match(threads, heap_pop(&threads->unmatched).value);
    if (event->kind == KERNEL_RUN || event->kind == KERNEL_EXEC) {
        add_turn(threads, event, event->thread->tid);
    } else if (event->kind == KERNEL_SLEEP || event->kind == KERNEL_PREEMPT ||
               (event->kind == KERNEL_LOST && event->mode != MODE_FUNCTION)) {
        add_turn(threads, event, NO_THREAD);
    } else if (event->kind == KERNEL_EXIT) {
        struct stream *stream = map_get(&threads->streams, event->thread->tid);

        add_turn(threads, event, NO_THREAD);
        if (stream) {
            stream->alive_ns = event->time_ns;
            stream->dead = true;
        }
    }
}
