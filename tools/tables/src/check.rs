//! Compares each table's codes and CPU ids with what the vendor publishes.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use papirus::tables::{self, Code, Event, Table};

use crate::vendor::{self, Codes, Copies};

#[derive(Default)]
struct Tally {
    tables: usize,
    agreed: usize,
    errata: usize,
    unchecked: usize,
    cpus: usize,
    differences: usize,
}

/// Prints a line for each table, and under it whatever differs or could not be checked.
pub fn all(copies: &Copies) -> Result<()> {
    let tables = tables::all();
    let mut tally = Tally::default();
    for table in &tables {
        println!("{}: {} events", table.name, table.events.len());
        let mut lists = Vec::new();
        for source in &table.sources {
            match copies.find(source) {
                Some(path) => lists.push((vendor::codes(table, &path)?, path)),
                None => println!("  not checked against {source}: there is no copy of it"),
            }
        }
        if lists.is_empty() {
            tally.unchecked += table.events.len();
            continue;
        }
        tally.tables += 1;
        events(table, &lists, &mut tally);
        if lists.len() == table.sources.len() {
            cpus(table, &lists, &mut tally)?;
        }
    }
    let Tally { tables: checked, agreed, errata, unchecked, cpus, differences } = tally;
    println!(
        "{checked} of {} tables checked: {agreed} codes and {cpus} CPU ids agree, {errata} codes \
         are listed errata, {unchecked} could not be checked, {differences} differences",
        tables.len()
    );
    ensure!(checked > 0, "no vendor's data was found; docs/adding-a-cpu.md says what is needed");
    ensure!(differences == 0, "the tables differ from the vendors' data");
    Ok(())
}

/// The wrong code that an erratum says the vendor gives `event`.
fn known_wrong(table: &Table, event: &Event) -> Option<[u64; 2]> {
    let mut listed = table.errata.iter().flat_map(|one| one.events.iter().zip(&one.published));
    listed.find(|(name, _)| **name == event.name).map(|(_, config)| [*config, 0])
}

fn events(table: &Table, lists: &[(Codes, PathBuf)], tally: &mut Tally) {
    let mut unlisted = Vec::new();
    for event in &table.events {
        let published =
            lists.iter().filter_map(|(codes, path)| Some((codes.get(event.name)?, path)));
        let published: Vec<_> = published.collect();
        let (Code::Raw { config, config1 }, [_, ..]) = (event.code, &published[..]) else {
            unlisted.push(event.name);
            continue;
        };
        let ours = [config, config1];
        let others: Vec<_> = published.into_iter().filter(|(code, _)| **code != ours).collect();
        if others.is_empty() {
            tally.agreed += 1;
        } else if others.iter().all(|(code, _)| Some(**code) == known_wrong(table, event)) {
            tally.errata += 1;
            println!("  erratum: {}", event.name);
        } else {
            tally.differences += 1;
            for (code, path) in others {
                let (name, path) = (event.name, path.display());
                println!("  DIFFERENT: {name} is {ours:x?} here and {code:x?} in {path}");
            }
        }
    }
    if !unlisted.is_empty() {
        tally.unchecked += unlisted.len();
        println!("  not in the vendor's list: {}", unlisted.join(" "));
    }
}

/// The vendor's index must lead from both ends of each range of ids to one of the table's lists.
fn cpus(table: &Table, lists: &[(Codes, PathBuf)], tally: &mut Tally) -> Result<()> {
    let indexed = table.cpus.iter().filter(|pattern| !table.unindexed_cpus.contains(pattern));
    for cpu in indexed.flat_map(|pattern| [pattern.first, pattern.last]) {
        let by_each = lists.iter().map(|(_, path)| vendor::codes_of_cpu(table, path, cpu));
        match by_each.collect::<Result<Vec<_>>>()?.into_iter().flatten().max_by_key(Codes::len) {
            None => println!("  {cpu} not checked: the copy has no mapfile.csv"),
            Some(theirs) if lists.iter().any(|(codes, _)| *codes == theirs) => tally.cpus += 1,
            Some(_) => {
                tally.differences += 1;
                println!("  DIFFERENT: the vendor gives {cpu} other events");
            }
        }
    }
    Ok(())
}
