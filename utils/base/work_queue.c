#include "utils/base/work_queue.h"

#include <pthread.h>
#include <sys/param.h>

#include "utils/base/cpus.h"
#include "utils/base/memory.h"

/* Beyond one for each worker, so that a slow item does not stop the others at once. */
enum { SPARE_ITEMS_PER_WORKER = 3, MOST_SPARE_ITEMS = 32 };

struct queued_item {
    void *item;
    bool is_done;
};

struct work_queue {
    void (*work)(void *worker, void *item);
    char *workers;
    size_t worker_size;
    pthread_t threads[MAX_WORKERS];
    size_t thread_count;
    size_t capacity;
    size_t popped; /* the owner's alone */
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    pthread_cond_t has_result;
    size_t threads_running;
    size_t pushed;
    size_t started;
    bool is_closed;
    struct queued_item ring[MAX_WORKERS + MOST_SPARE_ITEMS];
};

/* Call it with the lock, which it releases meanwhile. */
static void work_on_next(struct work_queue *queue, void *worker)
{
    struct queued_item *next = &queue->ring[queue->started++ % queue->capacity];

    pthread_mutex_unlock(&queue->lock);
    queue->work(worker, next->item);
    pthread_mutex_lock(&queue->lock);
    next->is_done = true;
    pthread_cond_signal(&queue->has_result);
}

static void *run_thread(void *argument)
{
    struct work_queue *queue = argument;
    void *worker;

    pthread_mutex_lock(&queue->lock);
    worker = queue->workers + ++queue->threads_running * queue->worker_size;
    while (!queue->is_closed) {
        if (queue->started < queue->pushed)
            work_on_next(queue, worker);
        else
            pthread_cond_wait(&queue->has_work, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct work_queue *work_queue_create(void (*work)(void *worker, void *item), void *workers,
                                     size_t count, size_t size)
{
    struct work_queue *queue = allocate(1, sizeof *queue);
    size_t spare = count > 1 ? MIN(count * SPARE_ITEMS_PER_WORKER, MOST_SPARE_ITEMS) : 0;

    *queue = (struct work_queue){work,
                                 workers,
                                 size,
                                 .capacity = count + spare,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .has_work = PTHREAD_COND_INITIALIZER,
                                 .has_result = PTHREAD_COND_INITIALIZER};
    /* A new thread can queue behind its parent for milliseconds, while another CPU is idle. */
    while (queue->thread_count + 1 < count &&
           !pthread_create(&queue->threads[queue->thread_count], NULL, run_thread, queue))
        move_off_this_cpu(queue->threads[queue->thread_count++]);
    return queue;
}

void work_queue_destroy(struct work_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_cond_broadcast(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    while (queue->thread_count)
        pthread_join(queue->threads[--queue->thread_count], NULL);
    free(queue);
}

bool work_queue_has_room(const struct work_queue *queue)
{
    return queue->pushed - queue->popped < queue->capacity;
}

void work_queue_push(struct work_queue *queue, void *item)
{
    pthread_mutex_lock(&queue->lock);
    queue->ring[queue->pushed++ % queue->capacity] = (struct queued_item){item, false};
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_work);
}

void *work_queue_pop(struct work_queue *queue)
{
    const struct queued_item *first = &queue->ring[queue->popped % queue->capacity];

    if (queue->popped == queue->pushed)
        return NULL;
    pthread_mutex_lock(&queue->lock);
    while (!first->is_done) {
        if (queue->started < queue->pushed)
            work_on_next(queue, queue->workers);
        else
            pthread_cond_wait(&queue->has_result, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    queue->popped++;
    return first->item;
}
