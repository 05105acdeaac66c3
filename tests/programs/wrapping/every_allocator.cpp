// Each function allocates in one way, a size of its own. Those named leak_* do not free it.
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <new>

#define KEEP extern "C" __attribute__((noinline))

namespace
{
volatile size_t too_much = SIZE_MAX / 2;
void *volatile sink;

template <typename Type>
Type *used(Type *block)
{
    sink = block;
    return static_cast<Type *>(sink);
}

struct alignas(128) Aligned {
    char bytes[256];
};
} // namespace

#define BY(name, ...)                                                                              \
    KEEP void name()                                                                               \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        sink = nullptr;                                                                            \
    }

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks)
BY(by_malloc, free(used(malloc(101))))
BY(by_calloc, free(used(calloc(2, 51))))
BY(by_realloc, free(used(realloc(used(malloc(3)), 100))))
BY(by_reallocarray, free(used(reallocarray(nullptr, 8, 13))))
BY(by_memalign, free(used(memalign(64, 105))))
BY(by_aligned_alloc, free(used(aligned_alloc(64, 128))))
BY(by_posix_memalign, void *block = nullptr;
   if (!posix_memalign(&block, 32, 107)) free(used(block)))
BY(by_strdup, free(used(strdup(used(const_cast<char *>("twelve bytes"))))))
BY(by_new, delete used(new long))
BY(by_new_array, delete[] used(new char[109]))
BY(by_aligned_new, delete used(new Aligned))
BY(by_nothrow_new, delete[] used(new (std::nothrow) char[110]))
BY(by_pointer, free(used(reinterpret_cast<void *(*)(size_t)>(dlsym(RTLD_DEFAULT, "malloc"))(111))))
BY(by_failure, errno = 0; if (used(malloc(too_much)) || *used(&errno) != ENOMEM) abort())
BY(leak_after_failed_realloc, void *block = used(malloc(112));
   if (realloc(block, too_much)) abort())
BY(leak_by_new, used(new char[113]))

KEEP void *leak_by_tail_call()
{
    return malloc(114);
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks)

int main()
{
    by_malloc();
    by_calloc();
    by_realloc();
    by_reallocarray();
    by_memalign();
    by_aligned_alloc();
    by_posix_memalign();
    by_strdup();
    by_new();
    by_new_array();
    by_aligned_new();
    by_nothrow_new();
    by_pointer();
    by_failure();
    leak_after_failed_realloc();
    leak_by_new();
    used(leak_by_tail_call());
    return 0;
}
