#include "cmd/record/target/running.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/record/host/procfs.h"

/* A server that has written a title over its arguments leaves many of them empty. */
static void read_command(pid_t pid, const char *name, texts_t *words)
{
    AUTO_FREE char *path = format_text("/proc/%d/cmdline", pid), *word = NULL;
    FILE *file = fopen(path, "re");
    size_t capacity = 0;

    while (file && getdelim(&word, &capacity, '\0', file) > 0)
        array_add(words, copy_text(word));
    while (words->count && !**array_last(words))
        free(words->items[--words->count]);
    if (!words->count)
        array_add(words, copy_text(name));
    array_add(words, NULL);
    if (file)
        fclose(file);
}

bool running_process_init(struct running_process *process, pid_t pid, struct error *error)
{
    struct target_program *program = &process->program;

    *process = (struct running_process){.program.pid = pid};
    process->handle = syscall(SYS_pidfd_open, pid, 0);
    if (process->handle < 0)
        return fail(error, "cannot watch it: %m");
    process_read_thread_name(pid, pid, process->name, sizeof process->name);
    read_command(pid, process->name, &process->words);
    program->command = process->words.items;
    /* By this name it can be read even if it is deleted, or in another mount namespace. */
    program->path = format_text("/proc/%d/exe", pid);
    program->traits = program_inspect(program->path);
    return true;
}

void running_process_deinit(struct running_process *process)
{
    close(process->handle);
    texts_free(&process->words);
    free(process->program.path);
}
