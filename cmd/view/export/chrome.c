/* The Trace Event format: JSON, with an event on each line and times in microseconds. */
#include <inttypes.h>

#include "cmd/view/export/slices.h"
#include "utils/base/units.h"

/* Every event needs a thread. No real one has an id from here up. */
enum { IDLE_TIDS = 1 << 30 };

struct chrome {
    FILE *file;
    const char *separator;
};

static void put_string(FILE *file, const char *printable)
{
    putc_unlocked('"', file);
    put_replacing(file, printable, "\"\\", (const char *[]){"\\\"", "\\\\"});
    putc_unlocked('"', file);
}

static void put_any_string(FILE *file, const char *text)
{
    AUTO_FREE char *printable = printable_text(text);

    put_string(file, printable);
}

static void begin_event(struct chrome *chrome, const struct slice_thread *thread, char phase,
                        uint64_t time_ns)
{
    char text[128], *end = stpcpy(stpcpy(text, chrome->separator), "{\"ph\":\"");

    *end++ = phase;
    end = put_number(stpcpy(end, thread->state), time_ns / NS_PER_US, 0, ' ');
    *end++ = '.';
    end = put_number(end, time_ns % NS_PER_US, 3, '0');
    fwrite_unlocked(text, 1, end - text, chrome->file);
    chrome->separator = ",\n";
}

/* A number that a double cannot hold stays a text. */
static void end_event(FILE *file, struct cursor values)
{
    const int64_t exact = INT64_C(1) << 53;
    bool has_values = false;

    for (struct field field; values.left && field_read(&values, &field); has_values = true) {
        fputs_unlocked(has_values ? "," : ",\"args\":{", file);
        put_any_string(file, field.name);
        putc_unlocked(':', file);
        if (is_plain_number(&field) && field.number < exact && field.number > -exact)
            fputs_unlocked(field.text, file);
        else
            put_any_string(file, field.text);
    }
    fputs_unlocked(has_values ? "}}" : "}", file);
}

static void name_task(struct chrome *chrome, const struct slice_thread *thread, const char *what,
                      uint64_t time_ns)
{
    begin_event(chrome, thread, 'M', time_ns);
    fprintf(chrome->file, ",\"name\":\"%s_name\",\"args\":{\"name\":", what);
    put_any_string(chrome->file, thread->name);
    fputs("}}", chrome->file);
}

static void start_thread(void *self, struct slice_thread *thread, uint64_t time_ns)
{
    thread->state = format_text("\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts\":", thread->pid,
                                thread->is_idle ? IDLE_TIDS + thread->idle_cpu : thread->tid);
    if (thread->pid == thread->tid && !thread->is_idle)
        name_task(self, thread, "process", time_ns);
    name_task(self, thread, "thread", time_ns);
}

static void end_thread(void *self, struct slice_thread *thread)
{
    (void)self;
    free(thread->state);
}

static void begin(void *self, struct slice_thread *thread, uint64_t time_ns,
                  const struct slice_name *name, struct cursor values)
{
    struct chrome *chrome = self;

    begin_event(chrome, thread, 'B', time_ns);
    fputs_unlocked(",\"name\":", chrome->file);
    put_string(chrome->file, name->text);
    if (name->category)
        fprintf(chrome->file, ",\"cat\":\"%s\"", name->category);
    end_event(chrome->file, values);
}

static void end(void *self, struct slice_thread *thread, uint64_t time_ns, struct cursor values)
{
    struct chrome *chrome = self;

    begin_event(chrome, thread, 'E', time_ns);
    end_event(chrome->file, values);
}

static void instant(void *self, struct slice_thread *thread, uint64_t time_ns, const char *name,
                    struct cursor values)
{
    struct chrome *chrome = self;

    begin_event(chrome, thread, 'i', time_ns);
    fputs(",\"s\":\"t\",\"name\":", chrome->file);
    put_any_string(chrome->file, name);
    end_event(chrome->file, values);
}

/* Counters belong to a process here, so the thread is the name of the series. */
static void count(void *self, struct slice_thread *thread, uint64_t time_ns, uint32_t counter,
                  const char *name, uint64_t value)
{
    struct chrome *chrome = self;

    (void)counter;
    begin_event(chrome, thread, 'C', time_ns);
    fputs(",\"name\":", chrome->file);
    put_any_string(chrome->file, name);
    fprintf(chrome->file, ",\"args\":{\"%" PRIu32 "\":%" PRIu64 "}}", thread->tid, value);
}

void export_chrome(struct export_job *job)
{
    static const struct slice_writer writer = {start_thread, end_thread, begin,
                                               end,          instant,    .count = count};

    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", job->file);
    write_slices(job, &writer, &(struct chrome){job->file, "\n"});
    fputs("\n]}\n", job->file);
}
