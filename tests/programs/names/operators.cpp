// Functions whose names are hard to type back: lambdas, operators, overloads and aliases.
namespace
{
struct Money {
    long cents;
    Money operator|(Money other) const
    {
        return {cents | other.cents};
    }
    long operator[](int place) const
    {
        return cents + place;
    }
    long operator()(int step) const
    {
        return cents + step;
    }
    explicit operator bool() const
    {
        return cents != 0;
    }
    long value()
    {
        return cents++;
    }
    long value() const
    {
        return cents;
    }
    long value(int more) const
    {
        return cents + more;
    }
};

template <class Item>
struct Box {
};
template <class Item>
struct Bag {
};
template <class Holder>
int weigh(Holder /*unused*/)
{
    return 1;
}

Money operator""_eur(unsigned long long whole)
{
    return {static_cast<long>(whole) * 100};
}
} // namespace

extern "C" int copy(int number)
{
    return number;
}
extern "C" int duplicate(int number) __attribute__((alias("copy")));

int main()
{
    auto first = [](int value) { return value + 1; };
    auto second = [](int value) { return value + 2; };
    auto generic = [](auto value) { return value; };
    Money price = 3_eur;
    const Money &fixed = price;
    long sum = first(1) + second(1) + generic(1) + generic(1L) + price[0] + price(0);

    sum += price.value() + fixed.value() + fixed.value(1) + duplicate(1);
    sum += weigh(Box<int>()) + weigh(Bag<int>()) + weigh(Bag<long>());
    return (price | price) && sum > 0 ? 0 : 1;
}
