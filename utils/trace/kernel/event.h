/*
 * What the kernel did, on which CPU and in which thread. A run's events are in the order of their
 * times. The numbers are part of the format, which doc/kernel.md describes.
 */
#ifndef FTR_UTILS_TRACE_KERNEL_EVENT_H
#define FTR_UTILS_TRACE_KERNEL_EVENT_H

#include "utils/base/bytes.h"
#include "utils/base/rb_tree.h"
#include "utils/base/units.h"

#define KERNEL_MODULE "[kernel]"
/* Of samples in the runtime. With no folder and no address, it is code that the runtime has made.
 */
#define RUNTIME_MODULE "libmcount.so"
/* Ends the name of a sample's frame that stands for a call through the GOT. */
#define PLT_SUFFIX "@plt"
/* The topics of a run's facts: what kinds of event it has, and which tracepoints are marks. */
#define EVENTS_TOPIC "events"
#define TRACEPOINTS_TOPIC "tracepoints"
/* How such a fact ends, for samples or faults that a user without privileges has recorded. */
#define USER_CODE_ONLY "in user code only"

enum { MOST_CPUS = 8192, TASK_NAME_SIZE = 16, MOST_STACK_FRAMES = 256 };

enum kernel_event_kind {
    KERNEL_RUN = 1, /* the thread gets the CPU */
    KERNEL_SLEEP = 2,
    KERNEL_PREEMPT = 3,
    KERNEL_FORK = 4, /* it has made the thread `id`, of the process `value` */
    KERNEL_EXIT = 5,
    KERNEL_RENAME = 6,
    KERNEL_EXEC = 7,
    KERNEL_ENTER = 8, /* a mode */
    KERNEL_LEAVE = 9,
    KERNEL_RAISE = 10,       /* asks for a mode to be run */
    KERNEL_WAKE = 11,        /* the thread `id`, whose name is the symbol */
    KERNEL_BLOCK_ISSUE = 12, /* `value` bytes at sector `id` of the device that is the symbol */
    KERNEL_BLOCK_DONE = 13,  /* `value` is the error, or 0 */
    KERNEL_SAMPLE = 14,      /* the first `id` frames of the stack are the kernel's */
    KERNEL_TRACEPOINT = 15,
    KERNEL_LOST = 16,        /* `value` events, or 0 if unknown, from now until the time `id` */
    KERNEL_BLOCK_QUEUE = 17, /* as an issue; a request may skip the queue */
    KERNEL_EVENT_KINDS,
    /* Never stored: the ends of a stretch of time that the events cover. */
    KERNEL_START,
    KERNEL_STOP,
};

enum mode {
    MODE_NONE = 0,
    MODE_SYSCALL = 1, /* `id` is its number, and `value` its result */
    MODE_FAULT = 2,   /* `id` is the address that was touched */
    MODE_IRQ = 3,     /* `id` is the line, or the vector */
    MODE_SOFTIRQ = 4, /* `id` is its number */
    MODE_TASKLET = 5, /* from here to MODE_WORK, `id` is the object's address */
    MODE_TIMER = 6,
    MODE_HRTIMER = 7, /* `value` is on its own clock: when it is due, or when it runs */
    MODE_WORK = 8,
    MODE_FUNCTION = 9, /* `id` is its depth */
    STORED_MODES,
    /* Never stored. */
    MODE_ASLEEP = STORED_MODES,
    MODE_PREEMPTED,
};

enum kernel_flag {
    FLAG_USER = 1,    /* a fault or sample in user code */
    FLAG_RUNTIME = 2, /* a system call or fault of ftr's runtime, not of the program */
    FLAG_INTERRUPT = 4,
    FLAG_MAJOR = 8,
    FLAG_VECTOR = 16, /* an interrupt of the CPU's own, not a device's */
    FLAG_READ = 32,
    FLAG_WRITE = 64,
    FLAG_REQUEUED = 128,
    FLAG_NO_RESULT = 256,
    FLAG_EARLIER = 512, /* a sleep that began before the recording */
};

/* A place in the block that is being written. */
struct block_slot {
    uint32_t block; /* its number, plus 1 */
    uint32_t index;
};

/* A function, or the name of a system call, interrupt, device or tracepoint. */
struct kernel_symbol {
    struct rb_node node;
    const char *name; /* empty where nothing names the address */
    const char *module;
    uint64_t address;
    uint64_t size;
    uint32_t index; /* counts the symbols of its table */
    struct block_slot slot;
};

struct kernel_thread {
    uint32_t pid;
    uint32_t tid; /* 0 for the idle task of every CPU */
    bool is_kernel;
    char name[TASK_NAME_SIZE];
    struct block_slot slot; /* cleared when the name changes */
};

struct kernel_event {
    uint64_t time_ns;
    enum kernel_event_kind kind;
    enum mode mode;
    uint32_t flags;
    uint32_t cpu;
    struct kernel_thread *thread; /* null only for a loss, a start and a stop */
    struct kernel_symbol *symbol; /* may be null */
    uint64_t id;
    int64_t value;
    uint64_t address;             /* of the code, or 0 */
    struct cursor fields;         /* as a note holds them */
    struct kernel_symbol **stack; /* innermost first */
    size_t stack_size;
    const uint32_t *sites;  /* of each frame of a sample, with 0 for none; or null */
    uint64_t stack_pointer; /* of a sample's user code, or 0; never stored */
};

/* Each symbol once, so that pointers can be compared. All zero is an empty one. */
struct kernel_symbols {
    struct rb_tree tree;
    uint32_t count;
};

NEVER_NULL struct kernel_symbol *kernel_symbol_add(struct kernel_symbols *symbols,
                                                   struct kernel_symbol wanted);
/* One of the kernel's that is only a name. */
NEVER_NULL struct kernel_symbol *kernel_symbol_named(struct kernel_symbols *symbols,
                                                     const char *name);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* Any bytes, up to a NUL or `size`. */
void kernel_thread_rename(struct kernel_thread *thread, const void *name, size_t size);

/* Of one of perf's switch records, by the `misc` of its header. */
enum kernel_event_kind kernel_switch_kind(uint16_t misc);

const char *mode_name(enum mode mode);

static inline bool is_error_result(int64_t result)
{
    return result < 0 && result >= -4095;
}

/* "3", "-ENOENT", "0x7f4be5e00000". */
struct number_text system_call_result(int64_t result);

#endif
