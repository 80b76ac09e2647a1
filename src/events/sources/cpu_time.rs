//! perf's `user_time` and `system_time`, which come from `getrusage` and are no events of the kernel's.

use super::generic;
use crate::counting::{Probe, SYSTEM_TIME, USER_TIME};
use crate::events::meaning::{Meaning, Resolved};
use crate::events::names::modifiers::Modifiers;
use crate::events::names::syntax::Name;
use crate::events::{Component, Recipe};
use crate::tables::Accuracy;
use crate::{Error, ErrorKind, Result};

const TIMES: [(&str, Probe, &str); 2] = [
    ("USER_TIME", USER_TIME, "CPU time in the program's own code"),
    ("SYSTEM_TIME", SYSTEM_TIME, "CPU time in the kernel"),
];

/// The event of this name, if it is one of the two. As in perf, a level makes no difference to them.
pub fn resolve(name: &Name<'_>) -> Result<Option<Resolved>> {
    let Some((event, probe, description)) =
        TIMES.into_iter().find(|row| row.0.eq_ignore_ascii_case(name.event))
    else {
        return Ok(None);
    };
    let modifiers = Modifiers::parse(&name.qualifiers)?;
    modifiers.expect_no_fields()?;
    if modifiers.get("cpu").is_some() {
        return Err(Error::new(ErrorKind::BadModifier, "getrusage does not tell CPUs apart"));
    }
    let mut meaning = Meaning { units: "ns".into(), ..Meaning::new(Recipe::Device(probe)) };
    let note = "Most kernels divide CPU time between user and system by samples at each tick.";
    meaning.rating.include(Accuracy::Approximate, note);
    Ok(Some(Resolved::new(generic::tidy(name, event), Component::PerfEvent, description, meaning)))
}
