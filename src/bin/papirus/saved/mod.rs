//! Results as `--json` saves them, and as `papirus report` reads them back.
//!
//! A document is one object: a [`Header`]'s fields, then those of its kind. A value that was not
//! measured is `null`.

mod monitor;
mod origin;
mod profile;
mod quantity;
mod roofline;
mod runs;
mod validation;

use anyhow::{Result, ensure};
use papirus::machine;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::de::{Deserializer, SliceRead};

pub use monitor::{Column, Monitor, Sample};
pub use origin::{Origin, date, nanoseconds};
pub use profile::{By, Profile, ProfileColumn, ProfileRow, Sampled, SampledCounter};
pub use quantity::{Better, Breakdown, Heading, Part, Quantity, Repeated, Thread};
pub use roofline::{Bandwidth, Bound, Ceilings, Compute, Limit, Point, Roof, Roofline};
pub use runs::{
    Advice, Count, Figure, FlopClass, Flops, Measured, Omission, Passes, Run, Stat, TopDown,
    TopDownCore, TopDownShare, Unfinished,
};
pub use validation::{Check, Counter, Encoded, Group, Size, ValidatedCore, Validation, Verdict};

use crate::printable::is_unprintable;
use crate::words::word;

/// Raised when the format changes. What an earlier one lacks has a default, so all are read.
pub const FORMAT: u32 = 2;

/// What every document starts with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub papirus_format: u32,
    #[serde(deserialize_with = "word")]
    pub kind: String,
    pub machine: Machine,
    #[serde(default)]
    pub origin: Origin,
}

/// Where a result was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    pub host: String,
    /// The processor's name.
    pub cpu: String,
    /// The kernel's release.
    pub kernel: String,
    /// The version of Papirus.
    pub papirus: String,
}

impl Machine {
    pub fn here() -> Self {
        let [host, kernel] = [machine::host_name(), machine::kernel_release()]
            .map(|name| name.ok().flatten().unwrap_or_default());
        let cpu = machine::processor().map(|cpu| cpu.name.clone()).unwrap_or_default();
        Self { host, cpu, kernel, papirus: env!("CARGO_PKG_VERSION").into() }
    }
}

fn with_header(kind: &str, result: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Document<T> {
        #[serde(flatten)]
        header: Header,
        #[serde(flatten)]
        result: T,
    }
    let (machine, origin) = (Machine::here(), Origin::here());
    Document {
        header: Header { papirus_format: FORMAT, kind: kind.into(), machine, origin },
        result,
    }
}

/// `result` as an indented document.
pub fn document(kind: &str, result: &impl Serialize) -> Result<String> {
    Ok(for_any_terminal(&serde_json::to_string_pretty(&with_header(kind, result))?))
}

/// `result` as a document on one line, which [`line`]s follow.
pub fn first_line(kind: &str, result: &impl Serialize) -> Result<String> {
    line(&with_header(kind, result))
}

pub fn line(value: &impl Serialize) -> Result<String> {
    Ok(for_any_terminal(&serde_json::to_string(value)?))
}

/// JSON may leave the control characters above ASCII's as they are.
fn for_any_terminal(json: &str) -> String {
    let mut text = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        match c != '\n' && is_unprintable(c) {
            true => text += &format!("\\u{:04x}", u32::from(c)),
            false => text.push(c),
        }
    }
    text + "\n"
}

/// The header of a saved result; `None` for JSON that is something else.
pub fn header(json: &[u8]) -> Result<Option<Header>> {
    #[derive(Deserialize)]
    struct Version {
        papirus_format: Option<u32>,
    }
    let Some(format) = read::<Version>(json)?.papirus_format else { return Ok(None) };
    ensure!(
        (1..=FORMAT).contains(&format),
        "it is in format {format} and this papirus reads up to format {FORMAT}; use the release that \
         saved it"
    );
    read(json).map(Some)
}

/// The result in a document whose [`header`] names its kind. See also [`samples`].
pub fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    Ok(T::deserialize(&mut reader(json))?)
}

/// The samples of a saved `monitor`, one at a time. A last line that was cut short is left out.
pub fn samples(json: &[u8]) -> impl Iterator<Item = serde_json::Result<Sample>> {
    let mut first = reader(json).into_iter::<IgnoredAny>();
    first.next();
    let rest = reader(&without_mark(json)[first.byte_offset()..]).into_iter();
    rest.take_while(|sample| !sample.as_ref().is_err_and(serde_json::Error::is_eof))
}

pub fn reader(json: &[u8]) -> Deserializer<SliceRead<'_>> {
    Deserializer::from_slice(without_mark(json))
}

pub fn without_mark(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)
}
