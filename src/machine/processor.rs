//! Who made the CPU, and what it is called.

use std::fs::File;
use std::io::{self, BufRead, BufReader};

use super::clock::max_mhz;
use super::files::{SYSTEM, field, unreadable, value};
use crate::Result;
use crate::sync::lazy::Lazy;

const CPUINFO: &str = "/proc/cpuinfo";

/// Arm's implementer codes, with the names that PAPI gives them.
const IMPLEMENTERS: [(u32, &str); 7] = [
    (0x41, "ARM_ARM"),
    (0x42, "ARM_BROADCOM"),
    (0x43, "ARM_CAVIUM"),
    (0x46, "ARM_FUJITSU"),
    (0x48, "ARM_HISILICON"),
    (0x50, "ARM_APM"),
    (0x51, "ARM_QUALCOMM"),
];

/// The first CPU, as the kernel describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Processor {
    /// Such as `GenuineIntel`, `AuthenticAMD` or `ARM_FUJITSU`.
    pub vendor: String,
    /// PAPI's number for the vendor: 1 for Intel, 2 for AMD, the implementer code on Arm, or else 0.
    pub vendor_code: u32,
    /// The marketing name. Arm CPUs carry none, so there it is the part number.
    pub name: String,
    /// On Arm, the architecture's version.
    pub family: u32,
    /// On Arm, the part number.
    pub model: u32,
    /// On Arm, the variant.
    pub stepping: u32,
    /// On x86, the stepping again.
    pub revision: u32,
    /// See [`max_mhz`].
    pub max_mhz: u32,
    /// The same as `max_mhz` if the kernel does not control the rate.
    pub min_mhz: u32,
    /// The hypervisor's signature, such as `KVMKVMKVM`. Only x86 CPUs tell.
    pub hypervisor: Option<String>,
}

/// This machine's processor.
pub fn processor() -> Result<&'static Processor> {
    static PROCESSOR: Lazy<Processor> = Lazy::new();
    PROCESSOR.get(|| match first_cpuinfo() {
        Ok(text) => Ok(Processor::from_cpuinfo(&text)),
        Err(error) => Err(unreadable(CPUINFO, error)),
    })
}

/// Whether an x86 CPU says that it runs under a hypervisor. Bare metal answers without reading a file.
pub fn is_virtual() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        const HYPERVISOR: u32 = 1 << 31;
        static SAYS_SO: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        *crate::sync::lazy::remembered(&SAYS_SO, || raw_cpuid::cpuid!(1).ecx & HYPERVISOR != 0)
            && processor().map_or(true, |cpu| cpu.hypervisor.is_some())
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Processor {
    fn from_cpuinfo(text: &str) -> Self {
        let number = |key| match field(text, key)?.split_once("0x") {
            Some((_, hex)) => u32::from_str_radix(hex, 16).ok(),
            None => field(text, key)?.parse().ok(),
        };
        let either = |x86, arm| number(x86).or_else(|| number(arm)).unwrap_or(0);
        let (vendor_code, vendor) = match (field(text, "vendor_id"), number("CPU implementer")) {
            (Some(name @ "GenuineIntel"), _) => (1, name),
            (Some(name @ "AuthenticAMD"), _) => (2, name),
            (_, Some(code)) => {
                let known = IMPLEMENTERS.into_iter().find(|known| known.0 == code);
                known.unwrap_or((code, "ARM_UNKNOWN"))
            }
            (name, None) => (0, name.unwrap_or_default()),
        };
        let part = || field(text, "CPU part").map(|part| format!("Arm part {part}"));
        let min_khz = value::<u32>(format!("{SYSTEM}/cpu/cpu0/cpufreq/cpuinfo_min_freq"));
        let flags = field(text, "flags").unwrap_or_default();
        Self {
            vendor: vendor.into(),
            vendor_code,
            name: field(text, "model name").map(String::from).or_else(part).unwrap_or_default(),
            family: either("cpu family", "CPU architecture"),
            model: either("model", "CPU part"),
            stepping: either("stepping", "CPU variant"),
            revision: either("stepping", "CPU revision"),
            max_mhz: max_mhz(),
            min_mhz: min_khz.ok().flatten().map_or_else(max_mhz, |khz| khz / 1000),
            hypervisor: flags
                .split(' ')
                .any(|flag| flag == "hypervisor")
                .then(hypervisor_signature),
        }
    }
}

/// Stops after one CPU, since the kernel takes long to describe hundreds.
fn first_cpuinfo() -> io::Result<String> {
    let lines = BufReader::new(File::open(CPUINFO)?).lines();
    let first = lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    first.map(|line| Ok(line? + "\n")).collect()
}

fn hypervisor_signature() -> String {
    #[cfg(target_arch = "x86_64")]
    {
        let leaf = raw_cpuid::cpuid!(0x4000_0000);
        let bytes = [leaf.ebx, leaf.ecx, leaf.edx].map(u32::to_le_bytes).concat();
        String::from_utf8_lossy(&bytes).trim_end_matches('\0').into()
    }
    #[cfg(not(target_arch = "x86_64"))]
    String::new()
}

#[test]
fn a64fx() {
    let cpu = Processor::from_cpuinfo(
        "processor\t: 0\nBogoMIPS\t: 200.00\nCPU implementer\t: 0x46\nCPU architecture: 8\n\
         CPU variant\t: 0x1\nCPU part\t: 0x001\nCPU revision\t: 0\n",
    );
    assert_eq!(
        (&*cpu.vendor, cpu.vendor_code, &*cpu.name),
        ("ARM_FUJITSU", 0x46, "Arm part 0x001")
    );
    assert_eq!((cpu.family, cpu.model, cpu.stepping, cpu.revision), (8, 1, 1, 0));
    assert_eq!(cpu.hypervisor, None);
}
