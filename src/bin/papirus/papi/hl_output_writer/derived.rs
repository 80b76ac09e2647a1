//! The derived notation: seconds, IPC and rates, under the labels that PAPI gives them.

use indexmap::IndexMap;

use super::{Json, Object};
use crate::region_files::{Amount, CPU_TIME, CYCLES, TIME};

const RATES: [(&str, &str); 6] = [
    ("PAPI_FP_INS", "MFLIPS/s"),
    ("PAPI_VEC_SP", "Single precision vector/SIMD instructions rate in M/s"),
    ("PAPI_VEC_DP", "Double precision vector/SIMD instructions rate in M/s"),
    ("PAPI_FP_OPS", "MFLOPS/s"),
    ("PAPI_SP_OPS", "Single precision MFLOPS/s"),
    ("PAPI_DP_OPS", "Double precision MFLOPS/s"),
];
const NANOSECONDS: f64 = 1e9;
/// From a count for each nanosecond to millions a second.
const MILLIONS_A_SECOND: f64 = 1e3;

/// An event's values in one call or over many.
pub trait Values {
    /// `scale` times these over `divisor`, or over 1.
    fn quotient(&self, divisor: Option<&Self>, scale: f64) -> Json;
    /// As the time that a region took.
    fn elapsed(&self, scale: f64) -> Json {
        self.quotient(None, scale)
    }
    /// For an event that nothing is derived from.
    fn unchanged(&self) -> Json;
}

/// Two decimals, or PAPI's word for what cannot be computed.
pub fn rounded(value: Option<f64>) -> Json {
    let rounded = value
        .filter(|value| value.is_finite())
        .and_then(|value| format!("{value:.2}").parse().ok());
    rounded.map_or(Json::Other("n/a".into()), |value| Json::Number(Amount::Real(value)))
}

pub fn derive(mut events: IndexMap<String, impl Values>, object: &mut Object) {
    let mut put = |label: &str, value| object.insert(label.into(), value);
    events.shift_remove(CYCLES);
    let time = events.shift_remove(TIME);
    if let Some(time) = &time {
        put("Real time in s", time.elapsed(1.0 / NANOSECONDS));
    }
    if let Some(busy) = events.shift_remove(CPU_TIME) {
        put("CPU time in s", busy.quotient(None, 1.0 / NANOSECONDS));
    }
    if let (Some(instructions), Some(cycles)) =
        (events.get("PAPI_TOT_INS"), events.get("PAPI_TOT_CYC"))
    {
        put("IPC", instructions.quotient(Some(cycles), 1.0));
        events.retain(|name, _| name != "PAPI_TOT_INS" && name != "PAPI_TOT_CYC");
    }
    for (event, label) in RATES {
        if let Some(operations) = events.shift_remove(event) {
            put(label, operations.quotient(time.as_ref(), MILLIONS_A_SECOND));
        }
    }
    for (name, values) in &events {
        put(name, values.unchanged());
    }
}
