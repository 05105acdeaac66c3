#include "cmd/view/export/export.h"

enum { LONGEST_TITLE = 300 };

uint64_t *counted_calls(const struct export_job *job)
{
    uint64_t *calls = allocate(job->catalog->functions.count, sizeof *calls);

    array_for_each(count, &job->trace->counts)
        if (!job->trace->threads.items[count->thread].is_hidden)
            calls[job->indexes[count->function]] += count->calls;
    return calls;
}

char *trace_title(const struct trace *trace)
{
    const char *command = trace->runs.count ? trace->runs.items[0].start.command : "";

    return clipped_text(*command ? command : trace->path, LONGEST_TITLE);
}

char *typed_command(char *const *argv)
{
    AUTO_FREE char *arguments = shell_words(argv + 1);

    return format_text("%s %s", argv[0], arguments);
}

const char *kind_term(enum function_kind kind)
{
    static const char *const words[FUNCTION_KINDS] = {
        [FUNCTION_ASLEEP] = "asleep",   [FUNCTION_PREEMPTED] = "preempted",
        [FUNCTION_LIBRARY] = "library", [FUNCTION_SPAN] = "span",
        [FUNCTION_SYSCALL] = "syscall", [FUNCTION_FAULT] = "fault",
        [FUNCTION_IRQ] = "irq",         [FUNCTION_SOFTIRQ] = "softirq",
        [FUNCTION_KERNEL] = "kernel",
    };

    return words[kind] ? words[kind] : "function";
}

void put_replacing(FILE *file, const char *text, const char *special,
                   const char *const *replacements)
{
    for (;;) {
        size_t plain = strcspn(text, special);

        fwrite_unlocked(text, 1, plain, file);
        if (!text[plain])
            return;
        fputs_unlocked(replacements[strchr(special, text[plain]) - special], file);
        text += plain + 1;
    }
}

char *clipped_text(const char *text, size_t most)
{
    char *printable = printable_text(text), *clipped;

    if (strlen(printable) <= most)
        return printable;
    while (((unsigned char)printable[most] & 0xc0) == 0x80)
        most--;
    clipped = format_text("%.*s…", (int)most, printable);
    free(printable);
    return clipped;
}
