//! Which events are tried on which kernels, and what each should come to.

use std::num::NonZeroU64;

use anyhow::{Context, Result, ensure};
use papirus::events::CoreType;
use papirus::tables::{Precision, Width};

use crate::flops::class_name;
use crate::kernels::known_work::{self, LINE_BYTES, Matrices, Uncached};
use crate::kernels::{self, Arithmetic};
use crate::saved::{Group, Size};

/// Rows this many doubles apart compete for one cache set, so small matrices miss as large ones do.
const CROWDING_STRIDE: usize = 4096;

/// Known work, and one event to count over it.
pub struct Case {
    pub group: Group,
    pub kernel: String,
    pub event: String,
    pub expected: u64,
    /// What an error is judged against: `expected`, or where that is 0, the work that was done.
    pub scale: u64,
    work: Work,
    amount: u64,
}

#[derive(Clone, Copy)]
enum Work {
    Pages,
    Loop(fn(NonZeroU64)),
    Arithmetic(&'static Arithmetic),
    Matrices { stride: usize },
    Traffic(fn(&mut Uncached)),
}

impl Case {
    /// The work, ready to run. Without `in_full` it is only the part that `expected` leaves out.
    pub fn prepare(&self, in_full: bool) -> Result<Box<dyn FnMut()>> {
        let amount = if in_full { self.amount } else { 0 };
        let rounds = NonZeroU64::MIN.saturating_add(amount);
        Ok(match self.work {
            Work::Pages => Box::new(
                known_work::page_faults(rounds.get() as usize)
                    .context("cannot map pages to touch")?,
            ),
            Work::Loop(run) => Box::new(move || run(rounds)),
            Work::Arithmetic(kernel) => {
                ensure!((kernel.can_run)(), "this CPU has no {} instructions", kernel.needs);
                Box::new(kernel.prepare(rounds))
            }
            Work::Matrices { stride } => {
                let mut matrices = Matrices::new(amount as usize, stride);
                Box::new(move || matrices.multiply())
            }
            Work::Traffic(sweep) => {
                let mut lines = Uncached::new(amount as usize);
                Box::new(move || sweep(&mut lines))
            }
        })
    }
}

/// Every case for one kind of core.
pub fn all(core: &CoreType, size: Size) -> Vec<Case> {
    let (pages, rounds, arithmetic_rounds, orders, stride): (_, _, _, &[u64], _) = match size {
        Size::Small => (256, 2000, 200, &[2, 6, 12, 24], CROWDING_STRIDE),
        Size::Full => (4096, 1_000_000, 1_000_000, &[10, 20, 50, 100, 200, 400, 600], 0),
    };
    let case = |group, kernel: &str, work, amount, event: String, expected| Case {
        group,
        kernel: kernel.into(),
        event,
        expected,
        scale: expected,
        work,
        amount,
    };
    let faults = "perf::PAGE-FAULTS".into();
    let mut cases = vec![case(Group::Faults, "fresh pages", Work::Pages, pages, faults, pages)];

    let (work, expected) =
        (Work::Loop(known_work::instructions), known_work::INSTRUCTIONS_PER_ROUND);
    let event = core.aim("PAPI_TOT_INS");
    cases.push(case(Group::Instructions, "integer loop", work, rounds, event, rounds * expected));

    let (taken, not_taken) = (known_work::TAKEN_PER_ROUND, known_work::NOT_TAKEN_PER_ROUND);
    for (event, expected) in [
        ("PAPI_BR_INS", taken + not_taken),
        ("PAPI_BR_CN", taken + not_taken),
        ("PAPI_BR_TKN", taken),
        ("PAPI_BR_NTK", not_taken),
    ] {
        let (work, event) = (Work::Loop(known_work::branches), core.aim(event));
        cases.push(case(Group::Branches, "branch loop", work, rounds, event, rounds * expected));
    }

    for kernel in kernels::pure_arithmetic() {
        let operation = if kernel.is_fused() { "FMA" } else { "add" };
        let name = format!("{} {operation}", class_name(kernel.precision, kernel.width));
        let work = Work::Arithmetic(kernel);
        let operations = arithmetic_rounds * kernel.operations_per_round();
        for (event, counts_it) in events_for(kernel, core) {
            let case = case(Group::Flops, &name, work, arithmetic_rounds, event, operations);
            cases.push(Case { expected: if counts_it { operations } else { 0 }, ..case });
        }
    }

    for &n in orders {
        let (name, event) = (format!("matrix multiply, n = {n}"), core.aim("PAPI_FP_OPS"));
        cases.push(case(Group::Matrix, &name, Work::Matrices { stride }, n, event, 2 * n.pow(3)));
    }

    let lines = if size == Size::Small { 128 } else { 1 << 21 };
    let bytes = lines * LINE_BYTES as u64;
    let (read, write) = (Work::Traffic(Uncached::read), Work::Traffic(Uncached::write));
    for (kernel, work, metric, expected) in [
        ("loads from memory", read, "memory_read", bytes),
        ("loads from memory", read, "memory_write", 0),
        ("stores to memory", write, "memory_read", bytes),
        ("stores to memory", write, "memory_write", bytes),
    ] {
        let named = |modifiers| core.aim(&format!("metric:::{metric}{modifiers}"));
        // The plain name is never an estimate, so it is the memory controllers' count or nothing.
        for event in [named(""), named(":own:estimate")] {
            cases.push(Case { expected, ..case(Group::Memory, kernel, work, lines, event, bytes) });
        }
    }
    cases
}

/// Each event with whether it should count the kernel's operations, or none of them.
fn events_for(kernel: &Arithmetic, core: &CoreType) -> Vec<(String, bool)> {
    let (all, double, single) = ("PAPI_FP_OPS", "PAPI_DP_OPS", "PAPI_SP_OPS");
    let presets: &[_] = match kernel.precision {
        Precision::Double => &[(all, true), (double, true), (single, false)],
        Precision::Single => &[(all, true), (single, true), (double, false)],
        _ => &[("PAPI_HP_OPS", true)],
    };
    // Where there are no classes, the presets give the reason.
    let classes = core.flop_events().unwrap_or_default().into_iter().filter(|class| {
        let has_width = match class.width {
            Width::Any => true,
            Width::Vector => kernel.width != Width::Scalar,
            Width::Fixed => kernel.width != Width::Scalable,
            width => width == kernel.width,
        };
        has_width && [kernel.precision, Precision::Any].contains(&class.precision)
    });
    let names = classes.map(|class| (class.event.name().into(), true));
    presets.iter().map(|&(name, counts_it)| (core.aim(name), counts_it)).chain(names).collect()
}
