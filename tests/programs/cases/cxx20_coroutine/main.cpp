/* A C++20 generator is suspended and resumed between calls. */
#include "case.h"

#include <coroutine>

struct Generator {
    struct promise_type {
        long current = 0;
        Generator get_return_object()
        {
            return {Handle::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        std::suspend_always yield_value(long value)
        {
            current = value;
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
            abort();
        }
    };
    using Handle = std::coroutine_handle<promise_type>;
    Handle handle;
};

extern "C" KEEP long step(long value)
{
    EFFECT();
    return value + 1;
}

static Generator count_to(long limit)
{
    for (long i = 0; i < limit; i++)
        co_yield step(i);
}

extern "C" KEEP bool advance(Generator &generator)
{
    generator.handle.resume();
    return !generator.handle.done();
}

int main()
{
    Generator generator = count_to(100);
    long total = 0;
    while (advance(generator))
        total += generator.handle.promise().current;
    generator.handle.destroy();
    CHECK(total == 5050);
    printf("total %ld\n", total);
}
