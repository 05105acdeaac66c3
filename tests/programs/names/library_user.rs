// Uses the standard library, and is called back by it.
use std::collections::{BTreeMap, HashMap};

struct Countdown(u32);

impl Iterator for Countdown {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }
}

impl Drop for Countdown {
    fn drop(&mut self) {}
}

impl From<Countdown> for u64 {
    fn from(countdown: Countdown) -> u64 {
        countdown.0.into()
    }
}

trait Total {
    fn total(&self) -> usize;
}

impl<T> Total for Vec<T> {
    fn total(&self) -> usize {
        self.len()
    }
}

impl Total for u32 {
    fn total(&self) -> usize {
        *self as usize
    }
}

fn sort() -> usize {
    let mut items: Vec<u32> = Countdown(50).collect();
    items.sort_by(|left, right| left.cmp(right));
    items.total() + 1u32.total()
}

fn count() -> usize {
    let mut hashed = HashMap::new();
    let mut ordered = BTreeMap::new();
    for i in 0..20 {
        hashed.insert(i, i.to_string());
        ordered.insert(i, [i; 2]);
    }
    hashed.len() + ordered.len()
}

fn main() {
    let sorted = std::thread::spawn(sort).join().unwrap();
    println!("{} {} {}", sorted, count(), u64::from(Countdown(1)));
}
