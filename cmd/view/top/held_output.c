#include "cmd/view/top/held_output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/base/bytes.h"
#include "utils/base/scratch.h"
#include "utils/base/units.h"

enum { KEPT_BYTES = 1 << 20 };

struct held_output *held_output_create(struct error *error)
{
    struct held_output *held =
        mmap(NULL, sizeof *held, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    held = allocated(held == MAP_FAILED ? NULL : held);
    *held = (struct held_output){open_scratch_file(error),
                                 fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
                                 .has_errors = isatty(STDERR_FILENO)};
    if (held->file < 0)
        return NULL;
    fcntl(held->file, F_SETFL, O_APPEND);
    return held;
}

void held_output_divert(const struct held_output *held)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    dup2(nothing, STDIN_FILENO);
    close(nothing);
    dup2(held->file, STDOUT_FILENO);
    if (held->has_errors)
        dup2(held->file, STDERR_FILENO);
}

/* Of what is kept. */
static off_t start_of_end(const struct held_output *held, off_t *size)
{
    struct stat status = {0};

    fstat(held->file, &status);
    *size = status.st_size;
    return MAX(status.st_size - KEPT_BYTES, MIN(held->shown, status.st_size));
}

void held_output_trim(const struct held_output *held)
{
    off_t size, start = start_of_end(held, &size);

    if (start)
        fallocate(held->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, start);
}

static bytes_t read_end(const struct held_output *held, off_t *end)
{
    off_t size, start = start_of_end(held, &size);
    AUTO_FREE char *notice = format_text("ftr: the program's first %s of output were not kept\n",
                                         size_text(start - held->shown).text);
    bytes_t bytes = {0};
    ssize_t count;

    bytes_put(&bytes, notice, start > held->shown ? strlen(notice) : 0);
    array_reserve(&bytes, bytes.count + size - start);
    count = pread(held->file, bytes.items + bytes.count, size - start, start);
    bytes.count += MAX(count, 0);
    *end = size;
    return bytes;
}

char *held_output_text(const struct held_output *held)
{
    off_t end;
    bytes_t bytes = read_end(held, &end);

    return bytes_as_text(&bytes);
}

void held_output_show(struct held_output *held)
{
    bytes_t bytes = read_end(held, &held->shown);
    FILE *terminal = fdopen(dup(held->terminal), "we");

    if (terminal) {
        fwrite(bytes.items, 1, bytes.count, terminal);
        fclose(terminal);
    }
    array_free(&bytes);
}

void held_output_finish(struct held_output *held)
{
    held_output_show(held);
    if (held->has_errors)
        dup2(held->terminal, STDERR_FILENO);
}
