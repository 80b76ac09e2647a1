//! General counters that count the same slots as the bytes of Intel's metrics register.

use super::core_types;
use crate::Result;
use crate::perf::{Encoding, Role, Unit};

/// Level 1 has architectural events, so these hold also for a CPU that has no table. Each row is a
/// byte's code and the weighted codes that make it up; bad speculation is what the others leave.
const LEVEL_ONE: [(u64, &[(i64, u64)]); 4] = [
    (0x8000, &[(1, 0x2c2)]),
    (0x8100, &[(1, SLOTS), (-1, 0x2c2), (-1, 0x19c), (-1, 0x2a4)]),
    (0x8200, &[(1, 0x19c)]),
    (0x8300, &[(1, 0x2a4)]),
];
const SLOTS: u64 = 0x400;

/// The weighted counters of `unit` that count what `encoding` does without the metrics register;
/// `None` if none are known.
pub fn general_stand_in(unit: Unit, encoding: Encoding) -> Result<Option<Vec<(i64, Encoding)>>> {
    if encoding.role != Role::Metric {
        return Ok(Some(vec![(1, encoding)]));
    }
    let term = |(weight, config): (i64, u64)| {
        let role = if config == SLOTS { Role::Slots } else { Role::Ordinary };
        (weight, Encoding { role, config: [config, 0, 0, 0], ..encoding })
    };
    let byte = encoding.config[0];
    if let Some((_, terms)) = LEVEL_ONE.iter().find(|row| row.0 == byte) {
        return Ok(Some(terms.iter().copied().map(term).collect()));
    }
    let Some(core) = core_types()?.iter().find(|core| core.unit == unit) else { return Ok(None) };
    let row = core.table()?.stand_ins.iter().find(|row| row.0 == byte);
    Ok(row.map(|(_, terms)| terms.iter().copied().map(term).collect()))
}
