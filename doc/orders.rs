// The example of cpp-and-rust.md: it adds up orders for each customer.
use std::collections::BTreeMap;

struct Order {
    customer: String,
    cents: u64,
}

fn load(count: u64) -> Vec<Order> {
    let order = |i| Order {
        customer: format!("customer {}", i * 7919 % 50021),
        cents: i % 997,
    };
    (0..count).map(order).collect()
}

fn add_up<'a>(orders: &'a [Order], blocked: &[String]) -> BTreeMap<&'a str, u64> {
    let mut totals = BTreeMap::new();

    for order in orders {
        if blocked.contains(&order.customer) {
            continue;
        }
        *totals.entry(order.customer.as_str()).or_default() += order.cents;
    }
    totals
}

fn main() {
    let blocked: Vec<_> = load(1000).into_iter().map(|order| order.customer).collect();

    println!("{} customers", add_up(&load(300_000), &blocked).len());
}
