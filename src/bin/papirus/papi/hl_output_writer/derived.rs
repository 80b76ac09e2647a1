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

/// A value that is made from two others.
pub type Derivation = fn(f64, f64) -> Option<f64>;

pub const SECONDS: Derivation = |nanoseconds, _| Some(nanoseconds / 1e9);
const MILLIONS_A_SECOND: Derivation = |count, nanoseconds| Some(count * 1e3 / nanoseconds);

/// An event's values in one call or over many.
pub trait Values {
    /// What `formula` makes of these and `other`, or of these and 1.
    fn derive(&self, other: Option<&Self>, formula: Derivation) -> Json;
    /// As the time that a region took.
    fn elapsed(&self) -> Json {
        self.derive(None, SECONDS)
    }
    /// For an event that nothing is derived from.
    fn unchanged(&self) -> Json;
}

/// Two decimals, or PAPI's word for what cannot be computed.
pub fn rounded(value: Option<f64>) -> Json {
    let rounded = value
        .filter(|value| value.is_finite())
        .and_then(|value| format!("{value:.2}").parse().ok());
    rounded.map_or(Json::Other("n/a".into()), |value| Json::Number(Some(Amount::Real(value))))
}

pub fn derive(mut events: IndexMap<String, impl Values>, object: &mut Object) {
    let mut put = |label: &str, value| object.insert(label.into(), value);
    events.shift_remove(CYCLES);
    let time = events.shift_remove(TIME);
    if let Some(time) = &time {
        put("Real time in s", time.elapsed());
    }
    if let Some(busy) = events.shift_remove(CPU_TIME) {
        put("CPU time in s", busy.derive(None, SECONDS));
    }
    if let (Some(instructions), Some(cycles)) =
        (events.get("PAPI_TOT_INS"), events.get("PAPI_TOT_CYC"))
    {
        put("IPC", instructions.derive(Some(cycles), papirus::metrics::ipc));
        events.retain(|name, _| name != "PAPI_TOT_INS" && name != "PAPI_TOT_CYC");
    }
    for (event, label) in RATES {
        if let Some(operations) = events.shift_remove(event) {
            put(label, operations.derive(time.as_ref(), MILLIONS_A_SECOND));
        }
    }
    for (name, values) in &events {
        put(name, values.unchanged());
    }
}
