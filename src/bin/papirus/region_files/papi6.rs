//! The reports of PAPI 6.0. They hold one sum for each region of each thread, with its length in cycles,
//! and do not define their events.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Deserialize;

use super::records::{self, Amount, CYCLES, Call, Definition, Entry, Head, Sink, TIME};

/// The key that only these reports have.
pub const CLOCK_RATE: &str = "cpu in mhz";
const CALLS: &str = "region_count";

#[derive(Deserialize)]
pub struct Thread {
    id: String,
    regions: Vec<IndexMap<String, IndexMap<String, Entry>>>,
}

/// Passes `threads` to `sink` as a later release would have written them.
pub fn replay(threads: Vec<Thread>, mhz: &Entry, sink: &mut dyn Sink) -> Result<()> {
    let mhz = mhz.amount().map(Amount::as_f64).filter(|&mhz| mhz > 0.0);
    let mhz =
        mhz.context("`cpu in mhz` is not above 0, so no time is known; put the rate there")?;
    let regions = threads.iter().flat_map(|thread| &thread.regions).flat_map(IndexMap::values);
    let events = regions.flat_map(IndexMap::keys).filter(|key| *key != CALLS && *key != CYCLES);
    let events = events.map(|name| (name.clone(), Definition::from_name(name))).collect();
    sink.head(Head { events, ..Head::default() })?;
    for thread in threads {
        sink.begin_thread(&thread.id)?;
        for (id, (name, mut values)) in thread.regions.into_iter().flatten().enumerate() {
            let region_count = values.shift_remove(CALLS);
            let cycles = values.get(CYCLES).filter(|cycles| is_whole(cycles));
            let cycles = cycles.with_context(|| format!("{name:.80} has no `cycles`; mend it"))?;
            values.shift_insert(1, TIME.into(), nanoseconds(cycles, mhz));
            for entry in values.values_mut() {
                if let Entry::Reads(reads) = entry {
                    let totals = reads.iter_mut().filter(|read| read.0 == "total");
                    totals.for_each(|total| total.0 = "region_value".into());
                }
            }
            let call = Call { name, parent_region_id: "-1".into(), region_count, values };
            sink.call(&id.to_string(), call)?;
        }
        sink.end_thread(records::Thread { tid: thread.id.parse().ok(), ..Default::default() })?;
    }
    Ok(())
}

fn is_whole(entry: &Entry) -> bool {
    match entry {
        Entry::Reads(reads) => reads.iter().any(|read| read.0 == "total" && is_whole(&read.1)),
        _ => entry.amount().is_some(),
    }
}

/// The time is worked out as in that release's own script.
fn nanoseconds(cycles: &Entry, mhz: f64) -> Entry {
    match cycles {
        Entry::Missing => Entry::Missing,
        Entry::One(cycles) => Entry::One(Amount::Whole((cycles.as_f64() * 1e3 / mhz) as i128)),
        Entry::Reads(reads) => Entry::Reads(
            reads.iter().map(|(key, read)| (key.clone(), nanoseconds(read, mhz))).collect(),
        ),
    }
}
