/* What a program can find out about the room that the runtime takes. */
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <gc.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

COUNTED(step)

static UNTRACED long status_kb(const char *field)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long value = -1;

    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            value = strtol(line + strlen(field), NULL, 10);
    CHECK(value >= 0 && fclose(status) == 0);
    return value;
}

static UNTRACED int add_segments(struct dl_phdr_info *module, size_t size, void *totals)
{
    (void)size;
    for (const ElfW(Phdr) *each = module->dlpi_phdr; each < module->dlpi_phdr + module->dlpi_phnum;
         each++) {
        ((long *)totals)[0] += each->p_type == PT_LOAD && each->p_flags & PF_W ? each->p_memsz : 0;
        ((long *)totals)[1] += each->p_type == PT_TLS ? each->p_memsz : 0;
    }
    return 0;
}

/* Prints the bytes of address space, of writable segments and of static TLS. */
KEEP void measure(void)
{
    long totals[2] = {0, 0};

    call_times(step, 100);
    dl_iterate_phdr(add_segments, totals);
    printf("%ld %ld %ld\n", status_kb("VmSize:") << 10, totals[0], totals[1]);
}

/* Prints the KiB of memory that it has gained over the last rounds. */
KEEP void reload_library(void)
{
    long before = 0;

    for (int i = 0; i < 300; i++) {
        void *library = dlopen("./library.so", RTLD_NOW);

        CHECK(library);
        ((void (*)(void))dlsym(library, "call_all"))();
        CHECK(dlclose(library) == 0);
        if (i == 10)
            before = status_kb("RssAnon:");
    }
    printf("%ld\n", status_kb("RssAnon:") - before);
}

/* The collector lets its heap grow with the size of its roots. */
KEEP void make_garbage(void)
{
    GC_INIT();
    for (int i = 0; i < 200000; i++)
        ESCAPE(GC_MALLOC(1000));
    printf("%zu\n", GC_get_heap_size());
}

/* The kernel merges this page with the runtime's last mapping, unless another is there already. */
static UNTRACED int map_after_runtime(struct dl_phdr_info *module, size_t size, void *unused)
{
    const long page = sysconf(_SC_PAGESIZE);
    uintptr_t end = 0;

    (void)size, (void)unused;
    if (!strstr(module->dlpi_name, "libmcount.so"))
        return 0;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD)
            end = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
    CHECK(mmap((void *)((end + page - 1) & -page), page, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED ||
          errno == EEXIST);
    return 1;
}

/* With a limit that leaves 256 KiB over the argument, which is the untraced address space. */
KEEP void lock_memory(void)
{
    long own = strtol(arguments[0], NULL, 10), limit = own + (256 << 10);
    const uid_t nobody = 65534;

    call_times(step, 200000);
    CHECK(dl_iterate_phdr(map_after_runtime, NULL) == 1);
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit, limit}) == 0);
    CHECK(getuid() != 0 || setuid(nobody) == 0);
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0 && status_kb("VmLck:") << 10 > own * 3 / 4);
    call_times(step, 200000);
    CHECK(mmap(NULL, limit, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    CHECK(munlockall() == 0 && setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){own / 2, own / 2}) == 0);
    CHECK(mlockall(MCL_CURRENT) == -1);
}

/* Prints the bytes that are locked, under a limit that has room for the runtime's too. */
KEEP void lock_with_room(void)
{
    call_times(step, 200000);
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    call_times(step, 200000);
    printf("%ld\n", status_kb("VmLck:") << 10);
}

KEEP void allocate(void)
{
    call_times(step, 2000000);
    CHECK(mmap(NULL, strtol(arguments[0], NULL, 10), PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static UNTRACED void *make_a_call(void *unused)
{
    call_times(step, 1);
    return unused;
}

/* Prints the growth in kB of private memory, from the thousandth thread to the last. */
KEEP void churn_threads(void)
{
    long before = 0;

    for (int i = 0; i < 10000; i++) {
        pthread_t thread;

        CHECK(pthread_create(&thread, NULL, make_a_call, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
        before = i == 1000 ? status_kb("RssAnon:") : before;
    }
    printf("%ld\n", status_kb("RssAnon:") - before);
}
