/* Makes the C library set up much of its own data, and leaks 1,437 bytes if it has an argument. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <execinfo.h>
#include <grp.h>
#include <iconv.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static void *volatile sink;
static int leaks;

static void drop(void *block)
{
    sink = block;
    if (!leaks)
        free(sink);
}

static void do_nothing(void)
{
}

static NOINLINE void use_the_library(void)
{
    const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST};
    struct addrinfo *address;
    time_t now = time(NULL);
    void *frames[4];
    regex_t pattern;
    FILE *file;

    setlocale(LC_ALL, "C.UTF-8");
    setenv("TZ", "CET-1CEST", 1);
    printf("%s", ctime(&now));
    sink = localtime(&now);
    sink = getpwuid(0);
    sink = getgrgid(0);
    sink = strerror(12345);
    sink = dlopen("libm.so.6", RTLD_NOW);
    sink = dlopen("no-such-library.so", RTLD_NOW);
    backtrace(frames, 4);
    getchar();
    for (int i = 0; i < 40; i++)
        atexit(do_nothing);
    iconv_close(iconv_open("UTF-16", "UTF-8"));
    freelocale(newlocale(LC_ALL_MASK, "C.UTF-8", NULL));
    if (getaddrinfo("127.0.0.1", "echo", &numeric, &address) == 0)
        freeaddrinfo(address);
    if (regcomp(&pattern, "[[:alpha:]]+", REG_EXTENDED) == 0 && !regexec(&pattern, "a", 0, NULL, 0))
        regfree(&pattern);
    if ((file = fopen("/dev/null", "we")))
        fclose(file);
}

static inline __attribute__((always_inline)) void leak_inlined(void)
{
    drop(calloc(10, 10)); /* the inlined line */
}

static NOINLINE void leak_plainly(void)
{
    for (int i = 0; i < 10; i++)
        drop(malloc(100));
    leak_inlined();
}

static NOINLINE void leak_texts(const char *text)
{
    char *made;

    drop(strdup(text));
    if (asprintf(&made, "%s%s", text, text) > 0)
        drop(made);
}

static NOINLINE void leak_resized(void)
{
    sink = malloc(8);
    drop(realloc(sink, 200));
}

static NOINLINE void *leak_in_thread(void *unused)
{
    drop(aligned_alloc(64, 64));
    return unused;
}

static NOINLINE void leak_in_child(void)
{
    drop(malloc(41));
    _exit(0);
}

int main(int count, char **arguments)
{
    static const char *volatile text = "ten bytes.";
    pthread_t thread;

    (void)arguments;
    leaks = count > 1;
    use_the_library();
    leak_plainly();
    leak_texts(text);
    leak_resized();
    pthread_create(&thread, NULL, leak_in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        leak_in_child();
    wait(NULL);
    return 0;
}
