// The example of cpp-and-rust.md: it adds up orders for each customer.
#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <vector>

struct Order {
    std::string customer;
    long cents;
};

std::vector<Order> load(long count)
{
    std::vector<Order> orders;

    for (long i = 0; i < count; i++)
        orders.push_back({"customer " + std::to_string(i * 7919 % 50021), i % 997});
    return orders;
}

std::map<std::string, long> add_up(const std::vector<Order> &orders,
                                   const std::vector<std::string> &blocked)
{
    std::map<std::string, long> totals;

    for (const Order &order : orders) {
        if (std::find(blocked.begin(), blocked.end(), order.customer) != blocked.end())
            continue;
        totals[order.customer] += order.cents;
    }
    return totals;
}

int main()
{
    std::vector<std::string> blocked;

    for (const Order &order : load(1000))
        blocked.push_back(order.customer);
    std::cout << add_up(load(300000), blocked).size() << " customers\n";
}
