// Makes Rust's library set up much of its own data, and leaks 1,141 bytes if it has an argument.
use std::collections::HashMap;
use std::{cell::RefCell, env, io, mem, panic, ptr, sync::mpsc, thread};

thread_local!(static NAMES: RefCell<Vec<String>> = RefCell::new(Vec::new()));

fn keep<T>(value: T, leaks: bool) {
    let copy = unsafe { ptr::read_volatile(&value) };
    mem::forget(value);
    if leaks {
        mem::forget(copy);
    }
}

#[inline(never)]
fn use_the_library() {
    let mut line = String::new();
    let mut counts = HashMap::new();
    let (sender, receiver) = mpsc::channel();

    io::stdin().read_line(&mut line).unwrap();
    counts.insert(line, env::var("HOME"));
    println!("{} {:?}", counts.len(), thread::current().name());
    eprintln!("{}", panic::catch_unwind(|| panic!("caught")).is_err());
    let worker = thread::spawn(move || {
        NAMES.with(|names| names.borrow_mut().push("a name".to_string()));
        thread::sleep(std::time::Duration::from_millis(5));
        sender.send(1).unwrap()
    });
    receiver.recv().unwrap();
    worker.join().unwrap();
}

#[inline(never)]
fn leak_vector(leaks: bool) {
    keep(vec![1u8; 1000], leaks);
}

#[inline(never)]
fn leak_box(leaks: bool) {
    keep(Box::new([0u8; 100]), leaks);
}

#[inline(never)]
fn leak_string(leaks: bool) {
    keep(String::with_capacity(41), leaks);
}

fn main() {
    let leaks = env::args().count() > 1;

    use_the_library();
    leak_vector(leaks);
    leak_box(leaks);
    thread::spawn(move || leak_string(leaks)).join().unwrap();
}
