//! The caches of the first CPU.

use std::path::Path;

use super::files::{SYSTEM, value};
use crate::Result;
use crate::sync::lazy::Lazy;

/// What a cache or TLB is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Code.
    Instructions,
    /// Data.
    Data,
    /// Both.
    Both,
}

/// One cache. A figure is 0 where the firmware does not give it, as on many Arm machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    /// 1 for the nearest.
    pub level: u32,
    /// What it is for.
    pub holds: Holds,
    /// The size of one instance, in bytes.
    pub size: u64,
    /// In bytes.
    pub line_size: u32,
    /// Its associativity.
    pub ways: u32,
    /// Whether the firmware says that it writes back.
    pub writes_back: bool,
    /// Whether the firmware says that a read allocates a line.
    pub allocates_on_read: bool,
    /// Whether the firmware says that a write allocates a line.
    pub allocates_on_write: bool,
}

impl Cache {
    /// How many lines it holds.
    pub fn lines(&self) -> u64 {
        self.size.checked_div(self.line_size.into()).unwrap_or(0)
    }

    fn read(dir: &Path) -> Result<Option<Self>> {
        let text = |file| value::<String>(dir.join(file)).map(Option::unwrap_or_default);
        let Some(level) = value(dir.join("level"))? else { return Ok(None) };
        let allocation = text("allocation_policy")?;
        Ok(Some(Self {
            level,
            holds: match text("type")?.as_str() {
                "Instruction" => Holds::Instructions,
                "Data" => Holds::Data,
                _ => Holds::Both,
            },
            size: text("size")?.trim_end_matches('K').parse::<u64>().unwrap_or(0) << 10,
            line_size: value(dir.join("coherency_line_size"))?.unwrap_or(0),
            ways: value(dir.join("ways_of_associativity"))?.unwrap_or(0),
            writes_back: text("write_policy")? == "WriteBack",
            allocates_on_read: allocation.contains("Read"),
            allocates_on_write: allocation.contains("Write"),
        }))
    }
}

/// The caches that CPU 0 uses, nearest first.
pub fn caches() -> Result<&'static [Cache]> {
    static CACHES: Lazy<Vec<Cache>> = Lazy::new();
    let dir = |index| Path::new(SYSTEM).join(format!("cpu/cpu0/cache/index{index}"));
    let read = || (0..).map_while(|index| Cache::read(&dir(index)).transpose()).collect();
    CACHES.get(read).map(Vec::as_slice)
}

#[test]
fn an_arm_cache_with_policies_but_no_size() {
    let files = [
        ("level", "2"),
        ("type", "Unified"),
        ("write_policy", "WriteBack"),
        ("allocation_policy", "ReadAllocate"),
    ];
    let dir = super::files::tree(files.map(|(name, text)| (name.into(), text.into())));
    let cache = Cache::read(dir.path()).unwrap().unwrap();
    assert_eq!((cache.level, cache.holds, cache.size, cache.lines()), (2, Holds::Both, 0, 0));
    assert!(cache.writes_back && cache.allocates_on_read && !cache.allocates_on_write);
}
