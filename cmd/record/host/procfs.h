/* What /proc says about processes. Only the lists of mappings need memory to be allocated. */
#ifndef FTR_CMD_RECORD_HOST_PROCFS_H
#define FTR_CMD_RECORD_HOST_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "utils/base/array.h"
#include "utils/base/error.h"

typedef ARRAY(pid_t) pids_t;

/* With ANSWER_UNKNOWN, errno says why. A process that is gone gives ANSWER_NO. */
enum answer { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN };

enum proc_state {
    THREAD_RUNNABLE = 'R',
    THREAD_SLEEPING = 'S',
    THREAD_STOPPED = 'T',
    THREAD_ZOMBIE = 'Z'
};

struct thread_status {
    char name[64];
    char state;
    pid_t parent;
    unsigned flags;    /* the kernel's PF_* */
    uint64_t start_ns; /* on CLOCK_BOOTTIME, rounded down */
    int cpu;           /* on which it last ran */
};

struct blocked_call {
    const char *name; /* empty if it is blocked in none */
    uint64_t arguments[6];
    uint64_t stack_pointer;
    uint64_t program_counter;
};

struct scheduling {
    uint64_t last_ran_ns; /* on the scheduler's clock of its CPU */
    uint64_t switches;    /* those by which it went to sleep */
};

bool process_read_status(pid_t pid, pid_t tid, struct thread_status *status);
bool process_has_state(pid_t pid, pid_t tid, enum proc_state wanted);
/* A line of its `status`, after the name. If there is none, it is empty, or 0. */
bool process_read_field(pid_t pid, pid_t tid, const char *name, char *value, size_t size);
uint64_t process_read_number(pid_t pid, pid_t tid, const char *name, int base);
/* Than the recorder. `kind` is a name in /proc/PID/ns. */
bool process_is_in_other_namespace(pid_t pid, const char *kind);
/* By the cgroups net_cls and net_prio, which only version 1 has. */
bool process_is_in_other_network_class(pid_t pid);
bool process_stat_descriptor(pid_t tid, int descriptor, struct stat *status);
/* Or is that process. */
bool process_descends_from(pid_t pid, pid_t ancestor);
/* False if the thread is running. */
bool process_read_blocked_call(pid_t pid, pid_t tid, struct blocked_call *call);
/* Opening takes most of the time, so the file can be read again and again. -1 if it fails. */
int process_open_scheduling(pid_t pid, pid_t tid);
bool scheduling_read(int file, struct scheduling *scheduling);
/* Whether it has a handler for the signal. */
bool process_catches(pid_t pid, int signal);
/* But for the two that libc keeps for itself. True if that cannot be read. */
bool process_catches_any(pid_t pid);
/* Whether it is blocked for as long as a child takes: in a wait, or on a pipe with no timeout. */
bool process_may_await_child(pid_t pid, pid_t tid);
/* Leaves `name` as it is if the thread is gone. */
void process_read_thread_name(pid_t pid, pid_t tid, char *name, size_t size);
/* As it is now, which is what `ps` shows. It is cut to fit. */
bool process_read_first_argument(pid_t pid, char *text, size_t size);
/* False if it is gone, or may not be inspected. */
bool process_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size);
/* Anywhere in the one that it was started with. The text must be short. */
bool process_environment_has(pid_t pid, const char *text);
/* What getauxval would give there. */
uint64_t process_read_auxiliary(pid_t pid, uint64_t type);
/* Whether it has a descriptor that is open for writing on a file, a pipe or a socket. */
enum answer process_can_write_to(pid_t pid, const struct stat *file);

/* Each of these calls a test with one number after another, until the test passes. */
typedef bool number_test_t(void *context, int number);
enum answer process_any_descriptor(pid_t pid, number_test_t *test, void *context);
enum answer process_any_thread(pid_t pid, number_test_t *test, void *context);
enum answer process_any(number_test_t *test, void *context);
/* The process itself comes first. */
enum answer process_any_ancestor(pid_t pid, number_test_t *test, void *context);
enum answer process_any_descendant(pid_t pid, number_test_t *test, void *context);
enum answer process_any_child(pid_t pid, pid_t tid, number_test_t *test, void *context);
/* Of the recorder's main thread. */
enum answer process_any_own_child(number_test_t *test, void *context);

#define VDSO_PATH "[vdso]"

/* A range of memory that maps a file, or the vDSO. */
struct file_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    bool executable;
    char *path; /* where the file was, if it has been deleted */
};
typedef ARRAY(struct file_mapping) mappings_t;

/* By address, up to the one at `last_start`. False, with errno set, if it cannot be inspected. */
bool process_list_mappings(pid_t pid, uint64_t last_start, mappings_t *mappings);
/* All that is executable. The path is empty where there is no file. */
bool process_list_code(pid_t pid, mappings_t *mappings);
/* All that is private and writable. */
bool process_list_data(pid_t pid, mappings_t *mappings);
void mappings_free(mappings_t *mappings);
/* A copy of a path as /proc gives it, less what that adds once the file is deleted. */
char *without_deletion_mark(const char *path);

/* Whether /proc is there, and knows processes by the ids that the recorder does. */
bool procfs_check(struct error *error);

#endif
