#include "utils/trace/kernel/description.h"

#include <inttypes.h>
#include <stdio.h>

#include "utils/symbol/name.h"
#include "utils/trace/note.h"

char *kernel_event_kind_text(const struct kernel_event *event)
{
    static const char *const names[KERNEL_EVENT_KINDS] = {
        [KERNEL_RUN] = "run",
        [KERNEL_SLEEP] = "sleep",
        [KERNEL_PREEMPT] = "preempt",
        [KERNEL_FORK] = "task-new",
        [KERNEL_EXIT] = "task-exit",
        [KERNEL_RENAME] = "task-name",
        [KERNEL_EXEC] = "task-exec",
        [KERNEL_ENTER] = "enter",
        [KERNEL_LEAVE] = "exit",
        [KERNEL_RAISE] = "raise",
        [KERNEL_WAKE] = "wakeup",
        [KERNEL_BLOCK_ISSUE] = "block-issue",
        [KERNEL_BLOCK_DONE] = "block-done",
        [KERNEL_SAMPLE] = "sample",
        [KERNEL_TRACEPOINT] = "tracepoint",
        [KERNEL_LOST] = "lost",
        [KERNEL_BLOCK_QUEUE] = "block-queue",
    };

    if (event->kind >= KERNEL_ENTER && event->kind <= KERNEL_RAISE)
        return format_text("%s-%s", mode_name(event->mode), names[event->kind]);
    return copy_text(names[event->kind]);
}

char *kernel_symbol_text(const struct kernel_symbol *symbol)
{
    if (*symbol->name)
        return short_name(symbol->name);
    return symbol->address ? format_text("%s+0x%" PRIx64, basename(symbol->module), symbol->address)
                           : copy_text(basename(symbol->module));
}

void put_text_field(bytes_t *note, const char *name, const char *text)
{
    field_put(note, (struct field){.name = name, .text = text});
}

static void put_formatted(bytes_t *note, const char *name, const char *format, int64_t number)
{
    char text[24];

    snprintf(text, sizeof text, format, number);
    field_put(note,
              (struct field){.name = name, .text = text, .is_number = true, .number = number});
}

void put_number_field(bytes_t *note, const char *name, int64_t number)
{
    put_formatted(note, name, "%" PRId64, number);
}

static void describe_mode(const struct kernel_event *event, bytes_t *note)
{
    static const char *const id_names[STORED_MODES] = {
        "id", "number", "address", "irq", "vector", "tasklet", "timer", "timer", "work", "depth",
    };
    bool is_address =
        event->mode == MODE_FAULT || (event->mode >= MODE_TASKLET && event->mode <= MODE_WORK);

    put_formatted(note, event->flags & FLAG_VECTOR ? "vector" : id_names[event->mode],
                  is_address ? "0x%" PRIx64 : "%" PRId64, event->id);
    if (event->mode == MODE_HRTIMER && event->kind != KERNEL_LEAVE)
        put_number_field(note, event->kind == KERNEL_RAISE ? "due" : "now", event->value);
    if (event->mode == MODE_FAULT && event->kind == KERNEL_LEAVE)
        put_text_field(note, "kind", event->flags & FLAG_MAJOR ? "major" : "minor");
    if (event->mode == MODE_SYSCALL && event->kind == KERNEL_LEAVE &&
        !(event->flags & FLAG_NO_RESULT))
        put_text_field(note, "result", system_call_result(event->value).text);
    if (event->flags & FLAG_RUNTIME)
        put_text_field(note, "by", "ftr");
}

static void describe_block(const struct kernel_event *event, bytes_t *note)
{
    put_text_field(note, "device", event->symbol ? event->symbol->name : "");
    put_text_field(note, "operation",
                   event->flags & FLAG_READ    ? "read"
                   : event->flags & FLAG_WRITE ? "write"
                                               : "other");
    put_number_field(note, "sector", event->id);
    if (event->kind != KERNEL_BLOCK_DONE)
        put_number_field(note, "bytes", event->value);
    else
        put_text_field(note, "result",
                       event->flags & FLAG_REQUEUED ? "requeued"
                                                    : system_call_result(event->value).text);
}

static void describe_sample(const struct kernel_event *event, bytes_t *note)
{
    bytes_t stack = {0};

    for (size_t i = event->stack_size; i-- > 0;) {
        AUTO_FREE char *name = kernel_symbol_text(event->stack[i]);

        bytes_put_text(&stack, name);
        bytes_put(&stack, ";", i > 0);
    }
    put_text_field(note, "in",
                   !event->thread->tid        ? "idle"
                   : event->flags & FLAG_USER ? "user"
                                              : "kernel");
    put_text_field(note, "stack", bytes_as_text(&stack));
    array_free(&stack);
}

void kernel_event_describe(const struct kernel_event *event, bytes_t *note)
{
    switch (event->kind) {
    case KERNEL_SLEEP:
        if (event->flags & FLAG_EARLIER)
            put_text_field(note, "since", "earlier");
        break;
    case KERNEL_FORK:
        put_number_field(note, "pid", event->value);
        put_number_field(note, "tid", event->id);
        break;
    case KERNEL_RENAME:
    case KERNEL_EXEC:
        put_text_field(note, "name", event->thread->name);
        break;
    case KERNEL_ENTER:
    case KERNEL_LEAVE:
    case KERNEL_RAISE:
        describe_mode(event, note);
        break;
    case KERNEL_WAKE:
        put_number_field(note, "tid", event->id);
        if (event->flags & FLAG_INTERRUPT)
            put_text_field(note, "by", "interrupt");
        break;
    case KERNEL_BLOCK_QUEUE:
    case KERNEL_BLOCK_ISSUE:
    case KERNEL_BLOCK_DONE:
        describe_block(event, note);
        break;
    case KERNEL_SAMPLE:
        describe_sample(event, note);
        break;
    case KERNEL_LOST:
        put_number_field(note, "events", event->value);
        break;
    default:
        bytes_put(note, event->fields.next, event->fields.left);
    }
}
