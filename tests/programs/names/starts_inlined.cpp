/* When optimised, the first instruction of larger() is of std::max. */
#include <algorithm>

__attribute__((noinline)) long larger(const long &left, const long &right)
{
    return 3 * std::max(left, right);
}

int main(int count, char **)
{
    return larger(count, 2) != 6;
}
