/* Carries out a request, and says what was missing for it. */
#include <stdarg.h>
#include <stdio.h>

#include "utils/import/pt/outputs.h"
#include "utils/symbol/downloads.h"

bool list_line(struct capture *capture, const char *format, ...)
{
    struct error line;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    return capture->request->take_line(capture->request->context, line.text);
}

/* Where nothing could be decoded, there is no telling which files would have been needed. */
static bool warn_of_missing_files(struct capture *capture)
{
    bool is_any_missing = false;

    array_for_each(each, &capture->code.files) {
        struct code_file *file = *each;

        if ((!file->was_needed && capture->instructions) || code_file_open(file))
            continue;
        if (starts_with(file->name, "//") || starts_with(file->name, "/memfd:")) {
            import_warn(capture->import, "code that was made at run time (%s) cannot be followed",
                        file->name);
        } else {
            import_warn(capture->import, "missing binary %s: %s", file->name, file->problem);
            is_any_missing = true;
        }
    }
    return is_any_missing;
}

static void warn_of_lacks(struct capture *capture)
{
    struct import_job *import = capture->import;

    if (capture->lacks_kernel)
        import_warn(import, "missing the kernel's code: give --kernel-image%s",
                    capture->is_raw ? "" : ", or record with --kcore or with intel_pt//u");
    if (warn_of_missing_files(capture))
        import_warn(import, "put the missing binaries under a folder, at their paths, and name it "
                            "with --symfs");
    if (capture->lacks_image && capture->is_raw)
        import_warn(import, "some code is in no --image: check the addresses, and any cr3");
    if (!capture->instructions)
        return;
    if (capture->lacks_time && capture->request->action == CONVERT_CALLS)
        import_warn(import, "the trace has no timestamps: each instruction counts as 1 ns");
    if (!capture->lacks_time && !capture->conversion.multiplier)
        import_warn(import, "the rate of the timestamps is unknown, so a tick counts as 1 ns%s",
                    capture->is_raw ? ": give --tsc-mhz" : "");
    if (capture->is_raw && !capture->processor.nominal_ratio && has_packets_of(capture, ppt_cyc))
        import_warn(import,
                    "times may be coarse, since CYC packets are read without --nominal-ratio");
    if (capture->is_raw && !capture->processor.tsc_ticks && has_packets_of(capture, ppt_mtc))
        import_warn(import, "times are coarse, since MTC packets cannot be read without "
                            "--tsc-ratio and --mtc-period");
}

static bool run_request(struct capture *capture, struct error *error)
{
    struct run_end end = {0};

    if (capture->request->action == LIST_PACKETS) {
        list_packets(capture);
        return true;
    }
    if (capture->request->action == LIST_INSTRUCTIONS)
        list_instructions(capture);
    else
        end.end_ns = convert_calls(capture);
    warn_of_lacks(capture);
    if (capture->request->action == CONVERT_CALLS) {
        if (capture->is_damaged || capture->tasks.has_losses)
            import_loss(capture->import, 0, "the perf.data is not whole");
        if (!import_end(capture->import, &end, error))
            return false;
    }
    return capture->instructions ||
           fail(error, "no instruction of %s could be decoded%s", capture->request->inputs.items[0],
                capture->gaps ? ": Intel PT can be followed only with the very code that ran"
                              : ": it has no branches in it");
}

bool import_pt(struct import_job *import, const struct pt_request *request, struct error *error)
{
    struct capture capture = {.request = request, .import = import};
    AUTO_FREE char *missed = NULL;
    bool is_done;

    downloads_begin();
    is_done = capture_open(&capture, error) && run_request(&capture, error);
    capture_close(&capture);
    if ((missed = downloads_end()))
        import_warn(import, "%s", missed);
    return is_done;
}
