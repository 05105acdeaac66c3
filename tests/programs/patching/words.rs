//! Calls, a thread, and a panic that unwinds through patched frames.
use std::collections::BTreeMap;

#[inline(never)]
fn tally(counts: &mut BTreeMap<String, u32>, word: &str) {
    *counts.entry(word.to_uppercase()).or_default() += 1;
}

#[inline(never)]
fn give_up(limit: usize) {
    assert!(limit == 0, "as planned");
}

fn main() {
    let mut counts = BTreeMap::new();
    for word in "the quick fox and the lazy dog".split(' ') {
        tally(&mut counts, word);
    }
    let size = counts.len();
    let failed = std::thread::spawn(move || give_up(size)).join().is_err();
    println!("{counts:?} {failed}");
}
