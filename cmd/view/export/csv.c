/* A row for each call, or each piece of one, written where it ends. */

#include "cmd/view/export/export.h"
#include "cmd/view/table/writers.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

struct open_row {
    uint64_t id;
    char *arguments;
};

struct csv_thread {
    ARRAY(struct open_row) rows;
    ARRAY(uint32_t) open_calls; /* of each function, for recursion */
};

struct csv {
    const struct export_job *job;
    struct csv_thread *threads;
    texts_t labels; /* as cells */
    uint64_t last_id;
};

static char *values_cell(struct cursor values)
{
    AUTO_FREE char *text = fields_text(values, ", ");

    return csv_value_cell(text);
}

static char *put_count(char *end, uint64_t count)
{
    end = put_number(end, count, 0, ' ');
    *end = ',';
    return end + 1;
}

static char *put_word(char *end, const char *word)
{
    end = stpcpy(end, word);
    *end = ',';
    return end + 1;
}

static void put_row(const struct csv *csv, struct csv_thread *thread,
                    const struct call_event *leave)
{
    const struct trace *trace = csv->job->trace;
    const struct trace_thread *task = &trace->threads.items[leave->thread];
    const struct open_row *row = &thread->rows.items[--thread->rows.count];
    uint32_t index = csv->job->indexes[leave->call->function];
    AUTO_FREE char *arguments = row->arguments;
    AUTO_FREE char *result = leave->values.left ? values_cell(leave->values) : NULL;
    FILE *file = csv->job->file;
    char text[256], *end;

    end = put_count(text, row->id);
    end = put_count(end, thread->rows.count ? row[-1].id : 0);
    end = put_count(end, task->entry.tid);
    fwrite_unlocked(text, 1, end - text, file);
    fputs_unlocked(csv->labels.items[index], file);
    end = put_count(put_word(text, ""), leave->call->start_ns);
    end = put_count(end, leave->total_ns);
    end = put_count(end, leave->self_ns);
    end = put_count(end, leave->depth);
    end = put_count(end, --thread->open_calls.items[index] > 0);
    end = put_count(end, task->entry.pid);
    end = put_count(end, task->run + 1);
    end = put_word(end, kind_term(trace->functions.items[leave->call->function].kind));
    end = put_word(end, origin_words[leave->call->origin].term);
    end = put_word(end, end_words[leave->end].term);
    fwrite_unlocked(text, 1, end - text, file);
    if (arguments)
        fputs_unlocked(arguments, file);
    putc_unlocked(',', file);
    if (result)
        fputs_unlocked(result, file);
    putc_unlocked('\n', file);
}

static void release(struct csv_thread *thread)
{
    array_for_each(row, &thread->rows)
        free(row->arguments);
    array_free(&thread->rows);
    array_free(&thread->open_calls);
}

static void take(struct csv *csv, const struct call_event *event)
{
    struct csv_thread *thread = &csv->threads[event->thread];

    if (event->kind == EVENT_ENTER) {
        uint32_t index = csv->job->indexes[event->call->function];

        array_extend(&thread->open_calls, (size_t)index + 1);
        thread->open_calls.items[index]++;
        array_add(&thread->rows,
                  {++csv->last_id, event->values.left ? values_cell(event->values) : NULL});
    } else if (event->kind == EVENT_LEAVE) {
        put_row(csv, thread, event);
    } else if (event->kind == EVENT_THREAD_END) {
        release(thread);
    }
}

void export_csv(struct export_job *job)
{
    AUTO_FREE struct csv_thread *threads = allocate(job->trace->threads.count, sizeof *threads);
    struct reader reader =
        reader_open(job->trace, IN_FILE_ORDER, WITH_VALUES | WITH_THREAD_ENDS, NULL);
    struct csv csv = {job, .threads = threads};

    array_reserve(&csv.labels, job->catalog->functions.count);
    array_for_each(function, &job->catalog->functions)
        array_add(&csv.labels, csv_text_cell((*function)->label));
    fputs("id,parent,thread,function,start_ns,duration_ns,self_ns,depth,nested,pid,run,kind,"
          "origin,ending,arguments,result\n",
          job->file);
    for (struct call_event event; !ferror_unlocked(job->file) && reader_next(&reader, &event);)
        take(&csv, &event);
    reader_close(&reader);
    for (size_t i = 0; i < job->trace->threads.count; i++)
        release(&threads[i]);
    texts_free(&csv.labels);
}
