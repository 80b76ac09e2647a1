//! The function and the source line at each of some places in an ELF file.

use std::fs::File;
use std::io::{Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};

use gimli::{CieOrFde, UnwindSection};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

use super::elf::{ENDIAN, Elf};
use super::lines::lines;
use super::mapped_file;
use super::namesakes::Namesakes;

const DEBUG_ROOT: &str = "/usr/lib/debug";

pub struct Source {
    /// If it has no symbol, `LIBRARY+ADDRESS`, with the address that `objdump` shows.
    pub function: String,
    /// `FILE:LINE`.
    pub line: Option<String>,
}

/// One for each of `offsets`, which are in ascending order; `None` if the file is no ELF file.
pub fn look_up(
    file: &File,
    path: &Path,
    library: &str,
    offsets: &[u64],
    with_lines: bool,
) -> Option<Vec<Source>> {
    let cache = ReadCache::new(file);
    let elf = Elf::parse(&cache).ok()?;
    let addresses: Vec<u64> = offsets.iter().map(|&offset| address_of(&elf, offset)).collect();

    let has_lines = |elf: &Elf| elf.section_by_name(".debug_line").is_some();
    let is_enough = elf.symbol_table().is_some() && (!with_lines || has_lines(&elf));
    let debug_file = (!is_enough).then(|| debug_file(&elf, path)).flatten();
    let debug_cache = debug_file.as_ref().map(ReadCache::new);
    let debug = debug_cache.as_ref().and_then(|cache| Elf::parse(cache).ok());

    let with_symbols =
        debug.as_ref().filter(|debug| debug.symbol_table().is_some()).unwrap_or(&elf);
    let functions = functions(with_symbols, &elf, library, &addresses);
    let with_debug = debug.as_ref().filter(|debug| has_lines(debug)).unwrap_or(&elf);
    let mut lines =
        with_lines.then(|| lines(with_debug, &addresses)).flatten().into_iter().flatten();
    let source = |function| Source { function, line: lines.next().flatten() };
    Some(functions.into_iter().map(source).collect())
}

fn address_of(elf: &Elf, offset: u64) -> u64 {
    let mut addresses = elf.segments().filter_map(|segment| {
        let (start, size) = segment.file_range();
        offset.checked_sub(start).filter(|&into| into < size)?.checked_add(segment.address())
    });
    addresses.next().unwrap_or(offset)
}

/// The last of `spans`, which are sorted by their starts, that starts by `address`, if it reaches it.
fn holding<T>(spans: &[(Range<u64>, T)], address: u64) -> Option<&(Range<u64>, T)> {
    spans[..spans.partition_point(|span| span.0.start <= address)]
        .last()
        .filter(|span| span.0.contains(&address))
}

fn functions<'a>(
    with_symbols: &Elf<'a>,
    elf: &Elf<'a>,
    library: &str,
    addresses: &[u64],
) -> Vec<String> {
    let all = with_symbols.symbols().chain(elf.dynamic_symbols());
    let code = all.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let mut symbols: Vec<_> =
        code.map(|one| (one.address()..one.address().saturating_add(one.size()), one)).collect();
    symbols.sort_unstable_by_key(|(span, _)| span.start);
    let frames = std::cell::LazyCell::new(|| frames(elf).unwrap_or_default());
    let namesakes = Namesakes::of(with_symbols);
    let mut last: Option<(u64, String)> = None;
    let unnamed = |address: u64| format!("{library}+{address:#x}");
    let function = |&address: &u64| {
        let Some((span, _)) = holding(&symbols, address) else {
            return unnamed(holding(&frames, address).map_or(address, |frame| frame.0.start));
        };
        if last.as_ref().is_none_or(|last| last.0 != span.start) {
            // Of a function's aliases, people know the one with the fewest underscores in front, and
            // never glibc's inner one.
            let aliases = symbols[symbols.partition_point(|one| one.0.start < span.start)..].iter();
            let names =
                aliases.take_while(|one| one.0.start == span.start).flat_map(|one| one.1.name());
            let name = names.min_by_key(|name| {
                (name.starts_with("__GI_"), name.find(|c| c != '_'), name.len(), *name)
            });
            last = name.map(|name| (span.start, namesakes.name(name, span.start)));
        }
        last.as_ref().map_or_else(|| unnamed(span.start), |last| last.1.clone())
    };
    addresses.iter().map(function).collect()
}

/// Even a stripped file says where its functions begin and end, so that exceptions can unwind them.
fn frames(elf: &Elf) -> Option<Vec<(Range<u64>, ())>> {
    let section = elf.section_by_name(".eh_frame")?;
    let bases = gimli::BaseAddresses::default().set_eh_frame(section.address());
    let table = gimli::EhFrame::new(section.data().ok()?, ENDIAN);
    let (mut entries, mut frames) = (table.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(frame) = entry
            && let Ok(frame) = frame.parse(gimli::EhFrame::cie_from_offset)
        {
            frames.push((frame.initial_address()..frame.end_address(), ()));
        }
    }
    frames.sort_unstable_by_key(|frame| frame.0.start);
    Some(frames)
}

/// The separate debug file, in the places where GDB looks. One for another build is passed over.
fn debug_file(elf: &Elf, path: &Path) -> Option<File> {
    let (id, link) = (elf.build_id().ok().flatten(), elf.gnu_debuglink().ok().flatten());
    let by_id = id.and_then(<[u8]>::split_first).map(|(first, rest)| {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        PathBuf::from(format!("{DEBUG_ROOT}/.build-id/{first:02x}/{rest}.debug"))
    });
    let own = path.parent()?;
    let folders =
        [own.into(), own.join(".debug"), Path::new(DEBUG_ROOT).join(own.strip_prefix("/").ok()?)];
    let name = link.and_then(|(name, _)| str::from_utf8(name).ok());
    let by_name = folders.into_iter().filter_map(|folder: PathBuf| Some(folder.join(name?)));
    let is_its = |file: &File| match id {
        Some(_) => Elf::parse(&ReadCache::new(file)).is_ok_and(|debug| debug.build_id() == Ok(id)),
        None => checksum(file) == link.map(|link| link.1),
    };
    let candidates = by_id.into_iter().chain(by_name).filter(|candidate| candidate != path);
    candidates.filter_map(|path| mapped_file::open(&path)).find(is_its)
}

fn checksum(mut file: &File) -> Option<u32> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).and_then(|_| file.rewind()).ok()?;
    Some(crc32fast::hash(&bytes))
}
