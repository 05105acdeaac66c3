/*
 * A thread pool that keeps the order of its items. One thread, the owner, pushes items and pops
 * them in the same order, once they have been worked on. While it waits it works too, so with one
 * worker no thread is started. A worker gets its items in order, and its state is its own.
 */
#ifndef FTR_UTILS_BASE_WORK_QUEUE_H
#define FTR_UTILS_BASE_WORK_QUEUE_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_WORKERS = 64 };

struct work_queue;

/* `workers` is an array of `count` states, each of `size` bytes. */
struct work_queue *work_queue_create(void (*work)(void *worker, void *item), void *workers,
                                     size_t count, size_t size);
/* It must be empty. */
void work_queue_destroy(struct work_queue *queue);

/* It holds a few items for each worker, so the memory of their results is bounded. */
bool work_queue_has_room(const struct work_queue *queue);
void work_queue_push(struct work_queue *queue, void *item);
/* Null if it is empty. */
void *work_queue_pop(struct work_queue *queue);

#endif
