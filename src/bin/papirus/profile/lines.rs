//! The source line at each of some addresses, from DWARF's line tables.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use gimli::SectionId::{
    DebugAbbrev, DebugAddr, DebugInfo, DebugLine, DebugLineStr, DebugStr, DebugStrOffsets,
};
use object::{Object, ObjectSection};

use super::elf::{ENDIAN, Elf};

type Bytes<'a> = gimli::EndianSlice<'a, gimli::NativeEndian>;

/// `FILE:LINE` for each of `addresses`.
pub fn lines(elf: &Elf, addresses: &[u64]) -> Option<Vec<Option<String>>> {
    let needed =
        [DebugAbbrev, DebugAddr, DebugInfo, DebugLine, DebugLineStr, DebugStr, DebugStrOffsets];
    let load = |id: gimli::SectionId| {
        let section = elf.section_by_name(id.name()).filter(|_| needed.contains(&id));
        section.map_or(Ok(Cow::Borrowed(&[][..])), |section| section.uncompressed_data())
    };
    let sections = gimli::DwarfSections::load(load).ok()?;
    let dwarf = sections.borrow(|section| gimli::EndianSlice::new(section, ENDIAN));
    let mut found = BTreeMap::from_iter(addresses.iter().map(|&address| (address, None)));
    let mut headers = dwarf.units();
    while let Ok(Some(header)) = headers.next() {
        if let Ok(unit) = dwarf.unit(header) {
            fill_in(unit.unit_ref(&dwarf), &mut found);
        }
    }
    Some(addresses.iter().map(|address| found[address].clone()).collect())
}

fn fill_in(unit: gimli::UnitRef<Bytes>, found: &mut BTreeMap<u64, Option<String>>) {
    let Some(mut rows) = unit.line_program.clone().map(|program| program.rows()) else { return };
    let (mut previous, mut is_discarded) = (None::<gimli::LineRow>, false);
    while let Ok(Some((header, &row))) = rows.next_row() {
        match previous {
            // The linker moves the lines of code that it discards to 0, from where they overlap live code.
            None => is_discarded = row.address() == 0,
            Some(from) if !is_discarded && from.address() < row.address() => {
                for (_, line) in found.range_mut(from.address()..row.address()) {
                    *line = in_words(unit, header, &from);
                }
            }
            Some(_) => {}
        }
        previous = (!row.end_sequence()).then_some(row);
    }
}

fn in_words<'a>(
    unit: gimli::UnitRef<Bytes<'a>>,
    header: &gimli::LineProgramHeader<Bytes<'a>>,
    row: &gimli::LineRow,
) -> Option<String> {
    let file = row.file(header)?;
    // Directory 0 is that of the compilation, and an absolute part replaces those before it.
    let directory = file.directory(header).filter(|_| file.directory_index() != 0);
    let directory = directory.and_then(|name| unit.attr_string(name).ok());
    let parts = [unit.comp_dir, directory, Some(unit.attr_string(file.path_name()).ok()?)];
    let path =
        PathBuf::from_iter(parts.iter().flatten().map(|part| part.to_string_lossy().into_owned()));
    Some(format!("{}:{}", path.display(), row.line()?))
}
