//! Work other than arithmetic on registers whose counts are known.

use std::hint::black_box;
use std::io;

use memmap2::{Advice, MmapMut};

use super::native;
pub use super::native::{branches, instructions};

/// The instructions in one round of [`instructions`].
pub const INSTRUCTIONS_PER_ROUND: u64 = 10;
/// The branches that jump in one round of [`branches`]. All of its branches are conditional.
pub const TAKEN_PER_ROUND: u64 = 3;
/// The branches that fall through in one round of [`branches`].
pub const NOT_TAKEN_PER_ROUND: u64 = 2;

/// Square matrices of doubles to multiply in the textbook order, which walks down columns.
pub struct Matrices {
    order: usize,
    stride: usize,
    left: Vec<f64>,
    right: Vec<f64>,
    product: Vec<f64>,
}

impl Matrices {
    /// Matrices of `order` rows and columns, whose rows begin at least `stride` elements apart.
    pub fn new(order: usize, stride: usize) -> Self {
        let stride = stride.max(order);
        let filled = |value| vec![value; order * stride];
        Self { order, stride, left: filled(2.0), right: filled(3.0), product: filled(1.0) }
    }

    /// Does order³ scalar multiplications and as many additions.
    pub fn multiply(&mut self) {
        for row in 0..self.order {
            let start = row * self.stride;
            for column in 0..self.order {
                let (across, down) = (self.left[start..].as_ptr(), self.right[column..].as_ptr());
                // SAFETY: the row and the column each have `order` elements, which is not 0 here.
                let sum = unsafe { native::dot(across, down, self.stride * 8, self.order) };
                self.product[start + column] = sum;
            }
        }
    }
}

/// A function that writes to so many pages that nothing has touched yet, each of which then faults.
pub fn page_faults(pages: usize) -> io::Result<impl FnMut()> {
    // SAFETY: it takes no pointer.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut fresh = MmapMut::map_anon(pages * page_size)?;
    // This fails only on a kernel that has no huge pages to give.
    let _ = fresh.advise(Advice::NoHugePage);
    Ok(move || fresh.iter_mut().step_by(page_size).for_each(|byte| *black_box(byte) = 1))
}

/// The least size of a cache line.
pub const LINE_BYTES: usize = 64;

#[derive(Clone)]
#[repr(align(64))]
struct Line(u8);

/// Lines that are in memory and in no cache. A sweep moves a known number of bytes, whatever the
/// size of the caches.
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
        black_box(&self.0).iter().for_each(|line| native::flush(&line.0));
        native::finish_flushes();
    }
}

#[test]
fn each_element_of_the_product_has_one_term_for_each_row() {
    for (order, stride) in [(0, 0), (1, 0), (7, 0), (7, 64)] {
        let mut matrices = Matrices::new(order, stride);
        matrices.multiply();
        let full = matrices.product.iter().filter(|&&sum| sum == 6.0 * order as f64);
        assert_eq!(full.count(), order * order);
    }
}
