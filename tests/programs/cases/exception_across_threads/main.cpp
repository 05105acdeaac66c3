/* An exception caught on one thread is rethrown on another from an exception_ptr. */
#include "case.h"

#include <exception>
#include <pthread.h>

COUNTED(caught)

static std::exception_ptr failure;

KEEP void fail(int code)
{
    throw code;
}

KEEP void *worker(void *)
{
    try {
        fail(7);
    } catch (...) {
        failure = std::current_exception();
    }
    return nullptr;
}

KEEP void resume()
{
    std::rethrow_exception(failure);
}

int main()
{
    long total = 0;
    for (int i = 0; i < 50; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, nullptr, worker, nullptr) == 0);
        pthread_join(thread, nullptr);
        try {
            resume();
        } catch (int code) {
            total += caught(code);
        }
    }
    CHECK(total == 400);
    printf("total %ld\n", total);
}
