/*
 * make_kernel_trace < SCRIPT > TRACE: a run with kernel events at exact times, and no calls.
 *
 *   fact NAME [TEXT]        what the run has recorded; the text may start with its number
 *   thread PID TID NAME [1 if it is the kernel's]
 *   TIME CPU TID KIND [id=N] [value=N] [flags=N] [symbol=NAME] [stack=NAME/SIZE,...]
 *   flush                   ends a block
 *   end TIME
 *
 * KIND is as `dump` gives it. The run starts at time 0.
 */
#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "utils/base/map.h"
#include "utils/base/text.h"
#include "utils/trace/kernel/description.h"
#include "utils/trace/kernel/writer.h"

struct maker {
    struct trace_writer writer;
    struct kernel_writer out;
    struct kernel_symbols symbols;
    struct map threads;
    struct kernel_symbol *stack[MOST_STACK_FRAMES];
};

static uint64_t number(const char *word)
{
    return word ? strtoull(word, NULL, 0) : 0;
}

static char *next_word(char **line)
{
    return strsep(line, " ");
}

static void add_thread(struct maker *maker, char *line)
{
    struct kernel_thread *thread = allocate(1, sizeof *thread);
    const char *name;

    thread->pid = number(next_word(&line));
    thread->tid = number(next_word(&line));
    name = next_word(&line);
    assert(name);
    kernel_thread_rename(thread, name, strlen(name));
    thread->is_kernel = number(line);
    free(map_put(&maker->threads, thread->tid, thread));
}

static void set_kind(struct kernel_event *event, const char *word)
{
    for (event->kind = KERNEL_RUN; event->kind < KERNEL_EVENT_KINDS; event->kind++) {
        for (event->mode = MODE_NONE; event->mode < STORED_MODES; event->mode++) {
            AUTO_FREE char *text = kernel_event_kind_text(event);

            if (word && same_text(text, word))
                return;
        }
    }
    abort();
}

static void set_stack(struct maker *maker, struct kernel_event *event, char *list)
{
    event->stack = maker->stack;
    for (char *frame; (frame = strsep(&list, ","));) {
        struct kernel_symbol symbol = {.name = strsep(&frame, "/"), .module = "/bin/app"};

        symbol.size = number(frame);
        maker->stack[event->stack_size++] = kernel_symbol_add(&maker->symbols, symbol);
    }
}

static void add_event(struct maker *maker, uint64_t time_ns, char *line)
{
    struct kernel_event event = {.time_ns = time_ns, .cpu = number(next_word(&line))};

    event.thread = map_get(&maker->threads, number(next_word(&line)));
    set_kind(&event, next_word(&line));
    for (char *value; (value = next_word(&line));) {
        const char *key = strsep(&value, "=");

        if (same_text(key, "id"))
            event.id = number(value);
        else if (same_text(key, "value"))
            event.value = number(value);
        else if (same_text(key, "flags"))
            event.flags = number(value);
        else if (same_text(key, "stack"))
            set_stack(maker, &event, value);
        else
            event.symbol = kernel_symbol_named(&maker->symbols, value);
    }
    kernel_writer_add(&maker->out, &event);
}

int main(void)
{
    struct run_end end = {.outcome = RUN_EXITED};
    struct maker maker = {0};
    char text[1024];

    trace_writer_init(&maker.writer, STDOUT_FILENO, &(struct run_start){.has_switches = true});
    kernel_writer_init(&maker.out, &maker.writer, 0);
    while (scanf(" %1023[^\n]", text) == 1) {
        char *line = text, *word = next_word(&line);

        if (same_text(word, "fact")) {
            word = next_word(&line);
            trace_writer_add(&maker.writer, ENTRY_FACT,
                             &(struct fact_entry){EVENTS_TOPIC, word, line, number(line)});
        } else if (same_text(word, "thread")) {
            add_thread(&maker, line);
        } else if (same_text(word, "flush")) {
            kernel_writer_flush(&maker.out);
        } else if (same_text(word, "end")) {
            end.end_ns = number(line);
        } else {
            add_event(&maker, number(word), line);
        }
    }
    kernel_writer_finish(&maker.out, end.end_ns);
    kernel_writer_deinit(&maker.out);
    trace_writer_deinit(&maker.writer, &end);
    kernel_symbols_deinit(&maker.symbols);
    for (void *thread; (thread = map_pop(&maker.threads));)
        free(thread);
    return 0;
}
