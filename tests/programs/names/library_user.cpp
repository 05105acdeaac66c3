/* Uses the standard library, and is called back by it. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_set>
#include <vector>

struct mine {
    int value;

    bool operator==(const mine &other) const
    {
        return value == other.value;
    }
};

namespace std
{
template <>
struct hash<mine> {
    size_t operator()(const mine &key) const
    {
        return key.value;
    }
};
} // namespace std

namespace mine_app
{
namespace std
{
int twice(int value)
{
    return 2 * value;
}
} // namespace std
} // namespace mine_app

void *operator new(size_t size)
{
    return malloc(size);
}

void operator delete(void *memory) noexcept
{
    free(memory);
}

void operator delete(void *memory, size_t) noexcept
{
    free(memory);
}

template <typename T>
std::vector<T> mine_make(int count)
{
    std::vector<T> items;

    items.reserve(count);
    for (int i = 0; i < count; i++)
        items.push_back({i * 7 % count});
    return items;
}

bool mine_less(const mine &left, const mine &right)
{
    return left.value < right.value;
}

void mine_sort()
{
    auto items = mine_make<mine>(50);

    std::sort(items.begin(), items.end(), mine_less);
}

size_t mine_count()
{
    std::unordered_set<mine> seen;
    std::function<int(int)> doubled = [](int value) { return mine_app::std::twice(value); };

    for (int i = 0; i < 20; i++)
        seen.insert({doubled(i)});
    return seen.size();
}

void mine_throw()
{
    try {
        throw std::runtime_error(std::to_string(*std::make_shared<int>(1)));
    } catch (const std::exception &) {
        puts("caught");
    }
}

int main()
{
    std::thread(mine_sort).join();
    mine_throw();
    return mine_count() != 20;
}
