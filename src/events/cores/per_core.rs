//! Values that are worked out once for each kind of core, of this machine or another.

use std::sync::OnceLock;

use super::CoreType;
use crate::Result;
use crate::sync::lazy::{Lazy, remembered};
use crate::tables::CpuId;

/// A list that only grows. A process asks about a few kinds of core.
pub struct PerCore<T>(OnceLock<Box<Link<T>>>);

struct Link<T> {
    /// The core's id, its PMU's name, its table's name and whether it is this machine's.
    key: (Option<CpuId>, &'static str, &'static str, bool),
    value: Lazy<T>,
    next: PerCore<T>,
}

impl<T> PerCore<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// As [`Lazy::get`], for `core`.
    pub fn get(&self, core: &CoreType, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let key = (core.id()?, core.name(), core.table()?.name, core.is_here);
        let mut list = self;
        loop {
            let new = || Box::new(Link { key, value: Lazy::new(), next: Self::new() });
            match &**remembered(&list.0, new) {
                link if link.key == key => return link.value.get(make),
                link => list = &link.next,
            }
        }
    }
}
