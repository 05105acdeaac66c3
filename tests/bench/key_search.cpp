// Looks up keys with a long common prefix. They are compared by memcmp, which is a traced library
// call, or under BYTE_LOOP by a slower loop, which makes no call.
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

static inline bool precedes(const std::string &left, const std::string &right)
{
#ifdef BYTE_LOOP
    for (size_t i = 0; i < std::min(left.size(), right.size()); i++)
        if (left[i] != right[i])
            return left[i] < right[i];
    return left.size() < right.size();
#else
    return left < right;
#endif
}

int main()
{
    const int count = 2000, rounds = 40;
    std::vector<std::string> keys;
    size_t sum = 0;

    keys.reserve(count);
    for (int i = 0; i < count; i++)
        keys.push_back("/api/v1/customers/orders/" + std::to_string(i * 7919 % 100000));
    std::sort(keys.begin(), keys.end());
    for (int round = 0; round < rounds; round++)
        for (const auto &key : keys)
            sum += std::lower_bound(keys.begin(), keys.end(), key,
                                    [](auto &left, auto &right) { return precedes(left, right); }) -
                   keys.begin();
    std::printf("%zu\n", sum);
}
