/*
 * Runs a program and its descendants an instruction at a time, and lists what they do:
 *
 *     single_step [--after-sigurg | --vdso] PROGRAM [ARGS] > LOG
 *
 *     TID start PID PARENT_TID ADDRESS        PARENT_TID is 0 for the first
 *     TID KIND COUNT ADDRESS NEXT TARGET      a branch, the last of COUNT instructions
 *     TID signal COUNT ADDRESS 0 HANDLER
 *     TID exec                                these two come before their system call
 *     TID map START END OFFSET PATH           all that is executable now
 *
 * Only with --vdso is the program told of the vDSO, whose code is in no file.
 * Numbers are hexadecimal. A thread's last system call has the target 0.
 */
#include <capstone/capstone.h>
#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "utils/base/map.h"
#include "utils/base/text.h"

struct thread {
    pid_t tid;
    pid_t pid;
    uint64_t address; /* of the instruction that it is taking */
    uint64_t next;
    const char *kind; /* null unless that is a branch */
    uint64_t count;
    bool maps;
    bool takes_signal;
};

static struct map threads;
static csh disassembler;
static cs_insn *instruction;
static bool shows_vdso;

static const char *kind_of_instruction(void)
{
    bool is_direct = instruction->detail->x86.operands[0].type == X86_OP_IMM;

    switch (instruction->id) {
    case X86_INS_CALL:
        return is_direct ? "call" : "call*";
    case X86_INS_JMP:
        return is_direct ? "jump" : "jump*";
    case X86_INS_RET:
        return "return";
    case X86_INS_SYSCALL:
        return "syscall";
    default:
        return cs_insn_group(disassembler, instruction, CS_GRP_JUMP) ? "cond" : NULL;
    }
}

/* What capstone does not know is some vector instruction, and no branch. */
static void take_step(struct thread *thread, const struct user_regs_struct *registers)
{
    long code[2] = {ptrace(PTRACE_PEEKTEXT, thread->tid, registers->rip, 0),
                    ptrace(PTRACE_PEEKTEXT, thread->tid, registers->rip + 8, 0)};
    const uint8_t *bytes = (const uint8_t *)code;
    size_t size = sizeof code;

    thread->address = thread->next = registers->rip;
    thread->kind = cs_disasm_iter(disassembler, &bytes, &size, &thread->next, instruction)
                       ? kind_of_instruction()
                       : NULL;
    thread->maps = thread->kind && same_text(thread->kind, "syscall") &&
                   (registers->rax == SYS_mmap || registers->rax == SYS_execve);
    ptrace(PTRACE_SINGLESTEP, thread->tid, 0, 0);
}

static void list_mappings(pid_t tid)
{
    AUTO_FREE char *name = format_text("/proc/%d/maps", tid);
    FILE *maps = allocated(fopen(name, "re"));
    char line[4200], rights[5], path[4096];
    uint64_t start, end, offset;

    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %4095[^\n]", &start, &end,
                   rights, &offset, path) == 5 &&
            rights[2] == 'x' && (path[0] == '/' || (shows_vdso && same_text(path, "[vdso]"))))
            printf("%x map %" PRIx64 " %" PRIx64 " %" PRIx64 " %s\n", tid, start, end, offset,
                   path);
    fclose(maps);
}

static void list_branch(struct thread *thread, const char *kind, uint64_t target)
{
    printf("%x %s %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", thread->tid, kind,
           thread->count, thread->address, thread->next, target);
    thread->count = 0;
}

static void start_thread(pid_t tid, pid_t pid, pid_t parent)
{
    struct thread *thread = allocate(1, sizeof *thread);
    struct user_regs_struct registers;

    *thread = (struct thread){.tid = tid, .pid = pid};
    map_put(&threads, tid, thread);
    ptrace(PTRACE_GETREGS, tid, 0, &registers);
    printf("%x start %x %x %llx\n", tid, pid, parent, registers.rip);
    if (!parent)
        list_mappings(tid);
    take_step(thread, &registers);
}

static void finish_step(struct thread *thread)
{
    struct user_regs_struct registers;

    ptrace(PTRACE_GETREGS, thread->tid, 0, &registers);
    /* A string instruction stops once for each repeat. */
    thread->count += !thread->takes_signal && registers.rip != thread->address;
    if (thread->maps)
        list_mappings(thread->tid);
    if (thread->takes_signal || thread->kind)
        list_branch(thread, thread->takes_signal ? "signal" : thread->kind, registers.rip);
    thread->takes_signal = false;
    take_step(thread, &registers);
}

/* Just after an exec. The auxiliary vector follows the arguments and the environment. */
static void hide_vdso(pid_t pid)
{
    struct user_regs_struct registers;
    uint64_t *place;

    if (shows_vdso || ptrace(PTRACE_GETREGS, pid, 0, &registers))
        return;
    place = (uint64_t *)registers.rsp;
    for (int ends = 0; ends < 2; place++)
        ends += ptrace(PTRACE_PEEKDATA, pid, place, 0) == 0;
    for (long type; (type = ptrace(PTRACE_PEEKDATA, pid, place, 0)) > AT_NULL; place += 2)
        if (type == AT_SYSINFO_EHDR)
            ptrace(PTRACE_POKEDATA, pid, place, AT_IGNORE);
}

static void take_event(struct thread *thread, int event, struct map *early)
{
    unsigned long child;

    if (event == PTRACE_EVENT_EXEC) {
        printf("%x exec\n", thread->tid);
        hide_vdso(thread->tid);
    } else {
        ptrace(PTRACE_GETEVENTMSG, thread->tid, 0, &child);
        if (!map_remove(early, child))
            waitpid(child, NULL, __WALL);
        start_thread(child, event == PTRACE_EVENT_CLONE ? thread->pid : (pid_t)child, thread->tid);
    }
    ptrace(PTRACE_SINGLESTEP, thread->tid, 0, 0);
}

static pid_t launch(char **command)
{
    pid_t pid = fork();
    sigset_t quiet;

    if (pid) {
        waitpid(pid, NULL, 0);
        hide_vdso(pid);
        return pid;
    }
    /* Under ptrace, even an ignored signal would make a system call start again. */
    sigemptyset(&quiet);
    sigaddset(&quiet, SIGCHLD);
    sigprocmask(SIG_BLOCK, &quiet, NULL);
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    execv(command[0], command);
    _exit(127);
}

int main(int argc, char **argv)
{
    bool waits = argc > 2 && same_text(argv[1], "--after-sigurg");
    pid_t first;
    struct map early = {0}; /* threads that stopped before their parents told of them */
    int status, failures = 0;

    shows_vdso = argc > 2 && same_text(argv[1], "--vdso");
    first = launch(argv + 1 + waits + shows_vdso);
    if (ptrace(PTRACE_SETOPTIONS, first, 0,
               PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)) {
        perror("single_step: ptrace");
        return 1;
    }
    cs_open(CS_ARCH_X86, CS_MODE_64, &disassembler);
    cs_option(disassembler, CS_OPT_DETAIL, CS_OPT_ON);
    instruction = cs_malloc(disassembler);
    if (waits && ptrace(PTRACE_CONT, first, 0, 0) == 0)
        waitpid(first, NULL, 0);
    start_thread(first, first, 0);
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        struct thread *thread = map_get(&threads, tid);

        if (!thread) {
            map_put(&early, tid, &early);
        } else if (!WIFSTOPPED(status)) {
            failures += status != 0;
            thread->count++;
            list_branch(thread, "syscall", 0);
            free(map_remove(&threads, tid));
        } else if (status >> 16) {
            take_event(thread, status >> 16, &early);
        } else if (WSTOPSIG(status) == SIGTRAP) {
            finish_step(thread);
        } else {
            thread->takes_signal = WSTOPSIG(status) != SIGURG;
            ptrace(PTRACE_SINGLESTEP, tid, 0, thread->takes_signal ? WSTOPSIG(status) : 0);
        }
    }
    return failures != 0;
}
