#include "cmd/record/values/missing_values.h"

#include "cmd/base/message.h"
#include "utils/base/units.h"

void missing_values_add(struct missing_values *missing, enum missing_cause cause,
                        const char *function)
{
    if (!missing->causes[cause].count++)
        missing->causes[cause].example = copy_text(*function ? function : "stripped code");
}

void missing_values_add_undescribed(struct missing_values *missing, const char *function,
                                    struct binary *binary, uint64_t address)
{
    AUTO_FREE char *cause = binary ? binary_why_no_debug_info(binary, address) : NULL;
    AUTO_FREE char *example =
        cause ? format_text("%s: %s", *function ? function : "stripped code", cause) : NULL;

    missing_values_add(missing, cause ? MISSING_DEBUG_FILE : MISSING_SIGNATURE,
                       example ?: function);
}

static void add_unmet(struct missing_values *missing, const char *function, const char *name,
                      const char *cause)
{
    array_for_each(known, &missing->specs) {
        if (known->name == name) {
            known->count++;
            return;
        }
    }
    array_add(&missing->specs, {name, format_text("%s: %s", function, cause), 1});
}

void missing_values_add_spec(struct missing_values *missing, const char *function,
                             const struct value_spec *spec, const char *cause)
{
    AUTO_FREE char *example =
        spec->kind == SPEC_RESULT
            ? format_text("%s returns nothing", function)
            : format_text("%s has no %sarg%u", function, spec->kind == SPEC_ARGUMENT ? "" : "fp",
                          spec->position);

    if (cause)
        add_unmet(missing, function, spec->name.text, cause);
    else
        missing_values_add(missing, MISSING_PARAMETER, example);
}

static void tell(const struct value_requests *requests, struct trace_writer *writer,
                 const char *name, char *text, uint64_t count)
{
    if (!requests->was_reported)
        warn("%s", text);
    trace_writer_add(writer, ENTRY_FACT, &(struct fact_entry){"values", name, text, count});
    free(text);
}

static void report_causes(const struct missing_values *missing,
                          const struct value_requests *requests, struct trace_writer *writer)
{
    static const struct {
        const char *name;
        const char *sentence; /* of the count, its plural and an example */
    } causes[MISSING_CAUSES] = {
        {"instrument-functions",
         "-finstrument-functions cannot give arguments or return values (%s function%s, such as "
         "%s); build with -pg, or without either and use -P"},
        {"Python", "ftr cannot record the arguments or results of Python functions (%s function%s, "
                   "such as %s)"},
        {"no signature", "no values for %s function%s without debug information, such as %s; "
                         "build with -g, or give specs, as in -A 'NAME@arg1/s'"},
        {"no such value", "a spec names a value that is not there, in %s function%s: %s (argN "
                          "and fpargN count the floating parameters apart from the others)"},
        {"debug information not read",
         "no values for %s function%s whose debug information cannot be read, such as %s; "
         "without it, give specs, as in -A 'NAME@arg1/s'"},
    };

    for (int cause = 0; cause < MISSING_CAUSES; cause++) {
        uint64_t count = missing->causes[cause].count;

        if (count)
            tell(requests, writer, causes[cause].name,
                 format_text(causes[cause].sentence, count_text(count).text, plural(count),
                             missing->causes[cause].example),
                 count);
    }
    array_for_each(spec, &missing->specs)
        tell(requests, writer, "no such member",
             spec->count == 1
                 ? format_text("%s was not recorded in %s", spec->name, spec->example)
                 : format_text("%s was not recorded in %s functions, such as %s", spec->name,
                               count_text(spec->count).text, spec->example),
             spec->count);
}

void missing_values_report(const struct missing_values *missing, struct value_requests *requests,
                           bool is_sandboxed, struct trace_writer *writer)
{
    array_for_each(request, &requests->list) {
        AUTO_FREE char *complaint = NULL;

        if (requests->was_reported || request->pattern.has_matched ||
            request->source == ASKED_BY_FILTER)
            continue;
        complaint = pattern_complaint(&request->pattern, request_option(request), "traced call");
        warn("%s", request->complaint ?: complaint);
    }
    report_causes(missing, requests, writer);
    if (is_sandboxed && !requests->no_pointers)
        tell(requests, writer, "seccomp",
             copy_text("a seccomp filter could punish reading through pointers, so under it "
                       "strings and structs show only as addresses"),
             0);
    requests->was_reported = true;
}

void missing_values_report_slow(const struct value_requests *requests, enum slow_reads cause,
                                const char *path, struct trace_writer *writer)
{
    static const char *const reasons[] = {
        [SLOW_OWN_CALLS] = "%s has system calls of its own, which could unmap memory",
        [SLOW_CALLS_NOT_FOUND] = "ftr cannot find all the calls in %s that could unmap memory",
        [SLOW_CALLS_PATCHED] = "-P patches %s",
        [SLOW_NOT_DIVERTED] = "ftr could not change the code of %s",
        [SLOW_LOADS_UNSEEN] = "ftr could not follow the loading of libraries",
        [SLOW_GENERATED_CODE] = "the program makes memory executable",
        [SLOW_UNFOLLOWED_CALL] = "the program changes its memory in a way that ftr does not follow",
        [SLOW_SECOND_LIBC] = "the program loads a second libc",
        [SLOW_FORKED] = "a process was forked while another thread changed its memory",
        [SLOW_NO_RSEQ] = "the hooks cannot use restartable sequences here",
    };
    AUTO_FREE char *reason = NULL;

    if (cause >= COUNT_OF(reasons) || !reasons[cause])
        return;
    reason = format_text(reasons[cause], path);
    tell(requests, writer, "slow reads",
         format_text("reading through a pointer took a system call each time, because %s; "
                     "--no-deref or a narrower -A is faster",
                     reason),
         0);
}

void missing_values_deinit(struct missing_values *missing)
{
    for (int cause = 0; cause < MISSING_CAUSES; cause++)
        free(missing->causes[cause].example);
    array_for_each(spec, &missing->specs)
        free(spec->example);
    array_free(&missing->specs);
}
