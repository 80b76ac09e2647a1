//! Why the kernel refused a counter, and the cure.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perf_event_open_sys::bindings;

use super::counter::{Counter, Mode, Site, describe, open_described};
use super::encoding::{Domain, Role, Unit};
use crate::sync::fork_guard;
use crate::{Error, ErrorKind};

/// `kernel.perf_event_paranoid`, if the kernel has perf_event and `/proc` is mounted.
pub fn paranoid_level() -> Option<i32> {
    kernel_setting("perf_event_paranoid")
}

/// Whether the NMI watchdog is on. It holds a counter on each CPU.
pub fn watchdog_is_on() -> bool {
    kernel_setting("nmi_watchdog").is_some_and(|value| value != 0)
}

pub(super) fn kernel_setting(name: &str) -> Option<i32> {
    let _no_fork = fork_guard::enter();
    std::fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

/// The error to give for hardware events, if the kernel has no core PMU at all.
pub fn missing_pmu() -> Option<Error> {
    static HAS_OPENED: AtomicBool = AtomicBool::new(false);
    static IS_ABSENT: AtomicBool = AtomicBool::new(false);
    if HAS_OPENED.load(Relaxed) {
        return None;
    }
    let _no_fork = fork_guard::enter();
    let is_absent = |event| {
        let counter = Counter::new(Unit::Core, Unit::Core.generic(event), Domain::USER);
        let (site, mode) = (Site::here(Unit::Core), Mode::default());
        let opened = open_described(&mut describe(mode, &counter, true), site, mode, None);
        HAS_OPENED.fetch_or(opened.is_ok(), Relaxed);
        opened.is_err_and(|error| is_unknown_event(&error))
    };
    let events = [bindings::PERF_COUNT_HW_CPU_CYCLES, bindings::PERF_COUNT_HW_INSTRUCTIONS];
    let absent = IS_ABSENT.load(Relaxed) || events.into_iter().all(is_absent);
    IS_ABSENT.fetch_or(absent, Relaxed);
    absent.then(|| {
        Error::new(
            ErrorKind::NoPmu,
            "this machine has no hardware counters (no PMU), as is usual in a virtual machine (VM). \
             Use software events such as perf::TASK-CLOCK and perf::PAGE-FAULTS, or run on bare \
             metal or in a VM whose hypervisor passes the PMU through",
        )
    })
}

fn is_unknown_event(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP))
}

/// The error for events that each open, but not together.
pub fn counters_full() -> Error {
    Error::new(
        ErrorKind::Conflict,
        "the hardware counters are full: these events do not fit on them together. Turn \
         multiplexing on (PAPI_set_multiplex), or count fewer events at a time",
    )
}

/// The error for a group that opens, but that the kernel never puts on the counters.
pub fn counters_taken() -> Error {
    let holder = if watchdog_is_on() {
        "the NMI watchdog (free its counter with `sysctl kernel.nmi_watchdog=0`) or another profiler"
    } else {
        "another user of the PMU, such as a system-wide profiler,"
    };
    Error::new(
        ErrorKind::Conflict,
        format!(
            "the hardware counters are full: {holder} holds one that these events need, or the CPU \
             has too few. Turn multiplexing on (PAPI_set_multiplex), or count fewer events at a time"
        ),
    )
}

/// Explains the failure to open `counter`.
#[cold]
pub fn explain(error: &io::Error, site: Site, counter: &Counter) -> Error {
    let (kind, config) = counter.encoding.as_opened();
    let event = format!("type {kind}, config {config:#x}");
    let (kind, text) = match error.raw_os_error().unwrap_or(0) {
        libc::EACCES => return forbidden(site, counter),
        libc::EPERM | libc::ENOSYS => (
            ErrorKind::Filtered,
            format!(
                "perf_event_open is blocked ({error}), usually by a container's seccomp filter. \
                 Start the container with --cap-add=PERFMON (SYS_ADMIN before Linux 5.8), or with \
                 a seccomp profile that allows the call"
            ),
        ),
        libc::EMFILE | libc::ENFILE => (
            ErrorKind::DescriptorLimit,
            "out of file descriptors: each counter needs one for each thread. Raise the limit with \
             `ulimit -n`, or destroy event sets that are no longer needed"
                .into(),
        ),
        libc::ENOMEM => (
            ErrorKind::OutOfMemory,
            "the kernel has no memory for another counter; free some and try again".into(),
        ),
        libc::ESRCH => (
            ErrorKind::System,
            format!("no running process or thread has the id {}", site.task.unwrap_or(0)),
        ),
        libc::EBUSY => return counters_taken(),
        libc::ENXIO => (
            ErrorKind::Unavailable,
            format!(
                "this event ({event}) needs a register that the kernel cannot reach, as is usual in \
                 a virtual machine for off-core, load-latency and frontend events; run on bare metal"
            ),
        ),
        libc::EINVAL | libc::ENODEV if site.cpu.is_some_and(|cpu| !is_online(cpu)) => (
            ErrorKind::Invalid,
            format!("CPU {} does not exist or is offline; see `lscpu`", site.cpu.unwrap_or(0)),
        ),
        libc::EINVAL | libc::EOPNOTSUPP if counter.period != 0 => (
            ErrorKind::Unsupported,
            format!(
                "the kernel cannot signal overflows of this event ({event}); sample it with a \
                 timer instead (PAPI_OVERFLOW_FORCE_SW)"
            ),
        ),
        code if code == libc::EINVAL || code == libc::E2BIG || is_unknown_event(error) => {
            if let Some(no_pmu) = site.unit.is_core().then(missing_pmu).flatten() {
                return no_pmu;
            }
            let text = format!("the kernel cannot count this event ({event}) on this CPU");
            return Error::new(ErrorKind::Unavailable, text)
                .with_cure("papi_avail -a and papi_native_avail list those that it can");
        }
        _ => (ErrorKind::System, format!("perf_event_open failed for {event}: {error}")),
    };
    Error::new(kind, text)
}

fn is_online(cpu: u32) -> bool {
    let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
    // A CPU that cannot be taken offline has no `online` file.
    std::fs::read_to_string(format!("{folder}/online"))
        .map_or_else(|_| std::path::Path::new(&folder).exists(), |state| state.trim() == "1")
}

fn forbidden(site: Site, counter: &Counter) -> Error {
    const ANY_THREAD: u64 = 1 << 21;
    let both_threads = cfg!(target_arch = "x86_64")
        && site.unit.is_core()
        && counter.encoding.config[0] & ANY_THREAD != 0;
    let (needed, what) = if site.task.is_none() || both_threads {
        (0, "counting whatever runs on a CPU")
    } else if matches!(counter.encoding.role, Role::InKernel | Role::ContextSwitches) {
        (1, "counting this event, which happens inside the kernel,")
    } else if counter.counts_in(Domain::KERNEL) {
        (1, "counting in kernel mode")
    } else {
        (2, "counting")
    };
    let text = match (paranoid_level(), site.task) {
        (Some(level), _) if level > needed => format!(
            "permission denied: {what} needs kernel.perf_event_paranoid at {needed} or lower, and \
             it is {level}. Have root run `sysctl kernel.perf_event_paranoid={needed}`, or give \
             the program {}",
            // Levels above 2 come from distributions' patches, which do not know CAP_PERFMON.
            if level > 2 { "CAP_SYS_ADMIN" } else { "CAP_PERFMON" }
        ),
        (_, Some(task @ 1..)) => format!(
            "permission denied: counting task {task} needs the right to trace it. Run as the user \
             who owns it, or with CAP_PERFMON"
        ),
        _ => format!(
            "permission denied: {what} needs kernel.perf_event_paranoid at {needed} or lower, and \
             no security module (SELinux, AppArmor, lockdown) that forbids perf_event"
        ),
    };
    Error::new(ErrorKind::Permission, text)
}
