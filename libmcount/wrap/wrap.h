/*
 * The functions of libc and of the loader that the runtime stands in front of. A wrapper keeps the
 * program working with stubs on its stack, carries the runtime into a child, or tells the recorder
 * what no hook sees. It then goes on to the next definition, and leaves the result and errno alone.
 */
#ifndef FTR_LIBMCOUNT_WRAP_WRAP_H
#define FTR_LIBMCOUNT_WRAP_WRAP_H

#include <linux/filter.h>

#include "libmcount/resources/resources.h"

#pragma GCC visibility push(hidden)

/* start.c: the steps of the start-up, for a preloaded runtime and a copy alike. */
void runtime_describe_program(void);
bool runtime_connect(void);
void runtime_start_recording(void);

/* environment.c */
void environment_start(char **environment);
const char *environment_value(char *const *environment, const char *prefix);
/* False if it is for another recorder, which the program has started. */
bool environment_is_ours(char *const *environment);
enum child_kind { CHILD_AS_GIVEN, CHILD_WITH_RUNTIME, CHILD_WITHOUT_RUNTIME };
/* The bytes that environment_adapt needs, or 0 if it is right as it is. */
size_t environment_room(char *const *environment, enum child_kind kind);
char **environment_adapt(char *const *environment, enum child_kind kind, void *room);

/* child.c */
struct exec_target {
    int folder;
    const char *path;    /* empty if `folder` is the file itself */
    bool is_searched;    /* in PATH */
    const void *actions; /* of posix_spawn, which may change the folder first; or null */
};
enum child_kind child_judge(struct exec_target program, char *const *environment);

/* exec.c */
int exec_path(const char *path, char *const arguments[], char *const environment[]);
int exec_at(int folder, const char *path, char *const arguments[], char *const environment[],
            int flags);

/* process.c */
void watch_threads_and_forks(void);
pid_t fork_by(pid_t (*function)(void));
/* In a new child, and after an exec that has failed. */
void listen_again(void);

/* loader_events.c */
/* Call it with the lock, or with only one thread. */
bool loader_watch(bool may_be_running);
void loader_unwatch(void);
/*
 * For a helper. While it holds the loader, no module goes, and none that is not running starts. It
 * must release the loader whatever the outcome.
 */
enum helper_outcome loader_hold(void);
void loader_release(void);

/* redirect.c */
/* Before a dlopen with RTLD_DEEPBIND, and before a dlmopen. */
void redirect_libc(const char *path);
void redirect_other_namespaces(const char *path);
/* Call it when the loader's list has changed, with signals blocked. */
void namespaces_follow_loader(void);
void namespaces_give_hooks_back(void);
/* A function of the libc that the code at `caller` uses, if that is another than the runtime's. */
void *function_of_other_libc(uintptr_t caller, const char *name);

/* unwind.c: dl_iterate_phdr for a namespace that the runtime is not in. */
int iterate_in_other_namespace(module_visitor_t *visit, void *context);

/* sandbox.c */
/* Call it before the program's every prctl and seccomp. */
void sandbox_before_call(long number, const long *arguments);
/* Diverts those in the program's own code. Call it with only one thread. */
void sandbox_watch(const struct extent *program, const struct system_calls *calls);
/* A filter outlives exec, and a new image would not know what to avoid. */
bool sandbox_rules_out_start(void);

#pragma GCC visibility pop

#endif
