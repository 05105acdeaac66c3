/* Exceptions out of the C++ library, in two threads. */
#include <future>
#include <iostream>
#include <string>

static void (*volatile convert)(const std::string &) = [](const std::string &text) {
    std::stoi(text);
};

/* clang starts it with a two-byte call, which a patch would cover. */
static __attribute__((noinline)) void call(const std::string &text,
                                           void (*function)(const std::string &))
{
    function(text);
    __asm__ volatile("nop; nop; nop");
}

static std::string parse(const std::string &text)
{
    try {
        call(text, convert);
        return text;
    } catch (const std::exception &error) {
        return error.what();
    }
}

int main()
{
    std::cout << parse("x") << std::async(std::launch::async, parse, "y").get() << '\n';
}
