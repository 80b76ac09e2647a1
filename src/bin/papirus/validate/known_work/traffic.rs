//! Work that moves a known number of bytes to and from memory, whatever the size of the caches.

use std::hint::black_box;

use super::arch;

/// The least size of a cache line.
pub const LINE_BYTES: usize = 64;

#[derive(Clone)]
#[repr(align(64))]
struct Line(u8);

/// Lines that are in memory and in no cache.
pub struct Uncached(Vec<Line>);

impl Uncached {
    pub fn new(lines: usize) -> Self {
        let uncached = Self(vec![Line(1); lines]);
        uncached.flush();
        uncached
    }

    /// Has each line read from memory once, and none written.
    pub fn read(&mut self) {
        // SAFETY: each pointer is made from a reference.
        self.0.iter().for_each(|line| _ = unsafe { std::ptr::read_volatile(&raw const line.0) });
        self.flush();
    }

    /// Has each line read from memory once, since a store changes only a part of it, and written once.
    pub fn write(&mut self) {
        self.0.iter_mut().for_each(|line| line.0 = 2);
        self.flush();
    }

    fn flush(&self) {
        black_box(&self.0).iter().for_each(|line| arch::flush(&line.0));
        arch::finish_flushes();
    }
}
