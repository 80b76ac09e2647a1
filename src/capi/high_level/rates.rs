//! The rate calls. The first starts counting and gives zeros; each later one measures since the last.

use std::ffi::{c_int, c_longlong};
use std::sync::OnceLock;

use super::implicit_set::{self, Active, Purpose, Times};
use crate::capi::consts::*;
use crate::capi::status::{Failure, Outcome};
use crate::capi::{compat, guard};
use crate::events::{Event, ValueType};
use crate::metrics;
use crate::sys::loader;

/// What the times and the count span. The rate is always that since the last call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Span {
    SinceLast,
    /// As before PAPI 6.0.
    SinceFirst,
}

impl Span {
    /// For the two calls that kept their names. Their callers seldom pass a version to anything, but
    /// have loaded the library by the name that it had then.
    fn of_caller() -> Self {
        static HAS_OLD_NAME: OnceLock<bool> = OnceLock::new();
        let has_old_name = || {
            let is_old =
                |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b"libpapi.so.5");
            loader::loaded_files().iter().any(|file| file.path.file_name().is_some_and(is_old))
        };
        let is_old = compat::version() >> 24 < 6 || *HAS_OLD_NAME.get_or_init(has_old_name);
        if is_old { Self::SinceFirst } else { Self::SinceLast }
    }
}

#[derive(Default)]
struct Sample {
    real_seconds: f32,
    cpu_seconds: f32,
    count: i64,
    rate: f32,
    core_cycles: i64,
    reference_cycles: i64,
}

fn event(code: c_int) -> Outcome<Event> {
    Ok(Event::from_code(code as u32)?)
}

fn start(purpose: Purpose) -> Outcome<Active> {
    let mut set = implicit_set::new_set()?;
    set.add(match purpose {
        Purpose::PerSecond(counted) | Purpose::Epc(counted) => counted,
        _ => event(PAPI_TOT_INS)?,
    })?;
    let mut include = |code| match event(code)? {
        wanted if set.events().any(|other| other == wanted) => Outcome::Ok(()),
        wanted => Ok(set.add(wanted)?),
    };
    if matches!(purpose, Purpose::Ipc | Purpose::Epc(_)) {
        include(PAPI_TOT_CYC)?;
        // The first use reads the catalogue, which must not be counted as the caller's work.
        metrics::ipc(0.0, 0.0);
    }
    if matches!(purpose, Purpose::Epc(_)) && event(PAPI_REF_CYC)?.check().is_ok() {
        include(PAPI_REF_CYC)?;
    }
    Active::start(purpose, set)
}

fn measure(active: &mut Active, span: Span) -> Outcome<Sample> {
    let mut values = [0; 3];
    active.set.accumulate(&mut values)?;
    let now = Times::now();
    let last = std::mem::replace(&mut active.latest, now);
    active.total += values[0];
    let value_of = |code: c_int| {
        active.set.events().position(|one| one.code() == code as u32).map_or(0, |at| values[at])
    };
    let rate = match active.purpose {
        Purpose::PerSecond(_) => Some(values[0] as f64 * 1e3 / (now.cpu - last.cpu) as f64),
        _ => metrics::ipc(values[0] as f64, value_of(PAPI_TOT_CYC) as f64),
    };
    let (since, count) = match span {
        Span::SinceLast => (last, values[0]),
        Span::SinceFirst => (active.first, active.total),
    };
    Ok(Sample {
        real_seconds: ((now.real - since.real) as f64 / 1e9) as f32,
        cpu_seconds: ((now.cpu - since.cpu) as f64 / 1e9) as f32,
        count,
        rate: rate.filter(|rate| rate.is_finite()).unwrap_or(0.0) as f32,
        core_cycles: value_of(PAPI_TOT_CYC),
        reference_cycles: value_of(PAPI_REF_CYC),
    })
}

fn sample(purpose: Purpose, span: Span) -> Outcome<Sample> {
    implicit_set::with(|slot| match slot {
        Some(active) if active.purpose == purpose => {
            measure(active, span).inspect_err(|_| *slot = None)
        }
        Some(active) if active.purpose == Purpose::Counters || span == Span::SinceFirst => {
            Err(Failure::invalid("this thread counts other events; call PAPI_stop_counters first"))
        }
        _ => {
            // A call that cannot work must not end the one that does.
            if let (Some(_), Purpose::PerSecond(counted) | Purpose::Epc(counted)) = (&slot, purpose)
            {
                counted.check()?;
            }
            *slot = None;
            *slot = Some(start(purpose)?);
            Ok(Sample::default())
        }
    })
}

/// The results that every rate call has: real time, CPU time, count and rate.
struct Results(*mut f32, *mut f32, *mut c_longlong, *mut f32);

impl Results {
    /// # Safety
    /// Each pointer must be null, or point to a variable. Two may point to the same.
    unsafe fn fill(self, purpose: Purpose, span: Span) -> Outcome<Sample> {
        if self.0.is_null() || self.1.is_null() || self.2.is_null() || self.3.is_null() {
            return Err(guard::null_pointer());
        }
        let sample = sample(purpose, span)?;
        // SAFETY: the caller's promise.
        unsafe {
            (*self.0, *self.1) = (sample.real_seconds, sample.cpu_seconds);
            (*self.2, *self.3) = (sample.count, sample.rate);
        }
        Ok(sample)
    }

    /// # Safety
    /// As [`Self::fill`].
    unsafe fn per_second(self, code: c_int, allowed: &[c_int], span: Span) -> c_int {
        guard::call(|| {
            if !allowed.contains(&code) {
                let names = allowed.iter().filter_map(|&code| Some(event(code).ok()?.name()));
                let text = format!("pass one of {}", names.collect::<Vec<_>>().join(", "));
                return Err(Failure::new(PAPI_ENOEVNT, text));
            }
            // SAFETY: the caller's promise.
            unsafe { self.fill(Purpose::PerSecond(event(code)?), span) }.map(drop)
        })
    }
}

/// Gives the real and CPU seconds, the operations, and their millions per CPU second, since the calling
/// thread's last call. The first call gives zeros. `event` is `PAPI_FP_OPS`, `PAPI_SP_OPS` or
/// `PAPI_DP_OPS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_flops_rate(
    event: c_int,
    rtime: *mut f32,
    ptime: *mut f32,
    flpops: *mut c_longlong,
    mflops: *mut f32,
) -> c_int {
    let allowed = [PAPI_FP_OPS, PAPI_SP_OPS, PAPI_DP_OPS];
    // SAFETY: the caller's contract.
    unsafe { Results(rtime, ptime, flpops, mflops).per_second(event, &allowed, Span::SinceLast) }
}

/// As `PAPI_flops_rate`, for instructions: `PAPI_FP_INS`, `PAPI_VEC_SP` or `PAPI_VEC_DP`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_flips_rate(
    event: c_int,
    rtime: *mut f32,
    ptime: *mut f32,
    flpins: *mut c_longlong,
    mflips: *mut f32,
) -> c_int {
    let allowed = [PAPI_FP_INS, PAPI_VEC_SP, PAPI_VEC_DP];
    // SAFETY: the caller's contract.
    unsafe { Results(rtime, ptime, flpins, mflips).per_second(event, &allowed, Span::SinceLast) }
}

/// PAPI 5's form of `PAPI_flops_rate` for `PAPI_FP_OPS`: the times and the count are since the first
/// call. `PAPI_stop_counters` ends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_flops(
    rtime: *mut f32,
    ptime: *mut f32,
    flpops: *mut c_longlong,
    mflops: *mut f32,
) -> c_int {
    let results = Results(rtime, ptime, flpops, mflops);
    // SAFETY: the caller's contract.
    unsafe { results.per_second(PAPI_FP_OPS, &[PAPI_FP_OPS], Span::SinceFirst) }
}

/// As `PAPI_flops`, for `PAPI_FP_INS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_flips(
    rtime: *mut f32,
    ptime: *mut f32,
    flpins: *mut c_longlong,
    mflips: *mut f32,
) -> c_int {
    let results = Results(rtime, ptime, flpins, mflips);
    // SAFETY: the caller's contract.
    unsafe { results.per_second(PAPI_FP_INS, &[PAPI_FP_INS], Span::SinceFirst) }
}

/// As `PAPI_flops_rate`, for instructions and instructions per cycle. A program built for PAPI 5 gets
/// the times and the count since its first call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_ipc(
    rtime: *mut f32,
    ptime: *mut f32,
    ins: *mut c_longlong,
    ipc: *mut f32,
) -> c_int {
    let results = Results(rtime, ptime, ins, ipc);
    // SAFETY: the caller's contract.
    guard::call(|| unsafe { results.fill(Purpose::Ipc, Span::of_caller()) }.map(drop))
}

/// As `PAPI_ipc`, for any event (0 means `PAPI_TOT_INS`). Also gives the core and reference cycles
/// since the last call; the latter are 0 on a CPU that cannot count them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_epc(
    event: c_int,
    rtime: *mut f32,
    ptime: *mut f32,
    reference: *mut c_longlong,
    core: *mut c_longlong,
    evt: *mut c_longlong,
    epc: *mut f32,
) -> c_int {
    guard::call(|| {
        if reference.is_null() || core.is_null() {
            return Err(guard::null_pointer());
        }
        let event = self::event(if event == 0 { PAPI_TOT_INS } else { event })?;
        if event.value_type() != ValueType::Integer {
            return Err(Failure::invalid(format!("{event} is no count, so it has no rate")));
        }
        // SAFETY: the caller's contract.
        unsafe {
            let results = Results(rtime, ptime, evt, epc);
            let sample = results.fill(Purpose::Epc(event), Span::of_caller())?;
            (*reference, *core) = (sample.reference_cycles, sample.core_cycles);
        }
        Ok(())
    })
}

/// Frees the counters of the calling thread's rate calls. `PAPI_ENOEVNT` if none is counting.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_rate_stop() -> c_int {
    guard::call(|| match implicit_set::stop_rate() {
        true => Ok(()),
        false => Err(Failure::new(PAPI_ENOEVNT, "no rate call is counting on this thread")),
    })
}
