//! The machine that a kernel runs on, as it is set up just now.

use super::Place;
use crate::cpus::{Core, MACHINES, Machine, Pmu, Span};

/// What a test can change about the machine. The header explains each.
#[derive(Clone, Copy)]
pub struct Options {
    pub watchdog: i64,
    pub held: i64,
    pub monitor: i64,
    pub filtered: i64,
    pub extended_types: i64,
    pub smt: i64,
    pub paranoid: i64,
    pub seccomp: i64,
    pub rdpmc: i64,
    pub miscount: i64,
    pub mux_ms: i64,
    pub overhead: i64,
    pub throttle: i64,
    pub throttle_groups: i64,
}

impl Options {
    pub const NAMES: [&str; 14] = [
        "watchdog",
        "held",
        "monitor",
        "filtered",
        "extended_types",
        "smt",
        "paranoid",
        "seccomp",
        "rdpmc",
        "miscount",
        "mux_ms",
        "overhead",
        "throttle",
        "throttle_groups",
    ];

    pub fn of(machine: usize) -> Self {
        Self {
            watchdog: 0,
            held: 0,
            monitor: 0,
            filtered: 0,
            extended_types: 1,
            smt: MACHINES[machine].smt.into(),
            paranoid: -1,
            seccomp: 0,
            rdpmc: 1,
            miscount: 100,
            mux_ms: 1,
            overhead: 0,
            throttle: 0,
            throttle_groups: 0,
        }
    }

    pub fn named(&mut self, name: &str) -> Option<&mut i64> {
        let fields = [
            &mut self.watchdog,
            &mut self.held,
            &mut self.monitor,
            &mut self.filtered,
            &mut self.extended_types,
            &mut self.smt,
            &mut self.paranoid,
            &mut self.seccomp,
            &mut self.rdpmc,
            &mut self.miscount,
            &mut self.mux_ms,
            &mut self.overhead,
            &mut self.throttle,
            &mut self.throttle_groups,
        ];
        fields.into_iter().zip(Self::NAMES).find(|(_, own)| *own == name).map(|(field, _)| field)
    }
}

/// Code that allocates works on a copy of this. Under the kernel's lock it could deadlock with a
/// signal handler that has interrupted `malloc` and reads a counter.
#[derive(Clone, Copy)]
pub struct System {
    /// Its place in `MACHINES`.
    pub machine: usize,
    pub cpu_count: usize,
    pub options: Options,
}

impl System {
    pub fn machine(&self) -> &'static Machine {
        &MACHINES[self.machine]
    }

    /// 0 for the first half of the CPUs, 1 for the second.
    pub fn half_of(&self, cpu: usize) -> usize {
        usize::from(cpu >= self.cpu_count.div_ceil(2))
    }

    pub fn core_of(&self, cpu: usize) -> Pmu {
        if self.machine().is_hybrid() { self.half_of(cpu) } else { 0 }
    }

    pub fn socket_of(&self, cpu: usize) -> usize {
        if self.machine().has_two_sockets { self.half_of(cpu) } else { 0 }
    }

    /// The instance of a shared PMU that counts for a CPU. Those of halves come after the sockets'.
    pub fn instance_of(&self, span: Span, cpu: usize) -> Place {
        Place::Shared(if span == Span::Half { 2 + self.half_of(cpu) } else { self.socket_of(cpu) })
    }

    /// Whether the hypervisor lets an event run and keeps it at 0.
    pub fn is_filtered(&self, core: &Core, code: u64) -> bool {
        let is_cycles_or_instructions = core.generic[..2].contains(&code);
        self.options.filtered > is_cycles_or_instructions.into()
    }

    pub fn smt(&self) -> bool {
        self.options.smt != 0
    }
}
