/* Has ftr come to know a page, and takes it away. As a library, it only has the text and the call.
 */
#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE = 4096 };

#ifdef INLINE
void unmap_inline(char *page)
{
    long number = SYS_munmap;

    __asm__ volatile("syscall" : "+a"(number) : "D"(page), "S"(PAGE) : "rcx", "r11", "memory");
}
#endif

#ifdef LIBRARY
const char library_text[] = "here";
#else
#include "../recording/scenario.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/time.h>
#include <sys/wait.h>

static UNTRACED void ignore(const char *text)
{
    (void)text;
}

/* What this is given may be read, so ftr trusts that it has been stored. */
static void (*volatile unseen)(const char *) = ignore;

KEEP void show(const char *text)
{
    unseen(text);
    EFFECT();
}

/* Until the hook captures it by itself. */
static UNTRACED void show_often(const char *text)
{
    for (int i = 0; i < 4; i++)
        show(text);
}

static UNTRACED char *learn(char *page)
{
    CHECK(page != MAP_FAILED);
    memcpy(page, "here", sizeof "here");
    show_often(page);
    return page;
}

static UNTRACED char *map_page(char *place, int protection)
{
    return mmap(place, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1,
                0);
}

static UNTRACED char *known_page(void)
{
    return learn(map_page(NULL, PROT_READ | PROT_WRITE));
}

#define WAY(name, making, taking)                                                                  \
    KEEP void by_##name(void)                                                                      \
    {                                                                                              \
        char *volatile page = making;                                                              \
                                                                                                   \
        CHECK(taking);                                                                             \
        show(page);                                                                                \
    }

static UNTRACED char *known_shared_memory(void)
{
    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    char *page = shmat(segment, NULL, 0);

    shmctl(segment, IPC_RMID, NULL);
    return learn(page);
}

static int file;

static UNTRACED char *known_file(void)
{
    char *page;

    file = memfd_create("file", 0);
    CHECK(ftruncate(file, PAGE) == 0);
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return learn(
        mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, map_page(NULL, PROT_NONE)));
}

/* A call that fails to unmap it comes in between. */
static UNTRACED char *known_file_after(int others)
{
    char *area = mmap(NULL, 2L * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *page;

    file = memfd_create("file", 0);
    CHECK(ftruncate(file, PAGE) == 0);
    while (others--)
        CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED);
    page = mmap(area + PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
    CHECK(munmap(area + 1, 2L * PAGE) != 0);
    return learn(page);
}

static void *library;

static UNTRACED char *known_library(void)
{
    char *text = dlsym(library = dlopen("./libtext.so", RTLD_NOW), "library_text");

    show_often(text);
    return text;
}

static UNTRACED int call_with(char *page, void *function)
{
    ((void (*)(char *, long))function)(page, PAGE);
    return 1;
}

static UNTRACED char *known_after_loading(void)
{
    CHECK(library = dlopen("./libinline.so", RTLD_NOW));
    return known_page();
}

static char *code;

static UNTRACED char *known_after_generating(void)
{
    code = map_page(NULL, PROT_READ | PROT_WRITE | PROT_EXEC);
    /* mov $SYS_munmap, %eax; syscall; ret */
    memcpy(code, (char[]){0xb8, SYS_munmap, 0, 0, 0, 0x0f, 0x05, 0xc3}, 8);
    return known_page();
}

static UNTRACED int release(char *block)
{
    free(block);
    return 1;
}

static UNTRACED long (*own_syscall(void))(long, ...)
{
    return dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the pointers dangle on purpose. */
WAY(munmap, known_page(), munmap(page, PAGE) == 0)
WAY(mprotect, known_page(), mprotect(page, PAGE, PROT_NONE) == 0)
WAY(mmap, known_page(), map_page(page, PROT_NONE) == page)
WAY(mremap, known_page(),
    mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, map_page(NULL, PROT_NONE)) != page)
WAY(sbrk, learn((char *)sbrk(2L * PAGE) + PAGE), sbrk(-2L * PAGE))
WAY(free, learn(malloc(1 << 20)), release(page))
WAY(shmdt, known_shared_memory(), shmdt(page) == 0)
WAY(truncation, known_file(), ftruncate(file, 0) == 0)
WAY(failed_unmapping, known_file_after(0), ftruncate(file, 0) == 0)
WAY(many_files, known_file_after(1000), ftruncate(file, 0) == 0)
WAY(syscall, known_page(), own_syscall()(SYS_munmap, page, PAGE) == 0)
WAY(dlclose, known_library(), dlclose(library) == 0)
WAY(inline_call, known_page(), call_with(page, dlsym(RTLD_DEFAULT, "unmap_inline")))
WAY(plugin, known_after_loading(), call_with(page, dlsym(library, "unmap_inline")))
WAY(generated_code, known_after_generating(), call_with(page, code))
/* NOLINTEND(clang-analyzer-unix.Malloc) */

KEEP void by_fork(void)
{
    char *page = map_page(NULL, PROT_READ | PROT_WRITE);
    int status;

    CHECK(madvise(page, PAGE, MADV_DONTFORK) == 0);
    learn(page);
    if (fork() == 0) {
        show(NULL);
        show(page);
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
}

static char *flickering;

/* A page that has just been mapped is faulted in by the read, which widens the race. */
static UNTRACED void flicker(int unused)
{
    static int is_there;

    (void)unused;
    map_page(flickering, (is_there ^= 1) ? PROT_READ : PROT_NONE);
}

static void *keep_showing(void *times)
{
    for (long left = (long)times; left; left--)
        show(flickering);
    return NULL;
}

KEEP void by_handler(void)
{
    flickering = map_page(NULL, PROT_READ);
    signal(SIGALRM, flicker);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    keep_showing((void *)strtol(arguments[0], NULL, 10));
    signal(SIGALRM, SIG_IGN);
}

static UNTRACED void *keep_flickering(void *unused)
{
    for (;;)
        flicker(0);
    return unused;
}

/* A fork holds the other thread up inside its system call, so most children are forked then. */
KEEP void fork_beside_thread(void)
{
    pthread_t thread;
    int status;

    flickering = map_page(NULL, PROT_READ);
    CHECK(pthread_create(&thread, NULL, keep_flickering, NULL) == 0);
    for (int i = 0; i < 300; i++) {
        if (fork() == 0) {
            show("here");
            _exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
}

KEEP void by_thread(void)
{
    pthread_t thread;

    flickering = map_page(NULL, PROT_READ);
    CHECK(pthread_create(&thread, NULL, keep_showing, (void *)strtol(arguments[0], NULL, 10)) == 0);
    while (pthread_tryjoin_np(thread, NULL)) {
        flicker(0);
        usleep(10);
    }
}
#endif
