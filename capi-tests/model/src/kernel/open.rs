//! `perf_event_open`: who may, what an attribute means, and which groups are valid.

use libc::{EACCES, EINVAL, ENOENT};
use perf_event_open_sys::bindings::{self as abi, perf_event_attr};

use super::event::{Gate, Spec};
use super::{Errno, Event, Id, Kernel, Place, State, System, members};
use crate::cpus::{ANY_THREAD, CORE_TYPES, Core, FILTERS, FIRST_METRIC, GENERAL, Pmu};
use crate::quantity::{Amounts, Quantity, Weights};
use crate::{real, work};

/// The arguments of the system call, with the leader looked up: 0 if there is none.
pub struct Request<'a> {
    pub attr: &'a perf_event_attr,
    pub pid: i32,
    pub cpu: i32,
    pub leader: Id,
}

/// Whether events of this type are left to the real kernel.
fn is_software(perf_type: u32) -> bool {
    matches!(
        perf_type,
        abi::PERF_TYPE_SOFTWARE | abi::PERF_TYPE_TRACEPOINT | abi::PERF_TYPE_BREAKPOINT
    )
}

fn require(condition: bool, otherwise: Errno) -> Result<(), Errno> {
    if condition { Ok(()) } else { Err(otherwise) }
}

fn cache_event(core: &Core, config: u64) -> Result<(u64, Weights), Errno> {
    let (cache, operation, result) = (config & 0xff, config >> 8 & 0xff, config >> 16 & 0xff);
    require(cache < 7 && operation < 3 && result < 2, EINVAL)?;
    // Nothing writes to the instruction cache, its TLB or the branch predictor.
    let senseless =
        matches!((cache, operation), (1, 1) | (4 | 5, 1 | 2)) && !core.caches.is_empty();
    let found = core.caches.iter().find(|event| event.0 == config);
    let event = found.ok_or(if senseless { EINVAL } else { ENOENT })?;
    let mut weights = Weights::ZERO;
    weights.add(event.2, 1);
    Ok((event.1, weights))
}

impl System {
    /// What a perfect counter would have made of work on each kind of core.
    pub fn truth(&self, perf_type: u32, config: u64, totals: &[Amounts; 2]) -> Option<u64> {
        let (pmu, _, weights) = self.resolve(perf_type, config, None).ok()?;
        let is_uncore = self.machine().uncore(pmu).is_some();
        let cores = totals.iter().enumerate().filter(|&(core, _)| is_uncore || core == pmu);
        Some(cores.map(|(_, totals)| weights.count(totals)).sum())
    }

    /// The PMU of an event, its raw code and what it counts.
    fn resolve(
        &self,
        perf_type: u32,
        config: u64,
        cpu: Option<usize>,
    ) -> Result<(Pmu, u64, Weights), Errno> {
        let machine = self.machine();
        let generic = matches!(perf_type, abi::PERF_TYPE_HARDWARE | abi::PERF_TYPE_HW_CACHE);
        let extended_type = (config >> 32) as u32;
        let pmu = match extended_type {
            _ if !generic => machine.pmu_of_type(perf_type),
            0 => machine.pmu_of_type(CORE_TYPES[cpu.map_or(0, |cpu| self.core_of(cpu))]),
            _ if self.options.extended_types == 0 => None,
            _ => machine.pmu_of_type(extended_type).filter(|&pmu| pmu < machine.cores.len()),
        };
        let pmu = pmu.ok_or(ENOENT)?;
        if let Some(uncore) = machine.uncore(pmu) {
            return Ok((pmu, config, uncore.weights(config).ok_or(EINVAL)?));
        }
        let core = machine.cores[pmu];
        let code = match perf_type {
            abi::PERF_TYPE_HW_CACHE => {
                return cache_event(core, config & 0xffff_ffff)
                    .map(|(code, weights)| (pmu, code, weights));
            }
            abi::PERF_TYPE_HARDWARE => {
                match *core.generic.get(config as u32 as usize).ok_or(EINVAL)? {
                    0 => return Err(ENOENT),
                    code => code,
                }
            }
            _ => config & core.code_bits,
        };
        Ok((pmu, code, core.weights(code)))
    }
}

impl Kernel {
    /// What stops any event, whoever counts it.
    pub fn permit(&self, request: &Request) -> Result<(), Errno> {
        require(self.system.options.seccomp == 0, libc::EPERM)?;
        require(self.system.options.paranoid < 3, EACCES)?;
        require(self.system.options.paranoid < 2 || request.attr.exclude_kernel() != 0, EACCES)?;
        let gone = self.find_task(request.pid).is_some_and(|task| self.tasks[task].gone);
        require(request.pid <= 0 || !gone, libc::ESRCH)
    }

    /// The event that a request would open, or why it would not.
    pub fn check(&mut self, request: &Request) -> Result<Event, Errno> {
        let attr = request.attr;
        require(
            attr.read_format < u64::from(abi::PERF_FORMAT_MAX) && attr.sample_period >> 63 == 0,
            EINVAL,
        )?;
        let cpu = usize::try_from(request.cpu).ok();
        let mut place = match request.pid {
            -1 => Place::Cpu(cpu.ok_or(EINVAL)?),
            0 => Place::Task(self.task(real::tid())?),
            tid => {
                real::probe_thread(tid)
                    .map_err(|errno| if errno == libc::EPERM { EACCES } else { libc::ESRCH })?;
                Place::Task(self.task(tid)?)
            }
        };
        require(request.cpu >= -1 && cpu.is_none_or(|cpu| cpu < self.system.cpu_count), EINVAL)?;
        let mut spec = Spec {
            pmu: None,
            is_clock: false,
            is_filtered: false,
            weights: Weights::ZERO,
            counters: 0,
            pair: false,
            cpu,
            pinned: attr.pinned() != 0,
            exclusive: attr.exclusive() != 0,
            inherit: attr.inherit() != 0,
            threads_only: attr.inherit_thread() != 0,
            enable_on_exec: attr.enable_on_exec() != 0,
            exclude_user: attr.exclude_user() != 0,
            exclude_kernel: attr.exclude_kernel() != 0,
            read_format: attr.read_format,
            sample_type: attr.sample_type,
            sample_id_all: attr.sample_id_all() != 0,
            period: match attr.sample_period {
                frequency @ 1.. if attr.freq() != 0 => {
                    (work::SECOND * work::CYCLES_PER_NS).div_ceil(frequency)
                }
                period => period,
            } as i64,
        };
        if !is_software(attr.type_) {
            let (pmu, code, weights) = self.system.resolve(attr.type_, attr.config, cpu)?;
            (spec.pmu, spec.weights, spec.counters) = (Some(pmu), weights, GENERAL);
            if pmu < self.system.machine().cores.len() {
                self.check_core_event(request, pmu, code, &mut spec)?;
            } else {
                let excludes = attr.exclude_hv()
                    | attr.exclude_idle()
                    | attr.exclude_host()
                    | attr.exclude_guest();
                let span = self.system.machine().uncore(pmu).ok_or(ENOENT)?.span;
                let filtered = excludes != 0 || spec.exclude_user || spec.exclude_kernel;
                require(!filtered && spec.period == 0 && request.pid == -1, EINVAL)?;
                place = self.system.instance_of(span, cpu.ok_or(EINVAL)?);
                spec.cpu = None;
            }
        }
        let clocks = [abi::PERF_COUNT_SW_CPU_CLOCK, abi::PERF_COUNT_SW_TASK_CLOCK].map(u64::from);
        let joins_hardware = request.leader != 0 && self.is_modelled(request.leader);
        if attr.type_ == abi::PERF_TYPE_SOFTWARE && clocks.contains(&attr.config) && joins_hardware
        {
            spec.is_clock = true;
            spec.weights.add(&[Quantity::Ns], 1);
            if attr.freq() != 0 && attr.sample_period != 0 {
                spec.period = (work::SECOND / attr.sample_period).max(1) as i64;
            }
        }
        let mut event = Event::new(
            spec,
            place,
            if attr.disabled() != 0 { State::Off } else { State::Inactive },
        );
        let is_own = request.pid == 0 || request.pid == real::tid();
        event.gate = (spec.is_real() && is_own && !spec.inherit).then(Gate::default);
        self.check_group(&event, request.leader)?;
        require(request.pid != -1 || self.system.options.paranoid <= 0, EACCES)?;
        Ok(event)
    }

    /// `x86_pmu_event_init` and `intel_pmu_hw_config`.
    fn check_core_event(
        &self,
        request: &Request,
        pmu: Pmu,
        code: u64,
        spec: &mut Spec,
    ) -> Result<(), Errno> {
        let core = self.system.machine().cores[pmu];
        require(spec.cpu.is_none_or(|cpu| self.system.core_of(cpu) == pmu), ENOENT)?;
        if let Some(constraint) = core.constraint(code) {
            (spec.counters, spec.pair) = (constraint.counters, constraint.pair);
        }
        spec.weights = core.off_core(code, request.attr.config1).unwrap_or(spec.weights);
        if self.system.is_filtered(core, code) {
            (spec.weights, spec.is_filtered) = (Weights::ZERO, true);
        }
        let has_register = !self.system.machine().is_virtual || !core.extra_register(code);
        require(has_register, libc::ENXIO)?;
        let metric = core.metric(code);
        if metric.is_some() || core.metrics != 0 && code & 0xffff == 0x400 {
            let (pin_control, transactional) = (1 << 19, 3 << 32);
            let modifiers =
                request.attr.config & (FILTERS | ANY_THREAD | pin_control | transactional);
            require(modifiers | request.attr.config1 | request.attr.config2 == 0, EINVAL)?;
        }
        if let Some(byte) = metric {
            let leader = &self.events[request.leader];
            require(request.leader != 0 && leader.is_slots(), EINVAL)?;
            require(spec.period == 0 && leader.spec.period == 0, EINVAL)?;
            spec.counters = 1 << (FIRST_METRIC + byte as u32);
        }
        require(code & ANY_THREAD == 0 || self.system.options.paranoid <= 0, EACCES)
    }

    /// The rules of the system call for groups, and `validate_group`.
    fn check_group(&self, event: &Event, leader: Id) -> Result<(), Errno> {
        let mut pmu = event.spec.pmu;
        if leader != 0 {
            let (spec, first) = (&event.spec, &self.events[leader]);
            require(first.leader == leader && !spec.pinned && !spec.exclusive, EINVAL)?;
            require(first.place == event.place && first.spec.cpu == spec.cpu, EINVAL)?;
            require(first.spec.inherit == spec.inherit, EINVAL)?;
            require(pmu.is_none() || first.group_pmu.is_none_or(|own| Some(own) == pmu), EINVAL)?;
            pmu = pmu.or(first.group_pmu);
        }
        let Some(pmu) = pmu else { return Ok(()) };
        let mut plan = self.empty_plan(pmu);
        let counted =
            members(leader).iter(self).enumerate().filter(|(at, e)| *at == 0 || e.is_enabled());
        let added =
            counted.map(|(_, member)| member).chain([event]).all(|member| plan.add(0, member));
        require(added && plan.assign(), EINVAL)
    }

    /// Opens a checked event, for which `fd` stands. `real_id` is that of a software event.
    pub fn open(
        &mut self,
        event: Event,
        leader: Id,
        fd: i32,
        real_id: Option<u64>,
    ) -> Result<Id, Errno> {
        let id = self.install(Event { owner: real::pid(), fd: Some(fd), ..event }, leader)?;
        self.events[id].id = real_id.unwrap_or(1 << 40 | self.events[id].serial);
        if event.is_enabled() {
            self.reschedule_for(self.events[id].leader, event.place);
        }
        Ok(id)
    }
}
