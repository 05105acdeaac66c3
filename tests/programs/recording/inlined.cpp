// Nearly all of its time is on one line of an inlined function, and some is in inlined std code.
#include <cstdio>
#include <numeric>
#include <vector>

static inline __attribute__((always_inline)) unsigned long stir(unsigned long value)
{
    // clang-format off
    for (int i = 0; i < 4000; i++) { value = value * 31 + (value >> 7); asm volatile("" : "+r"(value)); } // hottest
    // clang-format on
    return value;
}

extern "C" __attribute__((noinline, flatten)) double work(const std::vector<double> &numbers,
                                                          unsigned long seed)
{
    double sum = std::accumulate(numbers.begin(), numbers.end(), 0.0); // sums

    return sum + (double)stir(seed); // stirs
}

int main(int argc, char **)
{
    std::vector<double> numbers(1500, argc);
    double sum = 0;

    for (unsigned long i = 0; i < 30000; i++)
        sum += work(numbers, i);
    std::printf("%g\n", sum);
}
