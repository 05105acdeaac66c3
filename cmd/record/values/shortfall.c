#include "cmd/record/values/shortfall.h"

#include "cmd/message.h"
#include "utils/base/units.h"

void shortfall_add(struct shortfall *shortfall, enum shortfall_cause cause, const char *function)
{
    if (!shortfall->causes[cause].count++)
        shortfall->causes[cause].example = copy_text(*function ? function : "stripped code");
}

void shortfall_add_undescribed(struct shortfall *shortfall, const char *function,
                               struct binary *binary, uint64_t address)
{
    AUTO_FREE char *cause = binary ? binary_why_no_debug_info(binary, address) : NULL;
    AUTO_FREE char *example =
        cause ? format_text("%s: %s", *function ? function : "stripped code", cause) : NULL;

    shortfall_add(shortfall, cause ? SHORT_OF_DEBUG_FILE : SHORT_OF_SIGNATURE, example ?: function);
}

void shortfall_add_missing(struct shortfall *shortfall, const char *function,
                           const struct value_spec *spec)
{
    AUTO_FREE char *example =
        spec->kind == SPEC_RESULT
            ? format_text("%s returns nothing", function)
            : format_text("%s has no %sarg%u", function, spec->kind == SPEC_ARGUMENT ? "" : "fp",
                          spec->position);

    shortfall_add(shortfall, SHORT_OF_PARAMETER, example);
}

static void tell(const struct value_requests *requests, struct trace_writer *writer,
                 const char *name, char *text, uint64_t count)
{
    if (!requests->was_reported)
        warn("%s", text);
    trace_writer_add(writer, ENTRY_FACT, &(struct fact_entry){"values", name, text, count});
    free(text);
}

static void report_causes(const struct shortfall *shortfall, const struct value_requests *requests,
                          struct trace_writer *writer)
{
    static const struct {
        const char *name;
        const char *sentence; /* of the count, its plural and an example */
    } causes[SHORTFALL_CAUSES] = {
        {"instrument-functions",
         "-finstrument-functions cannot give arguments or return values (%s function%s, such as "
         "%s); build with -pg, or without either and use -P"},
        {"no signature", "no values for %s function%s without debug information, such as %s; "
                         "build with -g, or give specs, as in -A 'NAME@arg1/s'"},
        {"no such value", "a spec names a value that is not there, in %s function%s: %s (argN "
                          "and fpargN count the floating parameters apart from the others)"},
        {"debug information not read",
         "no values for %s function%s whose debug information cannot be read, such as %s; "
         "without it, give specs, as in -A 'NAME@arg1/s'"},
    };

    for (int cause = 0; cause < SHORTFALL_CAUSES; cause++) {
        uint64_t count = shortfall->causes[cause].count;

        if (count)
            tell(requests, writer, causes[cause].name,
                 format_text(causes[cause].sentence, count_text(count).text, plural(count),
                             shortfall->causes[cause].example),
                 count);
    }
}

void shortfall_report(const struct shortfall *shortfall, struct value_requests *requests,
                      bool is_sandboxed, struct trace_writer *writer)
{
    array_for_each(request, &requests->list) {
        AUTO_FREE char *complaint = NULL;

        if (requests->was_reported || request->pattern.has_matched ||
            request->source == ASKED_BY_FILTER)
            continue;
        complaint = pattern_complaint(&request->pattern, request_option(request), "traced call");
        warn("%s", complaint);
    }
    report_causes(shortfall, requests, writer);
    if (is_sandboxed && !requests->no_pointers)
        tell(requests, writer, "seccomp",
             copy_text("a seccomp filter could punish reading through pointers, so under it "
                       "strings and structs show only as addresses"),
             0);
    requests->was_reported = true;
}

void shortfall_deinit(struct shortfall *shortfall)
{
    for (int cause = 0; cause < SHORTFALL_CAUSES; cause++)
        free(shortfall->causes[cause].example);
}
