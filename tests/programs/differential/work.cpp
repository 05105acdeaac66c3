/* Exceptions out of the C++ library, in two threads. */
#include <future>
#include <iostream>
#include <string>

static std::string parse(const std::string &text)
{
    try {
        return std::to_string(std::stoi(text));
    } catch (const std::exception &error) {
        return error.what();
    }
}

int main()
{
    std::cout << parse("x") << std::async(std::launch::async, parse, "y").get() << '\n';
}
