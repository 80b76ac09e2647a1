//! Fixed counter 3 and the top-down metrics register, as the hardware keeps them.

use crate::cpus::METRICS;
use crate::quantity::{Amounts, Quantity};

/// The two registers as they are read.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub slots: u64,
    pub metrics: [u8; 8],
}

impl Reading {
    /// The slots of a metric, or all of them.
    pub fn value(&self, metric: Option<usize>) -> u64 {
        metric.map_or(self.slots, |byte| {
            (u128::from(self.slots) * u128::from(self.metrics[byte]) / 255) as u64
        })
    }
}

/// The full sums behind the registers, which only a read rounds.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub slots: u64,
    shares: [u64; 8],
}

impl Sums {
    /// What writing the registers leaves: the digits that the reading lost stay lost.
    pub fn written(reading: Reading) -> Self {
        let shares = std::array::from_fn(|byte| reading.value(Some(byte)));
        Self { slots: reading.slots, shares }
    }

    pub fn count(&mut self, amounts: &Amounts) {
        self.slots += amounts[Quantity::Slots];
        for (share, quantity) in self.shares.iter_mut().zip(METRICS) {
            *share += amounts[quantity];
        }
    }

    /// The level-1 bytes add up to 255: those that lose most by rounding down are rounded up.
    pub fn read(&self, bytes: u64) -> Reading {
        let whole = self.shares[..4].iter().sum::<u64>();
        let mut metrics = [0; 8];
        if whole == 0 {
            metrics[0] = if self.slots == 0 { 0 } else { 255 };
        } else {
            let exact = self.shares.map(|share| share as f64 * 255.0 / whole as f64);
            for byte in 0..bytes as usize {
                metrics[byte] = if byte < 4 { exact[byte] } else { exact[byte].round() } as u8;
            }
            while metrics[..4].iter().map(|&byte| u32::from(byte)).sum::<u32>() < 255 {
                let lost = |byte: usize| exact[byte] - f64::from(metrics[byte]);
                let most =
                    (1..4).fold(0, |most, byte| if lost(byte) > lost(most) { byte } else { most });
                metrics[most] += 1;
            }
        }
        Reading { slots: self.slots, metrics }
    }
}
