//! The system calls on perf events.
//!
//! A software event is a real one. A modelled event has a real dummy event for its descriptor,
//! which also leads the real group of any software siblings.

use std::ffi::{c_int, c_long, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use perf_event_open_sys::bindings::{self as abi, perf_event_attr};

use super::{descriptors, threads};
use crate::faults::{self, Call, Fault};
use crate::kernel::{self, Errno, Id, Kernel, Place, Request};
use crate::model::{Model, model};
use crate::real::{self, next};
use crate::thread;

type Outcome = Result<usize, Errno>;

const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

static MAPPED_PAGES: AtomicUsize = AtomicUsize::new(0);

/// Counts a call about a place, and lets a fault strike it. Returns a fault that is still to act.
fn begin(kernel: &mut Kernel, call: Call, place: Place) -> Result<Option<Fault>, Errno> {
    let fault = faults::strike(call);
    match (fault, place) {
        (Some(Fault::Errno(errno)), _) => return Err(errno),
        (Some(Fault::Evict), _) => kernel.evict_pinned(real::pid()),
        (Some(Fault::TaskGone), Place::Task(task)) if task != thread::task(kernel) => {
            kernel.tasks[task].gone = true;
            kernel.exit(task);
        }
        _ => {}
    }
    Ok(fault)
}

fn run_load(model: &Model, kernel: &mut Kernel, place: Place) {
    if let Some(load) = &model.load {
        load.run(kernel, place);
    }
}

/// Makes a call on a descriptor that is an event, and returns None for any other.
fn on_event(
    call: Call,
    fd: c_int,
    action: impl FnOnce(&mut Kernel, Id, bool) -> Outcome,
) -> Option<Outcome> {
    let model = descriptors::is_event(fd).then(model)??;
    thread::visit(model, |kernel, task| {
        let id = descriptors::event(kernel, fd)?;
        let place = kernel.events[id].place;
        Some(begin(kernel, call, place).and_then(|fault| {
            run_load(model, kernel, place);
            kernel.tick(task, place, &mut thread::send);
            let outcome = action(kernel, id, fault == Some(Fault::ShortRead));
            if fault == Some(Fault::Preempt) {
                kernel.preempt(task);
            }
            outcome
        }))
    })
}

/// The program's attribute, of whatever size it has.
fn copy_attribute(address: usize) -> Result<perf_event_attr, Errno> {
    let mut attr = perf_event_attr::default();
    if address == 0 {
        return Err(libc::EFAULT);
    }
    // SAFETY: the program passes an attribute, which is as long as it says.
    let given = unsafe {
        let size = match (address as *const u32).add(1).read_unaligned() {
            0 => abi::PERF_ATTR_SIZE_VER0,
            size @ abi::PERF_ATTR_SIZE_VER0..=4096 => size,
            _ => return Err(libc::E2BIG),
        };
        std::slice::from_raw_parts(address as *const u8, size as usize)
    };
    let (known, tail) = given.split_at(given.len().min(size_of_val(&attr)));
    // SAFETY: the bytes fit, and an attribute holds only numbers.
    unsafe { std::ptr::copy_nonoverlapping(known.as_ptr(), (&raw mut attr).cast(), known.len()) };
    if tail.iter().all(|&byte| byte == 0) { Ok(attr) } else { Err(libc::E2BIG) }
}

/// A descriptor for a modelled event; an eventfd where the host allows no dummy event.
fn open_stand_in(request: &Request, flags: usize) -> Outcome {
    let (attr, leads) = (request.attr, request.leader == 0);
    let mut dummy = perf_event_attr::default();
    (dummy.type_, dummy.config) = (abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_DUMMY.into());
    (dummy.size, dummy.read_format) = (abi::PERF_ATTR_SIZE_VER0, attr.read_format);
    dummy.set_exclude_kernel(1);
    dummy.set_disabled(if leads { attr.disabled() } else { 1 });
    dummy.set_inherit(attr.inherit());
    dummy.set_enable_on_exec(attr.enable_on_exec());
    let arguments =
        [&raw const dummy as usize, request.pid as usize, request.cpu as usize, usize::MAX, flags];
    let on_exec = if flags == 0 { 0 } else { libc::EFD_CLOEXEC };
    real::call(libc::SYS_perf_event_open, arguments).or_else(|errno| match errno {
        libc::ESRCH => Err(errno),
        _ => real::call(libc::SYS_eventfd2, [0, (on_exec | libc::EFD_NONBLOCK) as usize]),
    })
}

/// A software event. An ordinary user may not open a dummy on a whole CPU, though the modelled kernel
/// has allowed it. It counts nothing, so one on the calling thread does as well.
fn open_real(attr: &perf_event_attr, arguments: [usize; 6]) -> Outcome {
    let [_, pid, _, group, flags, _] = arguments;
    let is_dummy =
        (attr.type_, attr.config) == (abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_DUMMY.into());
    real::call(libc::SYS_perf_event_open, arguments).or_else(|errno| match errno {
        libc::EACCES if is_dummy && pid as i32 == -1 => {
            let mut own = *attr;
            own.set_exclude_kernel(1);
            real::call(
                libc::SYS_perf_event_open,
                [&raw const own as usize, 0, usize::MAX, group, flags],
            )
        }
        _ => Err(errno),
    })
}

fn open(model: &Model, kernel: &mut Kernel, arguments: [usize; 6]) -> Outcome {
    let [address, pid, cpu, group, flags, _] = arguments;
    let (pid, cpu, group) = (pid as i32, cpu as i32, group as i32);
    let task = real::probe_thread(pid).and_then(|_| kernel.task(pid));
    let target = task.map_or(Place::Nowhere, Place::Task);
    begin(kernel, Call::Open, target)?;
    let attr = copy_attribute(address)?;
    let leader = descriptors::event(kernel, group);
    let request = Request { attr: &attr, pid, cpu, leader: leader.unwrap_or(0) };
    kernel.permit(&request)?;
    if flags & !(abi::PERF_FLAG_FD_CLOEXEC as usize) != 0 {
        return Err(libc::EINVAL);
    }
    if group != -1 && leader.is_none() {
        return Err(libc::EBADF);
    }
    let event = kernel.check(&request)?;
    let (fd, real_id) = if event.spec.is_real() {
        let (fd, mut id) = (open_real(&attr, arguments)?, 0u64);
        let _ = real::call(libc::SYS_ioctl, [fd, kernel::ID as usize, &raw mut id as usize]);
        (fd, Some(id))
    } else {
        (open_stand_in(&request, flags)?, None)
    };
    run_load(model, kernel, event.place);
    let id =
        kernel.open(event, request.leader, fd as i32, real_id).inspect_err(|_| real::close(fd))?;
    descriptors::insert(kernel, fd as i32, id);
    Ok(fd)
}

fn read_event(fd: c_int, buffer: usize, bytes: usize) -> Option<Outcome> {
    on_event(Call::Read, fd, |kernel, id, is_short| {
        let mut length = 0;
        if !kernel.is_modelled(id) {
            length = real::call(libc::SYS_read, [fd as usize, buffer, bytes])?;
        } else if buffer == 0 {
            return Err(libc::EFAULT);
        } else {
            kernel.read(id, bytes, &mut |word| {
                // SAFETY: the program's buffer has `bytes`, and `read` gives no more.
                unsafe { ((buffer + length) as *mut u64).write_unaligned(word) };
                length += 8;
            })?;
        }
        Ok(if is_short { length.saturating_sub(8) } else { length })
    })
}

fn control_event(fd: c_int, request: u32, argument: usize) -> Option<Outcome> {
    on_event(Call::Ioctl, fd, |kernel, id, _| {
        // The real group is the leader's, which a modelled sibling is not in.
        let for_group = matches!(request, kernel::ENABLE | kernel::DISABLE | kernel::RESET)
            && argument & abi::PERF_IOC_FLAG_GROUP as usize != 0;
        let real_fd =
            kernel.events[kernel.events[id].leader].fd.filter(|_| for_group).unwrap_or(fd);
        let forward = |request: u32, argument| {
            real::call(libc::SYS_ioctl, [real_fd as usize, request as usize, argument])
        };
        if kernel.events[id].spec.is_real() {
            let outcome = forward(request, argument)?;
            // The model follows only whether it is enabled.
            let (request, argument) =
                if request == kernel::REFRESH { (kernel::ENABLE, 0) } else { (request, argument) };
            let _ = kernel.ioctl(id, request, argument, || 0);
            return Ok(outcome);
        }
        if matches!(request, kernel::ID | kernel::PERIOD) && argument == 0 {
            return Err(libc::EFAULT);
        }
        if request == kernel::ID {
            // SAFETY: the argument of this request points to a word.
            unsafe { (argument as *mut u64).write_unaligned(kernel.events[id].id) };
            return Ok(0);
        }
        // SAFETY: the closure is called only for the request whose argument points to a word.
        kernel.ioctl(id, request, argument, || unsafe {
            (argument as *const u64).read_unaligned()
        })?;
        let _ = match request {
            kernel::ENABLE | kernel::DISABLE | kernel::RESET => forward(request, argument),
            kernel::REFRESH => forward(kernel::ENABLE, 0),
            _ => Ok(0),
        };
        Ok(0)
    })
}

fn map_event(arguments: [usize; 6]) -> Option<Outcome> {
    let [_, bytes, protection, flags, fd, _] = arguments;
    if flags as c_int & libc::MAP_ANONYMOUS != 0 {
        return None;
    }
    on_event(Call::Mmap, fd as c_int, |kernel, id, _| match kernel.events[id].spec.is_real() {
        true => real::call(libc::SYS_mmap, arguments),
        false => kernel
            .map(id, bytes, protection as c_int, flags as c_int)
            .inspect(|_| _ = MAPPED_PAGES.fetch_add(1, Relaxed)),
    })
}

/// A mapping keeps its event open, as a descriptor does.
fn before_unmap(address: usize) {
    let Some(model) = (MAPPED_PAGES.load(Relaxed) != 0 && address != 0).then(model).flatten()
    else {
        return;
    };
    thread::visit(model, |kernel, _| {
        let pid = real::pid();
        let found =
            kernel.live_events().find(|(_, event)| event.page == address && event.owner == pid);
        if let Some(id) = found.map(|(id, _)| id) {
            kernel.events[id].page = 0;
            kernel.release(id);
            MAPPED_PAGES.fetch_sub(1, Relaxed);
        }
    });
}

/// An event ends when the process that opened it closes it. A child only forgets it.
fn before_close(fd: c_int) {
    let Some(model) =
        (descriptors::is_event(fd) && !threads::borrows_memory()).then(model).flatten()
    else {
        return;
    };
    thread::visit(model, |kernel, _| {
        let event = descriptors::event(kernel, fd);
        if event.is_none_or(|id| kernel.events[id].fd_copies == 0) {
            faults::strike(Call::Close);
        }
        if let Some(id) = event.filter(|&id| kernel.events[id].owner == real::pid()) {
            let event = &mut kernel.events[id];
            event.fd = (event.fd_copies != 0).then(|| descriptors::twin(fd)).flatten();
            event.fd_copies = event.fd_copies.saturating_sub(1);
            kernel.release(id);
        }
        descriptors::remove(fd);
    });
}

fn after_duplicate(fd: c_int, copy: c_int) {
    let Some(model) =
        (descriptors::is_event(fd) && !threads::borrows_memory()).then(model).flatten()
    else {
        return;
    };
    thread::visit(model, |kernel, _| {
        if let Some(id) = descriptors::event(kernel, fd) {
            descriptors::insert(kernel, copy, id);
            kernel.events[id].fd_copies += u32::from(kernel.events[id].owner == real::pid());
        }
    });
}

/// Notes whom a successful `fcntl` has asked to be told of overflows.
fn after_fcntl(fd: c_int, command: c_int, argument: usize) {
    let Some(model) = descriptors::is_event(fd).then(model).flatten() else { return };
    thread::visit(model, |kernel, _| {
        let Some(id) = descriptors::event(kernel, fd) else { return };
        let notice = &mut kernel.events[id].notice;
        match command {
            libc::F_SETFL => notice.fd = (argument as c_int & libc::O_ASYNC != 0).then_some(fd),
            libc::F_SETOWN => (notice.target, notice.to_thread) = (argument as c_int, false),
            F_SETSIG => notice.signal = argument as c_int,
            F_SETOWN_EX => {
                // SAFETY: the real kernel has just read a `struct f_owner_ex` there.
                let [kind, target] = unsafe { (argument as *const [c_int; 2]).read_unaligned() };
                (notice.target, notice.to_thread) = (target, kind == F_OWNER_TID);
            }
            _ => {}
        }
    });
}

fn system_call(number: c_long, arguments: [usize; 6]) -> isize {
    let [first, second, third, ..] = arguments;
    let fd = first as c_int;
    match number {
        libc::SYS_munmap => before_unmap(first),
        libc::SYS_close => before_close(fd),
        libc::SYS_dup2 | libc::SYS_dup3 if first != second => before_close(second as c_int),
        // With either flag, the process's other threads keep their events.
        libc::SYS_close_range
            if third as u32 & (libc::CLOSE_RANGE_CLOEXEC | libc::CLOSE_RANGE_UNSHARE) == 0 =>
        {
            (first as u32..=(second as u32).min(descriptors::highest() as u32))
                .for_each(|fd| before_close(fd as c_int));
        }
        _ => {}
    }
    let answer = match number {
        libc::SYS_perf_event_open => {
            model().map(|model| thread::visit(model, |kernel, _| open(model, kernel, arguments)))
        }
        libc::SYS_read => read_event(fd, second, third),
        libc::SYS_ioctl => control_event(fd, second as u32, third),
        libc::SYS_mmap => map_event(arguments),
        _ => None,
    };
    let outcome = answer.unwrap_or_else(|| real::call(number, arguments));
    let duplicates = matches!(second as c_int, libc::F_DUPFD | libc::F_DUPFD_CLOEXEC);
    match (number, outcome) {
        (libc::SYS_fcntl, Ok(_)) if !duplicates => after_fcntl(fd, second as c_int, third),
        (libc::SYS_fcntl | libc::SYS_dup | libc::SYS_dup2 | libc::SYS_dup3, Ok(copy))
            if copy as c_int != fd =>
        {
            after_duplicate(fd, copy as c_int)
        }
        _ => {}
    }
    real::for_c(outcome)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> isize {
    system_call(number, [a, b, c, d, e, f])
}

macro_rules! plain_calls {
    ($($name:ident: $number:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> isize {
            system_call(libc::$number, [a, b, c, d, e, f])
        }
    )*};
}

plain_calls!(ioctl: SYS_ioctl, fcntl: SYS_fcntl, fcntl64: SYS_fcntl, mmap: SYS_mmap, mmap64: SYS_mmap);
plain_calls!(munmap: SYS_munmap, dup: SYS_dup, dup2: SYS_dup2, dup3: SYS_dup3, close_range: SYS_close_range);

// The next three are cancellation points, so other descriptors go to the C library.

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn read(fd: c_int, buffer: *mut c_void, bytes: usize) -> isize {
    match read_event(fd, buffer as usize, bytes) {
        Some(outcome) => real::for_c(outcome),
        // SAFETY: the arguments are the program's.
        None => unsafe { next!(read: fn(c_int, *mut c_void, usize) -> isize)(fd, buffer, bytes) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn __read_chk(
    fd: c_int,
    buffer: *mut c_void,
    bytes: usize,
    room: usize,
) -> isize {
    assert!(bytes <= room, "a read is longer than its buffer");
    // SAFETY: the arguments are the program's.
    unsafe { read(fd, buffer, bytes) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn close(fd: c_int) -> c_int {
    before_close(fd);
    // SAFETY: the argument is the program's.
    unsafe { next!(close: fn(c_int) -> c_int)(fd) }
}
