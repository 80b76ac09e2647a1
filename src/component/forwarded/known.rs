//! What PAPI's components do not say about themselves, from reading their sources.

use crate::component::Scope;

/// Those whose events count for the whole machine, whichever process reads them.
const MACHINE_WIDE: [&str; 5] = ["infiniband", "lustre", "mx", "net", "stealtime"];

/// Those that do too, and whose events are gauges unless their names have one of these words.
const SENSORS: [(&str, &[&str]); 11] = [
    ("amd_smi", &["energy"]),
    ("coretemp", &[]),
    ("host_micpower", &[]),
    ("libmsr", &["energy"]),
    ("lmsensors", &[]),
    ("micpower", &[]),
    ("nvml", &["total_energy_consumption"]),
    ("powercap", &[":energy_uj"]),
    ("powercap_ppc", &[]),
    ("rocm_smi", &["energy"]),
    ("sensors_ppc", &["energy"]),
];

/// Any other component is taken to count for the process that reads it, as `cuda` and `io` do.
pub fn scope(component: &str) -> Scope {
    let mut names = MACHINE_WIDE.iter().chain(SENSORS.iter().map(|row| &row.0));
    if names.any(|&name| name == component) { Scope::Package } else { Scope::Process }
}

pub fn is_gauge(component: &str, event: &str) -> bool {
    let event = event.to_ascii_lowercase();
    let is_count = |words: &[&str]| words.iter().any(|word| event.contains(word));
    SENSORS.iter().any(|&(name, words)| name == component && !is_count(words))
}

/// How a component's values fall short of exact.
pub fn flaw(component: &str) -> Option<&'static str> {
    (component == "net").then_some(
        "PAPI refreshes it only once a second, so a shorter interval may read 0. In its newer \
         releases, PAPI_NET_REFRESH_LATENCY=0 cures that.",
    )
}

/// Why a component cannot work beside us.
pub fn obstacle(component: &str) -> Option<&'static str> {
    (component == "appio").then_some(
        "appio counts by standing in for libc's read and write, which only a libpapi that the \
         program is linked with can do; use the io component, or run on PAPI itself",
    )
}
