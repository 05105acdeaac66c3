#include <string>
#include <vector>

#define KEEP __attribute__((noinline))

namespace shop
{
enum class Size : unsigned char { Small, Large = 200 };

struct Named {
    std::string name;
};

struct Item : Named {
    int count;

    KEEP Item(const std::string &label, int amount) : Named{label}, count(amount)
    {
    }

    KEEP bool fits(Size size, const int &spare) const
    {
        return count + spare < static_cast<int>(size);
    }
};

KEEP std::string greet(std::string whom, const std::vector<int> &extra)
{
    whom.append(extra.size(), '!');
    return whom;
}

KEEP int initial(const std::string &word)
{
    return *word.c_str();
}
} // namespace shop

int main()
{
    shop::Item item("tea", 2);

    if (shop::initial(item.name) != 't')
        return 1;
    return !item.fits(shop::Size::Large, 5) || shop::greet(std::string("a\0b", 3), {1}).size() != 4;
}
