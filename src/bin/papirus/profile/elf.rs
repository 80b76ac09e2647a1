//! An ELF file of this machine, as the readers of symbols and of lines see it.

use std::fs::File;

use object::ReadCache;

pub const ENDIAN: gimli::NativeEndian = gimli::NativeEndian {};

/// Only the parts that are asked for are read, so debug information costs nothing without `--by line`.
pub type Elf<'a> = object::File<'a, &'a ReadCache<&'a File>>;
