//! Threads in the library against the handlers that `fork` runs.

use std::sync::Arc;

use loom::thread::spawn;

use crate::explore;
use crate::sys::fork;

#[allow(dead_code)]
#[path = "../../../src/sync/fork_gate.rs"]
mod fork_gate;

/// Loom fails unless the change that a thread makes to `memory` and the fork's copy are ordered.
struct Process {
    gate: fork_gate::Gate,
    memory: loom::cell::Cell<u32>,
    hosts_lock: loom::sync::Mutex<()>,
}

// SAFETY: that the gate orders the uses of the memory is what the test shows.
unsafe impl Sync for Process {}

fn fork_beside_a_call(forks_inside: bool, host_locks: bool) {
    let process = Arc::new(Process {
        gate: fork_gate::Gate(Default::default()),
        memory: loom::cell::Cell::new(0),
        hosts_lock: Default::default(),
    });
    fork::hold_off_copying();
    fork::allow_copying();
    let theirs = Arc::clone(&process);
    let other = spawn(move || {
        let _hosts = host_locks.then(|| theirs.hosts_lock.lock());
        let admission = theirs.gate.enter();
        theirs.memory.set(1);
        theirs.memory.set(2);
        theirs.gate.leave(admission);
    });
    let own = forks_inside.then(|| process.gate.enter());
    process.gate.close(forks_inside);
    let hosts = host_locks.then(|| process.hosts_lock.lock());
    fork::hold_off_copying();
    assert_ne!(process.memory.get(), 1);
    fork::allow_copying();
    drop(hosts);
    process.gate.open(forks_inside);
    own.into_iter().for_each(|admission| process.gate.leave(admission));
    other.join().unwrap();
}

#[test]
fn a_fork_never_sees_half_of_a_call() {
    explore(3, || fork_beside_a_call(false, false));
    explore(3, || fork_beside_a_call(true, false));
}

#[test]
fn the_hosts_fork_handler_may_wait_for_a_thread_that_calls_us() {
    explore(2, || fork_beside_a_call(false, true));
}
