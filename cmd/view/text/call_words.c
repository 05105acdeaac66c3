#include "cmd/view/text/call_words.h"

#include <inttypes.h>
#include <signal.h>

#include "cmd/view/text/output.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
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

char *function_source(const struct function *function)
{
    return function->line ? format_text("%s:%" PRIu64, function->file, function->line)
                          : copy_text(function->file);
}

char *frame_text(const struct catalog *catalog, const struct path_frame *frame)
{
    const char *label = catalog->functions.items[frame->function]->label;
    AUTO_FREE char *file = printable_text(basename(frame->file));

    if (frame->line)
        return format_text("%s (%s:%" PRIu64 ")", label, file, frame->line);
    return frame->offset ? format_text("%s+0x%" PRIx64, label, frame->offset) : copy_text(label);
}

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

char *describe_outcome(const struct run *run)
{
    uint64_t code = run->end.code;

    if (run->end.outcome == RUN_EXITED)
        return format_text("exited with %" PRIu64, code);
    if (run->end.outcome != RUN_KILLED)
        return copy_text("unknown");
    if (code < NSIG && sigabbrev_np(code))
        return format_text("killed by SIG%s (%s)", sigabbrev_np(code), sigdescr_np(code));
    return format_text("killed by signal %" PRIu64, code);
}

char *date_text(uint64_t date_ns)
{
    time_t seconds = date_ns / NS_PER_S;
    char text[64] = "";
    struct tm parts;

    if (date_ns && gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%FT%TZ", &parts);
    return copy_text(text);
}
