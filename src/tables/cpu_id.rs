//! How a CPU says what it is, and the patterns that tables match that with.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A CPU's model and revision. It is parsed from and printed in perf's spelling:
/// `GenuineIntel-6-8F-8` (family in decimal, model and stepping in hex), or a MIDR in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CpuId {
    /// From `cpuid`, with the extended family and model folded in.
    X86 {
        /// The maker.
        vendor: X86Vendor,
        /// The family.
        family: u16,
        /// The model.
        model: u8,
        /// The stepping.
        stepping: u8,
    },
    /// From `MIDR_EL1`.
    Arm {
        /// The maker; 0x41 is Arm.
        implementer: u8,
        /// The part number.
        part: u16,
        /// The major revision: the 1 of r1p2.
        variant: u8,
        /// The minor revision: the 2 of r1p2.
        revision: u8,
    },
}

/// The maker of an x86 CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum X86Vendor {
    /// `GenuineIntel`.
    Intel,
    /// `AuthenticAMD`.
    Amd,
    /// Any other.
    Other,
}

impl X86Vendor {
    /// The maker that `cpuid` names thus.
    pub fn from_name(name: &str) -> Self {
        let mut known = [Self::Intel, Self::Amd].into_iter();
        known.find(|vendor| vendor.name().eq_ignore_ascii_case(name)).unwrap_or(Self::Other)
    }

    /// Its name in `cpuid`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Intel => "GenuineIntel",
            Self::Amd => "AuthenticAMD",
            Self::Other => "Other",
        }
    }
}

impl CpuId {
    /// The Arm core whose `MIDR_EL1` has this value.
    pub const fn from_midr(midr: u64) -> Self {
        Self::Arm {
            implementer: (midr >> 24) as u8,
            part: (midr >> 4) as u16 & 0xfff,
            variant: (midr >> 20) as u8 & 0xf,
            revision: midr as u8 & 0xf,
        }
    }

    /// The product line, the model in it, and that model's revision.
    fn rank(self) -> ((Option<X86Vendor>, u16), u16, u8) {
        match self {
            Self::X86 { vendor, family, model, stepping } => {
                ((Some(vendor), family), model.into(), stepping)
            }
            Self::Arm { implementer, part, variant, revision } => {
                ((None, implementer.into()), part, variant << 4 | revision)
            }
        }
    }
}

impl fmt::Display for CpuId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::X86 { vendor, family, model, stepping } => {
                write!(f, "{}-{family}-{model:X}-{stepping:X}", vendor.name())
            }
            Self::Arm { implementer, part, variant, revision } => {
                write!(f, "0x00000000{implementer:02x}{variant:x}f{part:03x}{revision:x}")
            }
        }
    }
}

impl FromStr for CpuId {
    type Err = String;

    /// A missing stepping is taken as 0.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let x86 = |vendor, family: &str, model, stepping| {
            Some(Self::X86 {
                vendor: X86Vendor::from_name(vendor),
                family: family.parse().ok()?,
                model: u8::from_str_radix(model, 16).ok()?,
                stepping: u8::from_str_radix(stepping, 16).ok().filter(|number| *number < 16)?,
            })
        };
        let id = match *text.splitn(5, '-').collect::<Vec<_>>() {
            [vendor, family, model] => x86(vendor, family, model, "0"),
            [vendor, family, model, stepping] => x86(vendor, family, model, stepping),
            [midr] => u32::from_str_radix(midr.trim_start_matches("0x"), 16)
                .ok()
                .filter(|midr| midr >> 16 & 0xf == 0xf)
                .map(|midr| Self::from_midr(midr.into())),
            _ => None,
        };
        id.ok_or_else(|| {
            format!("{text:.40?} is not a CPU id such as GenuineIntel-6-8F-8 or 0x410fd4f0")
        })
    }
}

/// The CPUs of one product line from `first` to `last`, ordered by model and then revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuPattern {
    /// The lowest id that matches.
    pub first: CpuId,
    /// The highest id that matches.
    pub last: CpuId,
}

impl CpuPattern {
    /// Whether `cpu` is one of them.
    pub fn matches(&self, cpu: CpuId) -> bool {
        let [first, last, cpu] = [self.first, self.last, cpu].map(CpuId::rank);
        first.0 == cpu.0 && ((first.1, first.2)..=(last.1, last.2)).contains(&(cpu.1, cpu.2))
    }
}
