// Runs a program under XRay's fastest mode, with room for every call, and writes them out.
#include <cstdlib>
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

namespace
{

[[gnu::constructor, clang::xray_never_instrument]] void start()
{
    // One buffer, since llvm-xray 14 misreads a log of several that spans a change of second.
    const char *options = "buffer_size=134217728:buffer_max=1:func_duration_threshold_us=0";

    if (__xray_log_select_mode("xray-fdr") != XRAY_REGISTRATION_OK ||
        __xray_log_init_mode("xray-fdr", options) != XRAY_LOG_INITIALIZED ||
        __xray_patch() != SUCCESS)
        std::abort();
}

[[gnu::destructor, clang::xray_never_instrument]] void finish()
{
    if (__xray_log_finalize() != XRAY_LOG_FINALIZED || __xray_log_flushLog() != XRAY_LOG_FLUSHED)
        std::abort();
}

} // namespace
