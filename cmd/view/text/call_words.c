#include "cmd/view/text/call_words.h"

#include "cmd/view/text/output.h"
#include "utils/base/text.h"
#include "utils/trace/note.h"

const struct call_word origin_words[] = {
    [CALL_ENTERED] = {"enter", "entered", ""},
    [CALL_RESUMED] = {"resume", "resumed", "resumed"},
    [CALL_INHERITED] = {"inherit", "inherited", "inherited"},
    [CALL_CONTEXT] = {"context", "earlier", "entered earlier"},
};

const struct call_word end_words[] = {
    [CALL_RETURNED] = {"exit", "returned", ""},
    [CALL_UNWOUND] = {"unwind", "unwound", "unwound"},
    [CALL_UNFINISHED] = {"unfinished", "unfinished", "unfinished"},
    [CALL_SUSPENDED] = {"suspend", "suspended", "suspended"},
    [CALL_CONTINUES] = {"continues", "continues", "continues"},
};

size_t scope_length(const char *label)
{
    const char *colon = memrchr(label, ':', strcspn(label, "(<[ "));

    return colon && colon > label && colon[-1] == ':' ? colon + 1 - label : 0;
}

char *call_values_text(struct cursor arguments, struct cursor result)
{
    AUTO_FREE char *given = fields_text(arguments, ", "), *returned = fields_text(result, ", ");

    if (!arguments.left && !result.left)
        return copy_text("");
    return format_text("(%s)%s%s", given, *returned ? " = " : "", returned);
}

char *caller_chain_text(const char *const *labels, size_t count, bool is_whole)
{
    struct printout chain;
    FILE *file = printout_start(&chain);

    fputs(is_whole || !count ? "" : "... > ", file);
    while (count--)
        fprintf(file, "%s%s", labels[count], count ? " > " : "");
    return printout_finish(&chain);
}

char *replay_command_start(const char *path)
{
    return shell_words(
        (char *[]){"ftr", "replay", "-d", same_text(path, PIPED_TRACE) ? "-" : (char *)path, NULL});
}
