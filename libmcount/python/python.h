/*
 * Traces the functions of CPython's main interpreter: those in Python, and the *built-in* ones, in
 * C, that Python code calls.
 *
 * The interpreter reports calls, through profiler.c or monitor.c, to calls.c. That finds a site for
 * the function and appends paired records, so plans, muting and switches work as for any hook. A
 * Python call has no place on the C stack, so its records have SLOT_SHARED. The recorder can then
 * match them only by their order, and calls.c sees to it that each entry gets exactly one exit.
 *
 * The interpreter is called only with its lock held, and never inside a guard.
 */
#ifndef FTR_LIBMCOUNT_PYTHON_PYTHON_H
#define FTR_LIBMCOUNT_PYTHON_PYTHON_H

#include "libmcount/abi/python.h"
#include "libmcount/hooks/hooks.h"
#include "libmcount/python/cpython.h"

#pragma GCC visibility push(hidden)

#define PYTHON_FUNCTION_MEMBER(result, name, parameters) __typeof__(result parameters) *(name);
#define PYTHON_OBJECT_MEMBER(type, name) __typeof__(type) *(name);

/* interface.c */
extern struct python_interface {
    PYTHON_INTERFACE(PYTHON_FUNCTION_MEMBER, PYTHON_OBJECT_MEMBER)
} py;
/* False unless the program and its libraries have all of it. */
bool python_bind(void);
/* Between these two the interpreter may be called, whatever exception the program is raising. */
struct python_errors {
    struct py_object *exception[3];
    int number;
};
struct python_errors python_errors_save(void);
void python_errors_restore(const struct python_errors *errors);
/* 0 if there is none. */
long python_number(struct py_object *object, const char *attribute);

/* start.c */
extern int python_minor;
/* It is importing `site`, which is as little the program's work as the loader's is. */
extern bool python_is_starting;
extern bool python_has_greenlets;
/* Call it at the start-up, with only one thread. */
void python_watch(void);
void python_note(enum untraced_cause cause);

/* How the interpreter is made to report calls. */
struct python_reporter {
    bool (*start)(void);
    /* At least for the calling thread. */
    void (*stop)(void);
};
extern const struct python_reporter *python_reporter;

/* profiler.c, up to 3.11 */
extern const struct python_reporter python_profiler;
/* Without the interpreter's lock. */
void profiler_follow_thread(struct py_thread *own);
void profiler_take_audit(const char *event);
/* Whether the thread's profile function is the runtime's. */
bool profiler_is_in_place(void);
/* Calls sys.setprofile with None, which must not remove the runtime's function. */
struct py_object *profiler_stay_through(py_function_t *set_profile, struct py_object *sys);

/* monitor.c, from 3.12 */
extern const struct python_reporter python_monitor;

/* calls.c. `identity` is anything by which the call's exit can be told from its caller's. */
void python_enter_code(const void *identity, struct py_object *code);
/* `end` is 0 or EXIT_UNWOUND. */
void python_leave_code(const void *identity, uintptr_t end);
void python_enter_builtin(const struct py_method_definition *definition, struct py_object *called);
void python_leave_builtin(const struct py_method_definition *definition, uintptr_t end);
/* Whether that is the thread's innermost call. */
bool python_is_in_builtin(const struct py_method_definition *definition);
/* Nothing more will be known of the thread's open calls. */
void python_cut_calls(void);
/* While it is not null, nothing is recorded, and this adds up the ticks inside the inner calls. */
extern uint64_t *python_stopwatch;

/* Nothing more will be recorded. */
bool python_is_over(void);
/* The value of a record of the thread's Python call. */
uintptr_t python_slot(void);
/* Gives up calls that will never go on, without a record. */
void python_forget_calls(struct python_call *innermost);

/* greenlets.c */
enum frame_event { FRAME_STARTS, FRAME_GOES_ON, FRAME_ENDS };
/* Gives the thread the stack of the frame that is running. */
void greenlets_follow(enum frame_event event);

/* set_profile.c */
void set_profile_wrap(void);

/* codes.c */
struct known_code {
    const struct py_object *code; /* null in a free entry */
    uintptr_t key;                /* 0 until it has run */
    struct known_code *next;
    struct py_object *name; /* before 3.11, its qualified one; or null */
};
bool codes_start(void);
struct known_code *codes_find(const struct py_object *code);
/* Null without memory. */
struct known_code *codes_obtain(const struct py_object *code);

/* names.c */
/* Equal for all code of one name and place, however often it is compiled. `code` must be the one
 * that runs. */
uintptr_t names_key_of(struct py_object *code);
/* For a code object that is running, or a built-in function or method. 0 if there is no room. */
uint32_t names_probe_of(struct py_object *called);

/* calibrate.c: starts the reporter, and tells the recorder what it costs. */
bool python_start_calibrated(void);

/* Null unless it is a built-in function or method. */
static inline const struct py_method_definition *definition_of(const struct py_object *called)
{
    if (called->type == py.PyCFunction_Type || called->type == py.PyCMethod_Type)
        return ((const struct py_c_function *)called)->definition;
    return called->type == py.PyMethodDescr_Type
               ? ((const struct py_method_descriptor *)called)->definition
               : NULL;
}

#pragma GCC visibility pop

#endif
