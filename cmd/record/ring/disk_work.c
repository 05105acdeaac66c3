#include "cmd/record/ring/disk_work.h"

#include "utils/base/units.h"

struct disk_job {
    const struct disk_work *disk;
    void (*run)(void *argument);
    void *argument;
    bool is_done;
};

static void *do_job(void *argument)
{
    struct disk_job *job = argument;

    trace_writer_write_held(job->disk->writer);
    if (job->run)
        job->run(job->argument);
    shared_store(&job->is_done, true);
    wake_recorder(job->disk->pool);
    return NULL;
}

static void answer_until_done(struct disk_job *job)
{
    struct pool *pool = job->disk->pool;

    for (;;) {
        /* Read first, so that a request or the job's end cuts the sleep short. */
        uint32_t doorbell = shared_load(&pool->doorbell);

        if (shared_load(&job->is_done))
            return;
        pool_source_answer(job->disk->requests);
        futex_wait(&pool->doorbell, doorbell, LIFE_CHECK_NS);
    }
}

void disk_work_do(const struct disk_work *disk, void (*job)(void *argument), void *argument)
{
    struct disk_job work = {disk, job, argument, false};
    pthread_t thread;

    if (!job && !disk->writer->output.count)
        return;
    disk->writer->is_lent = true;
    if (pthread_create(&thread, NULL, do_job, &work)) {
        do_job(&work);
    } else {
        answer_until_done(&work);
        pthread_join(thread, NULL);
    }
    disk->writer->is_lent = false;
}
