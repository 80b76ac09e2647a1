//! The kinds of core in a machine: one, or several on a hybrid.

mod filter;
pub mod identity;
pub mod instances;
pub mod roles;
pub mod stand_ins;
pub mod sysfs;
pub mod topdown_method;

use std::borrow::Cow;
use std::sync::OnceLock;

use perf_event_open_sys::bindings::PERF_TYPE_RAW;

use super::cores::identity::{Identity, IdentitySource, hardware_id, identity};
use super::cores::sysfs::Pmu;
use super::memo::Memo;
use super::names::format::Format;
use super::names::syntax::Name;
use crate::perf::{self, Unit};
use crate::sync::lazy::{Lazy, remembered, unless_transient};
use crate::tables::{self, CpuId, Model, Table, Vendor};
use crate::{Error, ErrorKind, Result};

/// One kind of core: of this machine, or of any CPU that a table knows.
#[derive(Debug)]
pub struct CoreType {
    pub(crate) unit: Unit,
    /// Absent for another machine's core, and where the kernel has no PMU to show.
    pub(super) pmu: Option<&'static Pmu>,
    name: &'static str,
    /// Whether the machine has other kinds too.
    pub(super) is_hybrid: bool,
    pub(super) is_here: bool,
    known: Lazy<Known>,
    pub(super) method: Lazy<tables::Method>,
}

#[derive(Debug)]
struct Known {
    id: Option<CpuId>,
    vendor: Vendor,
    table: Option<Cow<'static, Table>>,
}

/// A value for each kind of core, by its id, its PMU's name, its table's name and whether it is this machine's.
pub type PerCore<T> = Memo<(Option<CpuId>, &'static str, &'static str, bool), Lazy<T>>;

/// This machine's kinds of core; a hybrid's performance core comes first. There is always one.
pub fn core_types() -> Result<&'static [CoreType]> {
    static CORES: Lazy<Vec<CoreType>> = Lazy::new();
    CORES.get(discover).map(Vec::as_slice)
}

fn discover() -> Result<Vec<CoreType>> {
    // Most machines answer here, without a look at their hundreds of other PMUs.
    static CPU: OnceLock<Pmu> = OnceLock::new();
    let cpu = CPU.get_or_init(|| Pmu::new("cpu".into()));
    match cpu.kind() {
        Ok(_) => return Ok(vec![CoreType::new(Unit::Core, Some(cpu))]),
        Err(error) if error.kind() != ErrorKind::NoPmu => return Err(error),
        Err(_) => {}
    }
    let mut cores = Vec::new();
    for pmu in sysfs::all()?.iter().filter(|pmu| !pmu.name.starts_with("uncore_")) {
        if let Some(cpus) = pmu.cpus()?.filter(|cpus| !cpus.is_empty()) {
            cores.push(CoreType::new(Unit::CoreType { pmu: pmu.kind()?, cpus }, Some(pmu)));
        }
    }
    cores.sort_by_key(|core| core.raw_kind() != PERF_TYPE_RAW);
    match &mut cores[..] {
        [] => cores.push(CoreType::new(Unit::Core, None)),
        // The plain types reach an Arm PMU whatever its own, but never Intel's E-cores.
        [only] if only.raw_kind() == PERF_TYPE_RAW || !only.name.starts_with("cpu_") => {
            only.unit = Unit::Core;
        }
        [_] => {}
        several => several.iter_mut().for_each(|core| core.is_hybrid = true),
    }
    Ok(cores)
}

/// What holds on any CPU.
pub fn generic_table() -> &'static Table {
    static GENERIC: OnceLock<Table> = OnceLock::new();
    remembered(&GENERIC, tables::generic)
}

/// Why no hardware event can be counted, if the kernel has no core PMU.
pub fn missing_pmu() -> Result<Option<Error>> {
    static MISSING: Lazy<Option<Error>> = Lazy::new();
    let has_pmu = core_types()?.iter().any(|core| core.pmu.is_some());
    MISSING.get(|| Ok(if has_pmu { None } else { perf::missing_pmu() })).cloned()
}

impl CoreType {
    fn new(unit: Unit, pmu: Option<&'static Pmu>) -> Self {
        Self {
            unit,
            pmu,
            name: pmu.map_or("cpu", |pmu| &pmu.name),
            is_hybrid: false,
            is_here: true,
            known: Lazy::new(),
            method: Lazy::new(),
        }
    }

    /// The kinds of core of any CPU, named as `PAPIRUS_CPU` takes it. They know their events, but
    /// cannot count them.
    pub fn of_cpu(cpu: &str) -> Result<Vec<Self>> {
        let identity = Identity::named(cpu)?;
        let (id, vendor, is_hybrid) = (identity.id, identity.vendor(), identity.tables.len() > 1);
        let core = |table: Option<Table>| Self {
            name: table.as_ref().and_then(|table| table.hybrid_pmu).unwrap_or("cpu"),
            is_hybrid,
            is_here: false,
            known: Lazy::ready(Ok(Known { id, vendor, table: table.map(Cow::Owned) })),
            ..Self::new(Unit::Core, None)
        };
        Ok(match identity.tables.is_empty() {
            true => vec![core(None)],
            false => identity.tables.into_iter().map(Some).map(core).collect(),
        })
    }

    /// The kernel's name for its PMU, such as `cpu` or `cpu_atom`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The CPUs of this kind; `None` if all are.
    pub fn cpus(&self) -> Option<&'static [u32]> {
        if let Unit::CoreType { cpus, .. } = self.unit { Some(cpus) } else { None }
    }

    /// `event`, spelt so that it is counted on this kind of core alone.
    pub fn aim(&self, event: &str) -> String {
        let start = event.find(":::").map_or(0, |at| at + 3);
        let (component, event) = event.split_at(start);
        match self.is_hybrid {
            true => format!("{component}{}::{}", self.name, event.trim_start_matches("perf::")),
            false => format!("{component}{event}"),
        }
    }

    fn known(&self) -> Result<&Known> {
        self.known.get(|| {
            let machine = identity()?;
            let is_own = machine.source == IdentitySource::Hardware;
            // Each kind of Arm core has an id of its own.
            if let (Some([cpu, ..]), Vendor::Arm, true) = (self.cpus(), machine.vendor(), is_own) {
                let Identity { id, tables, .. } = Identity::of(hardware_id(*cpu)?);
                let table = tables.into_iter().next().map(Cow::Owned);
                return Ok(Known { id, vendor: Vendor::Arm, table });
            }
            let mut tables = machine.tables.iter();
            let table = match self.name.starts_with("cpu_") {
                true => tables.find(|table| table.hybrid_pmu == Some(self.name)),
                false => tables.next(),
            };
            Ok(Known { id: machine.id, vendor: machine.vendor(), table: table.map(Cow::Borrowed) })
        })
    }

    /// Its id, if it has one that we can read.
    pub fn id(&self) -> Result<Option<CpuId>> {
        Ok(self.known()?.id)
    }

    /// Its table; the generic one if it has none of its own.
    pub fn table(&self) -> Result<&Table> {
        Ok(self.known()?.table.as_deref().unwrap_or_else(|| generic_table()))
    }

    /// Which of its table's models it is; `None` if it has no table of its own.
    pub fn model(&self) -> Result<Option<&Model>> {
        Ok(self.table()?.model(self.id()?))
    }

    /// Whose layout its raw codes follow.
    pub fn vendor(&self) -> Result<Vendor> {
        Ok(self.known()?.vendor)
    }

    /// Its own one of `values`, as [`Lazy::get`] gives it.
    pub(super) fn once<'a, T>(
        &self,
        values: &'a PerCore<T>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<&'a T> {
        let key = (self.id()?, self.name, self.table()?.name, self.is_here);
        values.get(key, || Ok(Lazy::new()))?.get(make)
    }

    /// The fields of its raw codes.
    pub fn format(&self) -> Result<&'static Format> {
        match self.pmu {
            Some(pmu) => pmu.format(),
            None => Ok(Format::of(self.vendor()?)),
        }
    }

    /// The `perf_event_attr.type` of its raw codes.
    pub(crate) fn raw_kind(&self) -> u32 {
        if let Unit::CoreType { pmu, .. } = self.unit { pmu } else { PERF_TYPE_RAW }
    }

    /// Whether `prefix` is the kernel's name for its PMU, or one of libpfm4's that its table lists.
    pub(super) fn answers_to(&self, prefix: &str) -> Result<bool> {
        let is = |name: &str| name.eq_ignore_ascii_case(prefix);
        let is_family = self.pmu.is_some_and(|pmu| is(pmu.family()));
        Ok(is(self.name)
            || is("cpu")
            || is_family
            || is("ix86arch") && self.vendor()? == Vendor::Intel && self.model()?.is_some()
            || self.table()?.pfm_pmus.iter().copied().any(is))
    }

    /// What to call it in a message.
    pub fn title(&self) -> Result<String> {
        let known = self.known()?;
        let title = match (&known.table, known.id) {
            (Some(table), _) => table.title.into(),
            (None, Some(id)) => format!("this CPU ({id}, which has no table)"),
            (None, None) => "this CPU".into(),
        };
        Ok(if self.is_hybrid { format!("{title} ({})", self.name) } else { title })
    }

    /// The error for something that it cannot count. The lack of any PMU is the deeper cause.
    pub(super) fn lacks(&self, text: String) -> Error {
        match if self.is_here { missing_pmu() } else { Ok(None) } {
            Ok(None) => Error::new(ErrorKind::Unavailable, text),
            Ok(Some(error)) | Err(error) => error,
        }
    }
}

/// The kinds of core that a name with this prefix is for; none if it is not known to be a core's.
pub fn answering_to(prefix: Option<&str>) -> Result<Vec<&'static CoreType>> {
    let mut cores = Vec::new();
    for core in core_types()? {
        if prefix.map_or(Ok(true), |prefix| core.answers_to(prefix))? {
            cores.push(core);
        }
    }
    Ok(cores)
}

/// A result from every core. A count that some kind of core leaves out would be too low unnoticed,
/// so one refusal is the answer, with the spelling that aims at a kind that agreed.
pub fn on_each<'a, T>(
    cores: &[&'a CoreType],
    name: &Name<'_>,
    mut attempt: impl FnMut(&'a CoreType) -> Result<T>,
) -> Result<Vec<T>> {
    let results =
        cores.iter().map(|core| unless_transient(attempt(core))).collect::<Result<Vec<_>>>()?;
    let willing =
        cores.iter().zip(&results).find(|(_, result)| result.is_ok()).map(|(core, _)| *core);
    results.into_iter().collect::<Result<_>>().map_err(|error| match willing {
        Some(core) => Error::new(
            error.kind(),
            format!("{error}. {} counts on that kind of core alone", name.aimed_at(core.name())),
        ),
        None => error,
    })
}
