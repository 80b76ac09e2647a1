//! Loops that do known work, for `validate`, and loops that drive the arithmetic units or the memory
//! system as hard as they go, for `roofline`. They are in assembly, so that no compiler or build
//! profile changes what they do.

#![allow(unsafe_code)]

pub mod known_work;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;
mod traffic;

use std::io;
use std::num::NonZeroU64;

use papirus::tables::{Precision, Width};

pub use traffic::{Page, Pages, Pattern, Traffic};

/// Room for the longest vector that any CPU has.
type Vector = [u8; 256];
type Sums = [Vector; 24];

/// Rounds of independent floating-point instructions on registers.
#[derive(Debug)]
pub struct Arithmetic {
    pub precision: Precision,
    pub width: Width,
    /// The FMAs, the additions and the products in a round.
    mix: [u64; 3],
    /// The extension of the instruction set that they belong to.
    pub needs: &'static str,
    pub can_run: fn() -> bool,
    /// Takes a vector of ones, and keeps its accumulators in the sums.
    code: unsafe fn(NonZeroU64, &Vector, &mut Sums),
}

/// Additions alone and FMAs alone, in every precision and at every width that any CPU has.
pub fn pure_arithmetic() -> impl Iterator<Item = &'static Arithmetic> {
    native::PURE.iter().copied().flatten()
}

/// The mixes that reach the peaks of this CPU.
pub fn peak_arithmetic() -> impl Iterator<Item = &'static Arithmetic> {
    native::PEAK.iter().copied().flatten().filter(|kernel| (kernel.can_run)())
}

/// Those that suit this CPU.
pub fn traffic() -> impl Iterator<Item = &'static Traffic> {
    native::TRAFFIC.iter().copied().flatten().filter(|kernel| (kernel.can_run)())
}

impl Arithmetic {
    pub fn is_fused(&self) -> bool {
        let [fmas, ..] = self.mix;
        fmas > 0
    }

    /// One for each lane of each instruction, and two for an FMA's.
    pub fn operations_per_round(&self) -> u64 {
        let [fmas, additions, products] = self.mix;
        self.lanes() * (2 * fmas + additions + products)
    }

    fn lanes(&self) -> u64 {
        let element = match self.precision {
            Precision::Double => 64,
            Precision::Single => 32,
            _ => 16,
        };
        match self.width {
            Width::Bits128 => 128 / element,
            Width::Bits256 => 256 / element,
            Width::Bits512 => 512 / element,
            Width::Scalable => u64::from(papirus::machine::sve_bits()) / element,
            _ => 1,
        }
    }

    /// A function that does so many rounds. The CPU must be able to run them.
    pub fn prepare(&'static self, rounds: NonZeroU64) -> impl FnMut() {
        let mut sums = [[0; 256]; 24];
        move || self.add_up(rounds, &mut sums)
    }

    fn add_up(&self, rounds: NonZeroU64, sums: &mut Sums) {
        assert!((self.can_run)(), "this CPU lacks {}", self.needs);
        // The last is 1 in half precision, for which Rust has no type.
        let ones = match self.precision {
            Precision::Double => bytemuck::cast_ref(&[1f64; 32]),
            Precision::Single => bytemuck::cast_ref(&[1f32; 64]),
            _ => bytemuck::cast_ref(&[0x3c00u16; 128]),
        };
        // SAFETY: the CPU has the extension.
        unsafe { (self.code)(rounds, ones, sums) }
    }
}

/// Keeps the calling thread on `cpus`.
pub fn stay_on(cpus: &[u32]) -> io::Result<()> {
    let mut mask = vec![0u64; cpus.iter().max().map_or(0, |&last| last as usize / 64) + 1];
    cpus.iter().for_each(|&cpu| mask[cpu as usize / 64] |= 1 << (cpu % 64));
    // SAFETY: the kernel reads the mask, of which it is given the size.
    match unsafe { libc::sched_setaffinity(0, size_of_val(&*mask), mask.as_ptr().cast()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// With no counter involved: every FMA adds one to each lane of its accumulator, and so does every
/// addition of a kernel that has no FMA.
#[test]
fn each_loop_adds_to_as_many_lanes_as_it_claims() {
    let pure: Vec<_> = pure_arithmetic().filter(|kernel| (kernel.can_run)()).collect();
    assert!(pure.len() >= 4 && peak_arithmetic().count() >= 4);
    for kernel in pure.into_iter().chain(peak_arithmetic()) {
        let mut sums = [[0; 256]; 24];
        kernel.add_up(NonZeroU64::new(37).unwrap(), &mut sums);
        // 37 in each precision.
        let full = match kernel.precision {
            Precision::Double => &37f64.to_ne_bytes()[..],
            Precision::Single => &37f32.to_ne_bytes(),
            _ => &0x50a0u16.to_ne_bytes(),
        };
        let lanes = sums.as_flattened().chunks(full.len());
        let touched: Vec<_> = lanes.filter(|lane| lane.iter().any(|&byte| byte != 0)).collect();
        let [fmas, additions, products] = kernel.mix;
        let adding = if kernel.is_fused() { fmas } else { additions };
        assert_eq!(touched, vec![full; (adding * kernel.lanes()) as usize], "{kernel:?}");
        if fmas + additions + products == adding {
            let operations = touched.len() as u64 * if kernel.is_fused() { 2 } else { 1 };
            assert_eq!(kernel.operations_per_round(), operations, "{kernel:?}");
        }
    }
}

#[test]
fn traffic_covers_its_arrays_and_nothing_else() {
    assert!(traffic().count() >= 5);
    for kernel @ Traffic { pattern, .. } in traffic() {
        let mut pages = [0, 1, 2, 3, 4, 5].map(|fill| Page([fill; 4096]));
        kernel.run(&mut pages[1..5], NonZeroU64::new(3).unwrap());
        let copies = [Pattern::Axpy, Pattern::Stream].contains(pattern);
        let expected = if copies { [0, 3, 4, 3, 4, 5] } else { [0, 1, 2, 3, 4, 5] };
        assert!(pages.map(|page| page.0) == expected.map(|fill| [fill; 4096]), "{pattern:?}");
    }
}
