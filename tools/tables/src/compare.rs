//! Asks Papirus for every name that a libpfm4 takes on each supported CPU, and compares the codes.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use papirus::events::CoreType;
use papirus::tables::{self, Model, Table, spell};

use crate::libpfm::Libpfm;

#[derive(Default)]
struct Tally {
    agreed: usize,
    corrected: usize,
    faults: usize,
}

/// `corrected` is the text of the list of corrections. `only` picks the models whose name has it.
pub fn with_libpfm(prefix: &Path, corrected: &str, only: &str) -> Result<()> {
    let libpfm =
        Libpfm::at(prefix)?.with_context(|| format!("{} has no lib/libpfm.a", prefix.display()))?;
    let corrected: HashSet<_> =
        corrected.lines().filter_map(|line| Some(line.rsplit_once('\t')?.0)).collect();
    let (mut tally, mut checked, mut unknown) = (Tally::default(), 0, Vec::new());
    for table in tables::all() {
        for model in table.models.iter().filter(|model| model.name.contains(only)) {
            match compare(&libpfm, &table, model, &corrected, &mut tally)? {
                true => checked += 1,
                false => unknown.push(model.name),
            }
        }
    }
    let Tally { agreed, corrected, faults } = tally;
    println!("This libpfm4 does not know {}.", unknown.join(", "));
    println!(
        "{checked} models: {agreed} names agree, {corrected} are listed corrections, {faults} are refused or differ"
    );
    ensure!(checked > 0 && faults == 0, "not every name of libpfm4 has its code");
    Ok(())
}

/// Returns whether libpfm4 knows the model.
fn compare(
    libpfm: &Libpfm,
    table: &Table,
    model: &Model,
    corrected: &HashSet<&str>,
    tally: &mut Tally,
) -> Result<bool> {
    let cores = CoreType::of_cpu(&model.cpus[0].first.to_string())?;
    let core = cores.iter().find(|core| core.table().is_ok_and(|own| own.name == table.name));
    let core = core.with_context(|| format!("the id of {} leads to another table", model.name))?;
    let pmus = libpfm.of_model(model, table.vendor)?;
    for pmu in &pmus {
        for (event, names) in &pmu.events {
            let mut corrected_masks = Vec::new();
            // Single masks come first, since a pair with a corrected one has to differ too.
            for (masks, theirs) in [0..2, 2..3].into_iter().flat_map(|count| {
                names.iter().filter(move |(masks, _)| count.contains(&masks.len()))
            }) {
                let name = masks.iter().fold(event.clone(), |name, mask| name + ":" + mask);
                let ours = core.entry(&format!("{}::{name}", pmu.name)).map(|entry| entry.config);
                let code = ours.clone().ok().flatten().map_or("refused".into(), spell);
                let row = format!("{}\t{name}\t{}\t{code}", model.name, spell(*theirs));
                if ours == Ok(Some(*theirs)) {
                    tally.agreed += 1;
                } else if corrected.contains(&*row)
                    || masks.len() == 2 && masks.iter().any(|mask| corrected_masks.contains(&mask))
                {
                    tally.corrected += 1;
                    corrected_masks.extend(masks.iter().filter(|_| masks.len() == 1));
                } else {
                    tally.faults += 1;
                    println!(
                        "{row}\t{}",
                        ours.err().map(|error| error.to_string()).unwrap_or_default()
                    );
                }
            }
        }
    }
    Ok(!pmus.is_empty())
}
