// A planted holder of Rust's mutex, with idle workers on a channel and a condition variable.
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{mpsc, Condvar, Mutex};
use std::{fs, process, thread, time::Duration};

static TABLE: Mutex<u32> = Mutex::new(0);
static DONE: Mutex<bool> = Mutex::new(false);
static CHANGED: Condvar = Condvar::new();
static IS_HELD: AtomicBool = AtomicBool::new(false);

fn nap(us: u64) {
    thread::sleep(Duration::from_micros(us));
}

fn main_waits_for(address: usize) -> bool {
    let call = fs::read_to_string(format!("/proc/self/task/{}/syscall", process::id())).unwrap();
    let first = call
        .split(' ')
        .nth(1)
        .and_then(|word| usize::from_str_radix(&word[2..], 16).ok());

    first.map_or(false, |word| word.wrapping_sub(address) < 16)
}

#[inline(never)]
fn compact() {
    let mut table = TABLE.lock().unwrap();

    IS_HELD.store(true, Ordering::SeqCst);
    while !main_waits_for(&TABLE as *const _ as usize) {
        nap(500);
    }
    nap(150_000);
    *table += 1;
    drop(table);
    nap(1);
}

#[inline(never)]
fn lookup() -> u32 {
    *TABLE.lock().unwrap()
}

fn main() {
    let (sender, receiver) = mpsc::channel::<u32>();
    let threads = [
        thread::spawn(move || assert!(receiver.recv().is_ok())),
        thread::spawn(|| drop(CHANGED.wait_while(DONE.lock().unwrap(), |done| !*done))),
        thread::spawn(compact),
    ];

    while !IS_HELD.load(Ordering::SeqCst) {
        nap(500);
    }
    sender.send(lookup()).unwrap();
    *DONE.lock().unwrap() = true;
    CHANGED.notify_one();
    for thread in threads {
        thread.join().unwrap();
    }
}
