// Makes the C++ library set up much of its own data, and leaks 529 bytes if it has an argument.
#include <iostream>
#include <locale>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

#define NOINLINE __attribute__((noinline))

static void *volatile sink;
static bool leaks;
static thread_local std::string per_thread(100, 'x');

struct alignas(64) Aligned {
    char bytes[64];
};

template <typename T>
static void drop(T *object)
{
    sink = object;
    if (!leaks)
        delete object;
}

NOINLINE static void use_the_library()
{
    std::map<int, std::string> names{{1, std::string(100, 'x')}};
    std::ostringstream text;

    std::ios::sync_with_stdio(false);
    std::locale::global(std::locale("C.UTF-8"));
    text << 1.5 << 1000 << std::regex_match("a", std::regex("[a-z]"));
    std::cout << text.str() << per_thread.size() << std::endl;
    try {
        throw std::runtime_error(names[1]);
    } catch (const std::exception &error) {
        std::cout << error.what() << std::endl;
    }
    std::thread([] { sink = per_thread.data(); }).join();
}

NOINLINE static void leak_vector()
{
    drop(new std::vector<int>(100));
}

NOINLINE static void leak_aligned()
{
    drop(new Aligned);
}

NOINLINE static void leak_array()
{
    std::unique_ptr<char[]> array = std::make_unique<char[]>(41);

    sink = leaks ? array.release() : array.get();
}

int main(int count, char **)
{
    leaks = count > 1;
    use_the_library();
    leak_vector();
    leak_aligned();
    leak_array();
}
