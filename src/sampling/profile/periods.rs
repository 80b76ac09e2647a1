//! How many events go by between two samples.
//!
//! A period is fixed for the whole run, since one that the kernel adapts depends on where the earlier
//! samples fell. It is a prime that is drawn at random, so that no loop keeps in step with it.

use perf_event_open_sys::bindings::*;

use crate::Event;
use crate::events::Recipe;
use crate::perf::{Encoding, Role, Unit};

/// Rough rates, in events a second. A counter that runs at its rate is sampled as often as the time is.
const CYCLES: u64 = 2_500_000_000;
const SLOTS: u64 = 5 * CYCLES;
const MISSES: u64 = CYCLES / 50;
pub const NANOSECONDS: u64 = 1_000_000_000;

/// Events that are sums of counters of misses.
const OF_MISSES: [&str; 10] = [
    "metric:::memory_volume:own",
    "metric:::l2_fill_bandwidth",
    "PAPI_L1_DCM",
    "PAPI_L1_ICM",
    "PAPI_L2_TCM",
    "PAPI_L3_TCM",
    "PAPI_L3_LDM",
    "PAPI_TLB_DM",
    "PAPI_TLB_IM",
    "PAPI_BR_MSP",
];

/// The period for one of the counters of `event`, at `frequency` samples of time a second.
pub fn period(event: Event, unit: Unit, encoding: &Encoding, frequency: u32) -> u64 {
    let rate = match event.recipe() {
        // These are rare enough to take every one, which makes their counts exact.
        _ if unit == Unit::Software => return 1,
        Ok(Recipe::Metric(metric)) if metric.is_share && !is_cycles(encoding) => SLOTS,
        _ if encoding.role == Role::Slots || event.name().to_lowercase().contains("topdown") => {
            SLOTS
        }
        _ if counts_misses(event, encoding) => MISSES,
        _ => CYCLES,
    };
    random_prime_near(rate / u64::from(frequency))
}

fn is_cycles(encoding: &Encoding) -> bool {
    (encoding.kind, encoding.config[0] as u32) == (PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)
}

fn counts_misses(event: Event, encoding: &Encoding) -> bool {
    let name = event.name().to_uppercase();
    let is_of_time = ["CYCLE", "STALL", "PENDING", "ACTIVE"].iter().any(|word| name.contains(word));
    let is_called_so = matches!(event.recipe(), Ok(Recipe::Count(_))) && name.contains("MISS");
    let is_part_of = |name| {
        let recipe = Event::named(name).and_then(Event::recipe);
        let parts = recipe.iter().flat_map(|recipe| recipe.inputs()).flatten();
        // A difference of two counters may be one of accesses and hits.
        let sums = parts.filter(|part| part.terms.iter().all(|term| term.0 > 0));
        sums.flat_map(|part| &part.terms)
            .any(|term| (term.1.kind, term.1.config) == (encoding.kind, encoding.config))
    };
    match (encoding.kind, encoding.config[0] as u32) {
        (PERF_TYPE_HARDWARE, code) => [
            PERF_COUNT_HW_CACHE_REFERENCES,
            PERF_COUNT_HW_CACHE_MISSES,
            PERF_COUNT_HW_BRANCH_MISSES,
        ]
        .contains(&code),
        (PERF_TYPE_HW_CACHE, code) => code >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS,
        _ => is_called_so && !is_of_time || OF_MISSES.into_iter().any(is_part_of),
    }
}

/// A prime within about 5% of `number`.
pub fn random_prime_near(number: u64) -> u64 {
    let start = number - number / 20 + fastrand::u64(..=number / 10);
    let is_prime = |&candidate: &u64| (2..=candidate.isqrt()).all(|factor| candidate % factor != 0);
    (start.max(2)..).find(is_prime).unwrap_or(number)
}
