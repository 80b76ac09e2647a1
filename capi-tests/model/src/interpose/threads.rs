//! The beginnings and ends of threads and processes, and where they run.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

use libc::{pthread_attr_t, pthread_t};

use crate::model::{Model, model};
use crate::real::{self, next};
use crate::sources::{cpu_time, execute, step};
use crate::thread;

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// The thread that makes another, and the kernel's serial number at that moment.
#[derive(Clone, Copy)]
struct Origin(i32, u64);

/// The process that this memory belongs to.
static PROCESS: AtomicI32 = AtomicI32::new(0);

thread_local!(static FORKING: Cell<Origin> = const { Cell::new(Origin(0, 0)) });

/// Whether this is the child of a `vfork`.
pub fn borrows_memory() -> bool {
    PROCESS.load(Ordering::Relaxed) != real::pid()
}

fn origin(model: &Model) -> Origin {
    Origin(real::tid(), thread::visit(model, |kernel, _| kernel.serial))
}

fn report_birth(model: &Model, Origin(parent, serial): Origin, is_thread: bool) {
    // If the tables are full, `start` says so.
    let _ = model.shared.lock().born(real::tid(), parent, serial, is_thread);
    thread::start(model);
}

/// Arranges for the model to hear of the calling thread's forks and of its end.
pub fn watch_thread() {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    PROCESS.store(real::pid(), Ordering::Relaxed);
    // SAFETY: the handlers are plain functions of a library that is never unloaded.
    unsafe {
        let key = KEY.get_or_init(|| {
            let mut key = 0;
            libc::pthread_key_create(&mut key, Some(thread_ends));
            libc::pthread_atfork(Some(before_fork), Some(catch_up), Some(in_child));
            libc::atexit(catch_up);
            key
        });
        libc::pthread_setspecific(*key, std::ptr::dangling());
    }
}

extern "C" fn catch_up() {
    if let Some(model) = model() {
        thread::visit(model, |_, _| {});
    }
}

extern "C" fn before_fork() {
    if let Some(model) = model() {
        FORKING.set(origin(model));
    }
}

extern "C" fn in_child() {
    if let Some(model) = model() {
        report_birth(model, FORKING.get(), false);
    }
}

extern "C" fn thread_ends(_: *mut c_void) {
    if let Some(model) = model() {
        thread::visit(model, |kernel, task| kernel.tasks[task].leaving = true);
        cpu_time::stop();
        step::set_trap_flag(false);
        execute::free_bench();
    }
}

struct Start {
    model: &'static Model,
    origin: Origin,
    routine: Routine,
    argument: *mut c_void,
}

/// Holds nothing that needs dropping, as `pthread_exit` and cancellation unwind through it.
unsafe extern "C-unwind" fn run_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` below made the box for this thread.
    let Start { model, origin, routine, argument } =
        *unsafe { Box::from_raw(start.cast::<Start>()) };
    step::expect(routine as usize);
    report_birth(model, origin, true);
    // SAFETY: the routine and its argument are the program's.
    unsafe { routine(argument) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: the arguments are the program's, and the box is freed here only if no thread takes it.
    unsafe {
        let create = next!(pthread_create: fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int);
        let Some(model) = model() else { return create(thread, attributes, routine, argument) };
        let start =
            Box::into_raw(Box::new(Start { model, origin: origin(model), routine, argument }));
        let error = create(thread, attributes, run_thread, start.cast());
        if error != 0 {
            drop(Box::from_raw(start));
        }
        // Stepping stops where a thread is made.
        catch_up();
        error
    }
}

#[unsafe(no_mangle)]
extern "C" fn sched_getcpu() -> c_int {
    match model() {
        Some(model) => thread::visit(model, |kernel, task| kernel.tasks[task].cpu as c_int),
        // SAFETY: it takes no arguments.
        None => unsafe { next!(sched_getcpu: fn() -> c_int)() },
    }
}

#[unsafe(no_mangle)]
extern "C" fn sched_setaffinity(tid: c_int, bytes: usize, mask: usize) -> c_int {
    let outcome = real::call(libc::SYS_sched_setaffinity, [tid as usize, bytes, mask]);
    if let Some(model) = model().filter(|_| outcome.is_ok()) {
        thread::visit(model, |kernel, own| {
            if let Some(task) = if tid == 0 { Some(own) } else { kernel.find_task(tid) } {
                thread::follow_affinity(kernel, task, tid);
            }
        });
    }
    real::for_c(outcome) as c_int
}

/// A traced child stops at every signal. Its tracer must not hear of the model's own timer.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn waitpid(pid: c_int, status: *mut c_int, options: c_int) -> c_int {
    loop {
        // SAFETY: the arguments are the program's, and `status` is null or has just been written.
        let (child, status) = unsafe {
            let child = next!(waitpid: fn(c_int, *mut c_int, c_int) -> c_int)(pid, status, options);
            (child, status.as_ref().filter(|_| child > 0))
        };
        if !status.is_some_and(|&status| {
            libc::WIFSTOPPED(status) && libc::WSTOPSIG(status) == cpu_time::SIGNAL
        }) {
            return child;
        }
        let _ = real::call(
            libc::SYS_ptrace,
            [libc::PTRACE_CONT as usize, child as usize, 0, cpu_time::SIGNAL as usize],
        );
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn wait(status: *mut c_int) -> c_int {
    // SAFETY: the argument is the program's.
    unsafe { waitpid(-1, status, 0) }
}
