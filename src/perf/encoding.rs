//! What the kernel needs to be told to count one event.

use std::hash::{Hash, Hasher};

use perf_event_open_sys::bindings::*;

bitflags::bitflags! {
    /// The privilege levels at which events are counted.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct Domain: u8 {
        /// The program's own code.
        const USER = 1;
        /// The kernel, on the program's behalf.
        const KERNEL = 2;
        /// The hypervisor.
        const HYPERVISOR = 4;
    }
}

/// The piece of hardware, or of the kernel, that counts. Only events of one unit share a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unit {
    /// The kernel's software events and tracepoints, which need no counter.
    Software,
    /// The core PMU of a machine whose cores are all alike.
    Core,
    /// The PMU of one core type of a hybrid machine.
    CoreType {
        /// Its sysfs `type`.
        pmu: u32,
        /// The CPUs that have it.
        cpus: &'static [u32],
    },
    /// A PMU that follows a task but cannot tell privilege levels apart, such as `msr`.
    Unfiltered {
        /// Its sysfs `type`.
        pmu: u32,
    },
    /// A PMU that cores share (uncore, energy). It counts for every task.
    Shared {
        /// Its sysfs `type`.
        pmu: u32,
        /// The CPU through which this instance is reached.
        cpu: u32,
    },
}

impl Unit {
    /// Whether this is a core's own PMU.
    pub fn is_core(self) -> bool {
        matches!(self, Self::Core | Self::CoreType { .. })
    }

    /// Whether the unit can count on `cpu`.
    pub fn is_on(self, cpu: u32) -> bool {
        match self {
            Self::CoreType { cpus, .. } => cpus.contains(&cpu),
            _ => true,
        }
    }

    /// One of the kernel's generic hardware events, aimed at this unit.
    pub fn generic(self, event: u32) -> Encoding {
        /// Before Linux 6.6, only its raw code aims an event at one kind of Arm core. Each row is an
        /// event, its code on Arm, and its code on Intel, the only maker of hybrid x86 CPUs.
        const RAW: [(u32, u32, u32); 2] =
            [(PERF_COUNT_HW_CPU_CYCLES, 0x11, 0x3c), (PERF_COUNT_HW_INSTRUCTIONS, 0x08, 0xc0)];
        let Self::CoreType { pmu, .. } = self else {
            return Encoding::new(PERF_TYPE_HARDWARE, event.into());
        };
        let row = RAW.iter().find(|row| row.0 == event);
        let raw =
            row.map(|&(_, arm, intel)| if cfg!(target_arch = "aarch64") { arm } else { intel });
        let generic = Encoding::new(PERF_TYPE_HARDWARE, u64::from(pmu) << 32 | u64::from(event));
        Encoding { spelling: Spelling(raw.map(|code| (pmu, code))), ..generic }
    }
}

/// The rules beyond the ordinary that an event must be opened under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// Intel's slots counter, which must lead any group that has metrics events.
    Slots,
    /// A byte of Intel's top-down metrics register.
    Metric,
    /// No special rule.
    #[default]
    Ordinary,
    /// Happens only in the kernel, so it would read 0 unless the kernel is included.
    InKernel,
    /// As `InKernel`, but `getrusage` can count it where the kernel may not be included.
    ContextSwitches,
    /// No kernel event: the nanoseconds that pass while a set runs.
    WallClock,
}

/// A type and a raw code to open an event by. It plays no part in comparisons, so a code is opened as
/// it was given and still shares a counter with the generic event of the same meaning.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spelling(pub Option<(u32, u32)>);

impl PartialEq for Spelling {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Spelling {}

impl Hash for Spelling {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// One kernel event. Two names for the same event give equal encodings, and so share a counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Encoding {
    /// The rules that apply to it.
    pub role: Role,
    /// `perf_event_attr.type`.
    pub kind: u32,
    /// `perf_event_attr.config`, then `config1` to `config3`.
    pub config: [u64; 4],
    /// The raw code that was asked for, where `kind` and `config` name the generic event that it equals.
    pub spelling: Spelling,
    /// The levels that the name asked for; `None` leaves them to the set.
    pub domain: Option<Domain>,
    /// The one CPU on which the name asked to count; `None` leaves that to the set.
    pub cpu: Option<u32>,
    /// Leave out what happens in the host (`true` only if the name asked).
    pub exclude_host: bool,
    /// Leave out what happens in guests (`true` only if the name asked).
    pub exclude_guest: bool,
}

impl Encoding {
    /// The type and the first word of the configuration that the kernel is given.
    pub fn as_opened(&self) -> (u32, u64) {
        self.spelling.0.map_or((self.kind, self.config[0]), |(kind, code)| (kind, code.into()))
    }

    /// What tells the kernel's PMUs for software events apart: the type, and each clock has its own.
    pub(super) fn software_pmu(&self) -> (u32, Option<u64>) {
        let clocks = [PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK].map(u64::from);
        let is_clock = self.kind == PERF_TYPE_SOFTWARE && clocks.contains(&self.config[0]);
        (self.kind, is_clock.then_some(self.config[0]))
    }

    /// Whether it is slots on its fixed counter, or a byte of the metrics register.
    pub fn is_top_down(&self) -> bool {
        matches!(self.role, Role::Slots | Role::Metric)
    }

    /// Whether it is one of the kernel's counts of page faults.
    pub fn counts_page_faults(&self) -> bool {
        let faults = [PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN];
        self.kind == PERF_TYPE_SOFTWARE && faults.map(u64::from).contains(&self.config[0])
    }

    /// An ordinary event with no modifiers.
    pub const fn new(kind: u32, config: u64) -> Self {
        Self {
            role: Role::Ordinary,
            kind,
            config: [config, 0, 0, 0],
            spelling: Spelling(None),
            domain: None,
            cpu: None,
            exclude_host: false,
            exclude_guest: false,
        }
    }
}
