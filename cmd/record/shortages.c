#include "cmd/record/shortages.h"

#include "cmd/message.h"
#include "utils/base/units.h"

/* Past this many binaries, the others are only counted. */
enum { MOST_NAMED = 10 };

/* The binaries that could not be read, in whole or in part, for one reason. */
struct tally {
    const char *first;
    uint64_t count;
    int failure;
};

/* Frees the cause. */
static void report_loss(struct trace_writer *writer, char *cause)
{
    warn("%s", cause);
    trace_writer_add(writer, ENTRY_LOSS, &(struct loss_entry){0, cause});
    free(cause);
}

static void add_to_tally(struct tally *tally, const struct numbered_binary *binary, int failure)
{
    if (failure && !tally->count++)
        *tally = (struct tally){binary->module.path, 1, failure};
}

static void report_tally(struct trace_writer *writer, const struct tally *tally, const char *part,
                         const char *consequence)
{
    AUTO_FREE char *others = NULL;

    if (!tally->count)
        return;
    others = format_text(" and %s more", count_text(tally->count - 1).text);
    report_loss(writer,
                format_text("the recorder could not read %s%s%s (%s), so %s", part, tally->first,
                            tally->count > 1 ? others : "", strerror(tally->failure), consequence));
}

void report_unread_binaries(struct binaries *binaries, struct trace_writer *writer)
{
    struct tally files = {0}, debug_files = {0};
    uint64_t gone = 0;

    for (const struct numbered_binary *binary; (binary = map_pop(&binaries->missing));) {
        add_to_tally(&files, binary, binary->shortage);
        if (!binary->shortage && ++gone <= MOST_NAMED)
            warn("cannot read %s as it was loaded, so its functions have no names",
                 binary->module.path);
    }
    if (gone > MOST_NAMED)
        warn("the same goes for %s more", count_text(gone - MOST_NAMED).text);
    array_for_each(binary, &binaries->all)
        if ((*binary)->symbols)
            add_to_tally(&debug_files, *binary, binary_shortage((*binary)->symbols));
    report_tally(writer, &files, "", "names, library calls and patched functions are missing");
    report_tally(writer, &debug_files, "the debug information of ",
                 "names, lines or values may be missing");
    if (binaries->ran_out)
        report_loss(writer, format_text("the run had more than %s binaries, and the functions of "
                                        "the later ones are not told apart",
                                        count_text(MAX_BINARIES - 1).text));
}

void report_untraced_processes(const struct session *session, const struct supervisor *supervisor,
                               struct trace_writer *writer)
{
    if (session->listener < 0)
        report_loss(writer, format_text("the recorder could take on no more processes (%s), so the "
                                        "later ones ran untraced",
                                        strerror(session->shortage)));
    if (session->unserved)
        report_loss(writer,
                    format_text("the recorder could not take on %s process%s (%s), which "
                                "ran untraced",
                                count_text(session->unserved).text,
                                session->unserved == 1 ? "" : "es", strerror(session->shortage)));
    if (supervisor->shortage)
        report_loss(writer, format_text("the recorder could not tell whether the program had left "
                                        "processes behind (%s), and did not wait for them",
                                        strerror(supervisor->shortage)));
}

void report_failed_write(const struct trace_writer *writer, const char *place)
{
    AUTO_FREE char *spared = format_text(" (ftr leaves the last %s to the program)",
                                         size_text(writer->spare_bytes).text);

    say("cannot write %s: %s%s; it holds the first %s of the trace, and the program ran on "
        "untraced",
        place, strerror(writer->failure),
        writer->failure == ENOSPC && writer->spare_bytes ? spared : "",
        size_text(writer->size).text);
}
