//! Which CPU this is, and so which tables apply.

use std::fmt;
use std::sync::Once;

use crate::sync::lazy::Lazy;
use crate::sys::environment;
use crate::tables::{self, CpuId, Table, Vendor, X86Vendor};
use crate::{Error, ErrorKind, Result};

/// The CPU that names are resolved for.
#[derive(Debug)]
pub struct Identity {
    /// Its id; for a table that was chosen by name, the first id that the table is for.
    pub id: Option<CpuId>,
    /// Its tables, a hybrid's performance core first; none if no table knows it.
    pub tables: Vec<Table>,
    /// What decided it.
    pub source: IdentitySource,
}

/// Where a CPU's identity came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdentitySource {
    /// The CPU itself: the `cpuid` instruction, or `MIDR_EL1` as sysfs shows it.
    Hardware,
    /// The variable `PAPIRUS_CPU`.
    PapirusCpu,
    /// The variable `LIBPFM_FORCE_PMU`.
    LibpfmForcePmu,
}

impl fmt::Display for IdentitySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hardware if cfg!(target_arch = "x86_64") => "the cpuid instruction",
            Self::Hardware => "the MIDR register",
            Self::PapirusCpu => "PAPIRUS_CPU",
            Self::LibpfmForcePmu => "LIBPFM_FORCE_PMU",
        })
    }
}

/// This machine's CPU. It is an error if `PAPIRUS_CPU` names none.
pub fn identity() -> Result<&'static Identity> {
    static IDENTITY: Lazy<Identity> = Lazy::new();
    IDENTITY.get(|| {
        if let Some(name) = environment::text("PAPIRUS_CPU") {
            return Identity::named(&name).map_err(|error| error.about("PAPIRUS_CPU"));
        }
        let own = Identity::of(hardware_id(0)?);
        Ok(match environment::text("LIBPFM_FORCE_PMU").filter(|_| !environment::is_untrusted()) {
            Some(pmu) => forced(pmu.split(',').next().unwrap_or_default(), own),
            None => own,
        })
    })
}

impl Identity {
    pub(crate) fn of(id: Option<CpuId>) -> Self {
        let tables = id.map(tables::by_id).unwrap_or_default();
        Self { id, tables, source: IdentitySource::Hardware }
    }

    /// From an id in perf's spelling, or a name that a table goes by.
    pub(crate) fn named(name: &str) -> Result<Self> {
        let tables = tables::by_name(name);
        let id = name.parse().ok().or_else(|| tables.first()?.id_for(name));
        if id.is_none() && tables.is_empty() {
            let known: Vec<_> = tables::all().iter().map(|table| table.name).collect();
            let text = format!(
                "{name:.60?} is neither an id such as GenuineIntel-6-8F-8 or 0x410fd4f0, nor one \
                 of {}",
                known.join(", ")
            );
            return Err(Error::new(ErrorKind::Invalid, text));
        }
        Ok(Self { id, tables, source: IdentitySource::PapirusCpu })
    }

    /// Whose layout its raw codes follow, whether or not it has a table.
    pub fn vendor(&self) -> Vendor {
        match self.id {
            Some(CpuId::X86 { vendor: X86Vendor::Intel, .. }) => Vendor::Intel,
            Some(CpuId::X86 { vendor: X86Vendor::Amd, .. }) => Vendor::Amd,
            Some(CpuId::Arm { .. }) => Vendor::Arm,
            _ => Vendor::Generic,
        }
    }
}

/// A PMU that no table of ours has still reaches libpfm4, which reads the variable too.
fn forced(pmu: &str, own: Identity) -> Identity {
    let table = tables::by_pfm_pmu(pmu);
    let by_prefix = match pmu.to_ascii_lowercase().get(..3) {
        Some("amd") => Vendor::Amd,
        Some("arm") => Vendor::Arm,
        Some("per") => own.vendor(),
        _ => Vendor::Intel,
    };
    if table.as_ref().map_or(by_prefix, |table| table.vendor) != own.vendor() {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            environment::warn(format_args!(
                "LIBPFM_FORCE_PMU={pmu:.60} is for another maker's CPUs, whose codes count other \
                 things on this one: unset it"
            ));
        });
    }
    let Some(table) = table else { return own };
    let id = own.id.filter(|&id| table.cpus.iter().any(|cpus| cpus.matches(id)));
    let mut kin = Identity::of(id.or(table.id_for(pmu)));
    kin.tables.sort_by_key(|other| other.name != table.name);
    Identity { source: IdentitySource::LibpfmForcePmu, ..kin }
}

/// Two leaves and no more, as each traps to the hypervisor. All CPUs of a machine give one answer.
#[cfg(target_arch = "x86_64")]
pub(crate) fn hardware_id(_cpu: u32) -> Result<Option<CpuId>> {
    let (maker, signature) = (raw_cpuid::cpuid!(0), raw_cpuid::cpuid!(1).eax);
    let maker = [maker.ebx, maker.edx, maker.ecx].map(u32::to_le_bytes).concat();
    let nibble = |at: u32| (signature >> at & 0xf) as u8;
    let extension = if nibble(8) == 0xf { (signature >> 20 & 0xff) as u16 } else { 0 };
    Ok(Some(CpuId::X86 {
        vendor: X86Vendor::from_name(&String::from_utf8_lossy(&maker)),
        family: u16::from(nibble(8)) + extension,
        model: nibble(16) << 4 | nibble(4),
        stepping: nibble(0),
    }))
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn hardware_id(cpu: u32) -> Result<Option<CpuId>> {
    let path = format!("/sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1");
    let midr = crate::text_files::text(path.as_ref())?;
    Ok(midr.and_then(|text| crate::events::names::number(&text)).map(CpuId::from_midr))
}
