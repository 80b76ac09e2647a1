//! Real and virtual time. Every function here is safe in a signal handler.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::sys::clock::{nanoseconds, read_start, ticks, ticks_per_second};

/// Nanoseconds since 1970, as the system's date stood at the first call. Setting the date later
/// does not move it, so it never runs backwards.
#[inline]
pub fn real_nsec() -> u64 {
    static BOOT_TIME: AtomicU64 = AtomicU64::new(0);
    let uptime = nanoseconds(libc::CLOCK_MONOTONIC);
    let boot_time = match BOOT_TIME.load(Relaxed) {
        0 => {
            let ours = nanoseconds(libc::CLOCK_REALTIME).saturating_sub(uptime).max(1);
            BOOT_TIME.compare_exchange(0, ours, Relaxed, Relaxed).err().unwrap_or(ours)
        }
        known => known,
    };
    boot_time.wrapping_add(uptime)
}

/// Nanoseconds for which the calling thread has run, in user and kernel mode.
#[inline]
pub fn virtual_nsec() -> u64 {
    nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The CPU's constant-rate counter: the time-stamp counter on x86, the virtual timer on Arm.
#[inline]
pub fn real_cycles() -> u64 {
    ticks()
}

/// [`virtual_nsec`] in cycles of [`max_mhz`].
#[inline]
pub fn virtual_cycles() -> u64 {
    let (mhz, time) = (u64::from(max_mhz()), virtual_nsec());
    time / 1000 * mhz + time % 1000 * mhz / 1000
}

/// The first CPU's highest clock rate. Without a cpufreq driver, as in virtual machines, it is the
/// rate of [`real_cycles`]. It is 0 if /sys and /proc are both out of reach.
pub fn max_mhz() -> u32 {
    static MHZ: AtomicU32 = AtomicU32::new(0);
    if MHZ.load(Relaxed) == 0 {
        MHZ.store(find_max_mhz().unwrap_or(0), Relaxed);
    }
    MHZ.load(Relaxed)
}

/// [`max_mhz`] where that is the rate of the core's cycles. Arm's timer has a rate of its own.
pub fn core_mhz() -> Option<u32> {
    let mhz = if ticks_per_second().is_some() { cpufreq_mhz()? } else { max_mhz() };
    (mhz > 0).then_some(mhz)
}

fn cpufreq_mhz() -> Option<u32> {
    let path = c"/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq";
    Some(read_start(path, &mut [0; 32])?.trim().parse::<u32>().ok()? / 1000)
}

#[cold]
fn find_max_mhz() -> Option<u32> {
    if let Some(mhz) = cpufreq_mhz() {
        return Some(mhz);
    }
    if let Some(hertz) = ticks_per_second() {
        return u32::try_from(hertz / 1_000_000).ok();
    }
    let mut buffer = [0; 512];
    let (_, rest) = read_start(c"/proc/cpuinfo", &mut buffer)?.split_once("cpu MHz")?;
    rest.trim_start_matches(['\t', ' ', ':']).split('.').next()?.parse().ok()
}

#[test]
fn the_rate_of_arms_timer_is_not_taken_for_the_cores() {
    let has_driver = std::fs::exists("/sys/devices/system/cpu/cpu0/cpufreq").unwrap();
    assert_eq!(core_mhz(), (has_driver || cfg!(target_arch = "x86_64")).then(max_mhz));
}
