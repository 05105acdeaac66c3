/* Opens a function's source in the user's editor. */
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cmd/view/tui/screen.h"
#include "utils/base/text.h"
#include "utils/catalog/catalog.h"

enum { SHELL_FOUND_NOTHING = 127 };

bool edit_function(const struct function *function, struct error *error)
{
    const char *editor = getenv("EDITOR");
    /* With its folder, no name from a trace can pass for an option, a +command or a URL. */
    AUTO_FREE char *path = format_text("%s%s", *function->file == '/' ? "" : "./", function->file);
    AUTO_FREE char *quoted = shell_words((char *[]){path, NULL}), *command = NULL;
    struct stat file;
    int status;

    if (!*function->file || !function->line)
        return fail(
            error,
            "The trace has no source line for %s: ftr found no debug information when it recorded",
            function->label);
    if (stat(path, &file))
        return fail(error, "%m: %s", path);
    if (!S_ISREG(file.st_mode))
        return fail(error, "Not a regular file: %s", path);
    if (!editor || !editor[strspn(editor, " \t")])
        editor = "vi";
    /* By custom $EDITOR is shell text, so that it can have options. */
    command = format_text("%s +%" PRIu64 " %s", editor, function->line, quoted);
    screen_suspend();
    status = system(command);
    if (status == -1)
        return fail(error, "Cannot start the editor: %m");
    if (WIFSIGNALED(status))
        return fail(error, "The editor was killed: %s", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == SHELL_FOUND_NOTHING)
        return fail(error, "There is no editor '%s'; set $EDITOR", editor);
    return !status || fail(error, "The editor '%s' exited with %d", editor, WEXITSTATUS(status));
}
