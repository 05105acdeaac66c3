/*
 * Lets a program talk to the function tracer ftr. There is no library to link, and when the
 * program is not traced each call is one test of a pointer. Define FTR_DISABLE to compile them out.
 * All are safe in a signal handler. doc/big-programs.md has the details.
 *
 *     ftr_mark(name)          an instant on the thread's timeline
 *     ftr_span_begin(name)    a named stretch, shown as a call, until ftr_span_end() in the same
 *     ftr_span_end()          function, or until that function returns
 *     ftr_trace_on()          for every thread of this process
 *     ftr_trace_off()
 *     ftr_snapshot()          under --ring, saves what the ring holds now
 *     ftr_is_traced()
 *
 * A name is copied at once, up to 255 bytes.
 */
#ifndef FTR_H
#define FTR_H

#define FTR_EVENT_MARK 1
#define FTR_EVENT_SPAN_BEGIN 2
#define FTR_EVENT_SPAN_END 3
#define FTR_EVENT_TRACE_ON 4
#define FTR_EVENT_TRACE_OFF 5
#define FTR_EVENT_SNAPSHOT 6

#define FTR_INLINE_ static __inline__ __attribute__((always_inline, no_instrument_function, unused))

#ifdef FTR_DISABLE

FTR_INLINE_ int ftr_is_traced(void)
{
    return 0;
}

FTR_INLINE_ void ftr_send_(int event, const char *name)
{
    (void)event;
    (void)name;
}

#else

#include <dlfcn.h>

#ifdef __cplusplus
extern "C" {
#endif
extern void (*ftr_receiver_)(int event, const char *name);
/* One for each program or library, however many of its files include this. */
/* NOLINTNEXTLINE(misc-definitions-in-headers) */
__attribute__((weak, visibility("hidden"))) void (*ftr_receiver_)(int event, const char *name);
#ifdef __cplusplus
}
#endif

/* A weak reference would not do: a position-dependent program binds it to null for good. */
static __attribute__((constructor(101), no_instrument_function)) void ftr_connect_(void)
{
    void *found = dlsym(0, "ftr_event");

    if (!found)
        dlerror();
    __builtin_memcpy(&ftr_receiver_, &found, sizeof found);
}

FTR_INLINE_ int ftr_is_traced(void)
{
    return ftr_receiver_ != 0;
}

FTR_INLINE_ void ftr_send_(int event, const char *name)
{
    if (__builtin_expect(ftr_is_traced(), 0))
        ftr_receiver_(event, name);
}

#endif

FTR_INLINE_ void ftr_mark(const char *name)
{
    ftr_send_(FTR_EVENT_MARK, name);
}

FTR_INLINE_ void ftr_span_begin(const char *name)
{
    ftr_send_(FTR_EVENT_SPAN_BEGIN, name);
}

FTR_INLINE_ void ftr_span_end(void)
{
    ftr_send_(FTR_EVENT_SPAN_END, 0);
}

FTR_INLINE_ void ftr_trace_on(void)
{
    ftr_send_(FTR_EVENT_TRACE_ON, 0);
}

FTR_INLINE_ void ftr_trace_off(void)
{
    ftr_send_(FTR_EVENT_TRACE_OFF, 0);
}

FTR_INLINE_ void ftr_snapshot(void)
{
    ftr_send_(FTR_EVENT_SNAPSHOT, 0);
}

#endif
