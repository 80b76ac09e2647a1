//! Where work comes from when the program declares none.

mod copies;
pub mod cpu_time;
mod decode;
pub mod execute;
pub mod load;
pub mod step;

use std::ops::Range;

use crate::cpus::Pipeline;
use crate::model::setting;
use crate::quantity::{Amounts, Quantity};
use crate::work::Work;

pub enum Source {
    Declared,
    /// This work in each second that a thread spends on a real CPU.
    CpuTime(Box<Work>),
    /// The instructions that a thread executes.
    Step(step::Stepper),
}

/// Some of everything, so that the tests of programs that declare nothing see counts.
pub const DEFAULT_MIX: &str =
    "fp_double_scalar=4e8,fp_single_scalar=1e8,fp_double_128=5e7,fp_single_128=2.5e7";

impl Source {
    pub fn from_environment() -> Self {
        let mix = || setting("mix", Work::per_second).or(Work::per_second(DEFAULT_MIX));
        let source = setting("work", |text| match text {
            "declared" => Some(Self::Declared),
            "cpu-time" => Some(Self::CpuTime(Box::new(mix()?))),
            "step" => Some(Self::Step(step::Stepper::new())),
            _ => None,
        });
        source.unwrap_or(Self::Declared)
    }

    /// What the calling thread has done since the last time: a rate, the time for which it held,
    /// and whether it was in kernel mode.
    pub fn gather(&self, pipeline: &Pipeline, smt: bool) -> Option<(Amounts, Range<u64>, bool)> {
        match self {
            Self::Declared => None,
            Self::CpuTime(mix) => {
                Some((mix.amounts(pipeline, smt), cpu_time::take(), mix.kernel_mode != 0))
            }
            Self::Step(_) => {
                step::take(pipeline, smt).map(|done| (done, 0..done[Quantity::Ns], false))
            }
        }
    }

    /// How long the same work goes on in kernel mode, at each call or tick.
    pub fn ns_in_kernel(&self) -> u64 {
        if let Self::CpuTime(_) = self { 200 } else { 0 }
    }

    /// The time of the model and of overflow handlers is no work. Otherwise a short period would
    /// overflow faster than it can be handled.
    pub fn forget_own_time(&self) {
        if let Self::CpuTime(_) = self {
            cpu_time::skip();
        }
    }
}
