//! The PMU of one CPU as its model-specific registers show it.

use std::collections::BTreeMap;

use crate::cpus::{Core, FIRST_FIXED, FIRST_METRIC, Machine, SLOTS_COUNTER};
use crate::kernel::System;
use crate::metrics::{Reading, Sums};
use crate::quantity::{Amounts, Quantity, Weights};

const RANGE: u64 = 1 << 48;
const FIXED_CODES: [u64; 4] = [0xc0, 0x3c, 0x300, 0x400];

/// Bits of an event select.
const USER: u64 = 1 << 16;
const KERNEL: u64 = 1 << 17;
const INTERRUPT: u64 = 1 << 20;
const ENABLE: u64 = 1 << 22;

/// Counters are numbered as the bits of the global control are.
#[derive(Clone, Copy)]
enum Register {
    Select(u32),
    Counter(u32),
    /// A counter to which a write is sign-extended from 32 bits.
    NarrowCounter(u32),
    FixedControl,
    GlobalControl,
    Status,
    ClearStatus,
    SetStatus,
    Capabilities,
    Metrics,
    /// The filters of off-core, load-latency and frontend events.
    Extra(u32),
}

#[derive(Clone, Copy)]
struct Counter {
    /// For a fixed counter, what its four control bits come to.
    select: u64,
    weights: Weights,
    value: u64,
    /// No code has run since its event was selected.
    is_new: bool,
}

pub struct Registers {
    machine: &'static Machine,
    core: &'static Core,
    general: u32,
    counters: [Counter; SLOTS_COUNTER as usize + 1],
    fixed_control: u64,
    global_control: u64,
    status: u64,
    sums: Sums,
    extra: BTreeMap<u32, u64>,
}

impl Registers {
    pub fn new(system: &System, cpu: usize) -> Self {
        let machine = system.machine();
        let core = machine.cores[system.core_of(cpu)];
        let general = core.general_counters(system.smt());
        let idle = Counter { select: 0, weights: Weights::ZERO, value: 0, is_new: false };
        Self {
            machine,
            core,
            general,
            counters: [idle; _],
            fixed_control: 0,
            global_control: (1 << general) - 1,
            status: 0,
            sums: Sums::default(),
            extra: BTreeMap::new(),
        }
    }

    fn register(&self, index: u32) -> Option<Register> {
        use Register::*;
        let among = |first: u32, count: u32| index.checked_sub(first).filter(|&at| at < count);
        let general = |first| among(first, self.general);
        if !self.machine.is_intel() {
            return match (index, among(0xc001_0200, 2 * self.general)) {
                (_, Some(at)) => Some(if at % 2 == 0 { Select(at / 2) } else { Counter(at / 2) }),
                (0xc000_0300, _) => Some(Status),
                (0xc000_0301, _) => Some(GlobalControl),
                (0xc000_0302, _) => Some(ClearStatus),
                _ => None,
            };
        }
        match index {
            0x329 if self.core.metrics != 0 => Some(Metrics),
            0x345 => Some(Capabilities),
            0x38d => Some(FixedControl),
            0x38e => Some(Status),
            0x38f => Some(GlobalControl),
            0x390 => Some(ClearStatus),
            0x391 => Some(SetStatus),
            0x1a6 | 0x1a7 | 0x3f6 | 0x3f7 if !self.machine.is_virtual => Some(Extra(index)),
            _ => (general(0x186).map(Select))
                .or(general(0xc1).map(NarrowCounter))
                .or(general(0x4c1).map(Counter))
                .or(among(0x309, self.core.fixed).map(|at| Counter(FIRST_FIXED + at))),
        }
    }

    fn value(&self, register: Register) -> Option<u64> {
        use Register::*;
        Some(match register {
            Select(number) => self.counters[number as usize].select,
            Counter(number) | NarrowCounter(number) => self.counters[number as usize].value,
            FixedControl => self.fixed_control,
            GlobalControl => self.global_control,
            Status => self.status,
            ClearStatus | SetStatus => 0,
            Capabilities => {
                let (full_width_writes, metrics) = (1 << 13, 1 << 15);
                full_width_writes | if self.core.metrics != 0 { metrics } else { 0 }
            }
            Metrics => u64::from_le_bytes(self.sums.read(self.core.metrics).metrics),
            Extra(index) => self.extra.get(&index).copied().unwrap_or(0),
        })
    }

    pub fn read(&self, index: u32) -> Option<u64> {
        self.value(self.register(index)?)
    }

    pub fn rdpmc(&self, index: u32) -> Option<u64> {
        self.value(match (index >> 29, index & 0x1fff_ffff) {
            (0, number) if number < self.general => Register::Counter(number),
            (1, 0) if self.core.metrics != 0 => Register::Metrics,
            (2, number) if number < self.core.fixed => Register::Counter(FIRST_FIXED + number),
            _ => return None,
        })
    }

    pub fn write(&mut self, index: u32, value: u64) -> Option<()> {
        use Register::*;
        match self.register(index)? {
            Select(number) => self.select(number, value),
            Counter(number) => self.set_counter(number, value),
            NarrowCounter(number) => self.set_counter(number, value as i32 as u64),
            FixedControl => {
                self.fixed_control = value;
                for (at, code) in (0..self.core.fixed).zip(FIXED_CODES) {
                    let has =
                        |bit: u32, flag| if value >> (4 * at + bit) & 1 != 0 { flag } else { 0 };
                    let modes = has(0, KERNEL | ENABLE) | has(1, USER | ENABLE);
                    self.select(FIRST_FIXED + at, code | modes | has(3, INTERRUPT));
                }
            }
            GlobalControl => self.global_control = value,
            ClearStatus => self.status &= !value,
            SetStatus => self.status |= value,
            Metrics => {
                let slots = self.counters[SLOTS_COUNTER as usize].value;
                self.sums = Sums::written(Reading { slots, metrics: value.to_le_bytes() });
            }
            Extra(index) => _ = self.extra.insert(index, value),
            Status | Capabilities => {}
        }
        Some(())
    }

    fn select(&mut self, number: u32, select: u64) {
        let code = select & self.core.code_bits;
        let exists = number >= FIRST_FIXED || code & 0xff != 0;
        let weights = if exists { self.core.weights(code) } else { Weights::ZERO };
        // The kernel writes an off-core event's filter before it selects the event.
        let filter =
            self.extra.get(if matches!(code & 0xff, 0x2b | 0xbb) { &0x1a7 } else { &0x1a6 });
        let weights =
            filter.and_then(|&filter| self.core.off_core(code, filter)).unwrap_or(weights);
        let own = &mut self.counters[number as usize];
        *own = Counter { select, weights, is_new: own.is_new || select != own.select, ..*own };
    }

    fn set_counter(&mut self, number: u32, value: u64) {
        self.counters[number as usize].value = value % RANGE;
        if number == SLOTS_COUNTER {
            self.sums.slots = value % RANGE;
        }
    }

    /// The counters that are switched on for any of these modes.
    fn enabled(&self, modes: u64) -> impl Iterator<Item = (u32, &Counter)> {
        let all = (0..self.general).chain(FIRST_FIXED..FIRST_FIXED + self.core.fixed);
        let all = all.map(|number| (number, &self.counters[number as usize]));
        all.filter(move |(number, Counter { select, .. })| {
            self.global_control >> number & 1 != 0 && select & ENABLE != 0 && select & modes != 0
        })
    }

    /// Those that work in a mode would move.
    fn counting(&self, system: &System, kernel_mode: bool) -> Vec<(u32, &Counter)> {
        let enabled = self.enabled(if kernel_mode { KERNEL } else { USER });
        let code = |counter: &Counter| counter.select & self.core.code_bits;
        enabled.filter(|(_, counter)| !system.is_filtered(self.core, code(counter))).collect()
    }

    pub fn is_counting(&self) -> bool {
        self.enabled(USER | KERNEL).next().is_some()
    }

    fn feeds_metrics(&self, number: u32) -> bool {
        number == SLOTS_COUNTER && self.global_control >> FIRST_METRIC & 1 != 0
    }

    /// Code that declares no work leaves the least trace that its readers can tell from none: a slot
    /// in empty top-down registers, which the kernel treats specially, and under a hypervisor a
    /// count for each newly selected event, which shows that the event is not filtered.
    pub fn count_undeclared_code(&mut self, system: &System, kernel_mode: bool) {
        if !self.is_counting() {
            return;
        }
        let counting = self.counting(system, kernel_mode);
        let numbers: Vec<_> = counting.into_iter().map(|(number, _)| number).collect();
        if self.sums.slots == 0 && numbers.iter().any(|&number| self.feeds_metrics(number)) {
            let mut slot = Amounts::ZERO;
            slot[Quantity::Slots] = 1;
            self.count(system, &slot, kernel_mode);
        }
        for number in numbers.into_iter().filter(|_| self.machine.is_virtual) {
            let counter = &mut self.counters[number as usize];
            let is_new = std::mem::take(&mut counter.is_new);
            counter.value = (counter.value + u64::from(is_new)).min(RANGE - 1);
        }
    }

    /// Says whether a counter has overflowed that asks for an interrupt.
    pub fn count(&mut self, system: &System, amounts: &Amounts, kernel_mode: bool) -> bool {
        let sums: Vec<_> = (self.counting(system, kernel_mode).into_iter())
            .map(|(number, own)| (number, own.select, own.value + own.weights.count(amounts)))
            .collect();
        let mut interrupts = false;
        for (number, select, sum) in sums {
            if self.feeds_metrics(number) {
                self.sums.count(amounts);
            }
            self.set_counter(number, sum);
            if sum >= RANGE {
                self.status |= 1 << number;
                interrupts |= select & INTERRUPT != 0;
            }
        }
        interrupts
    }

    /// Nanoseconds of work at a rate. Rounding comes up short at worst, which the next step makes up.
    pub fn until_interrupt(&self, system: &System, rate: &Amounts, kernel_mode: bool) -> u64 {
        let counting = self.counting(system, kernel_mode).into_iter();
        let times =
            counting.filter(|(_, own)| own.select & INTERRUPT != 0).filter_map(|(_, own)| {
                let needed = u128::from(RANGE - own.value) * u128::from(rate[Quantity::Ns]);
                u64::try_from(needed.checked_div(own.weights.count(rate).into())?).ok()
            });
        times.min().unwrap_or(u64::MAX).max(1)
    }
}
