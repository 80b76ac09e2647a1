//! One entry of an event file, in Intel's dialect or in Linux's.

use serde::{Deserialize, Deserializer, de};

use crate::events::names::format::Format;
use crate::events::names::number;

/// An event as a vendor's file defines it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VendorEvent {
    /// In capitals, with a dot before the mask.
    pub name: String,
    /// The vendor's words.
    pub description: String,
    /// The kernel's name for the PMU, less any instance number; `None` for the only core PMU.
    pub pmu: Option<String>,
    /// The fields that are not zero, under the kernel's names.
    pub terms: Vec<(String, u64)>,
    /// The counters that can count it, such as `0,1,2,3`; empty if the file does not say.
    pub counters: String,
    /// Whether no other general counter may count beside it.
    pub is_taken_alone: bool,
}

impl VendorEvent {
    /// Its `config` words on a PMU with these fields.
    pub fn config(&self, format: &Format) -> crate::Result<[u64; 4]> {
        format.encode(self.terms.iter().map(|(term, value)| (term.as_str(), *value)))
    }
}

/// A number in quotes. Of a list, such as `"0xB7, 0xBB"`, any one will do.
#[derive(Clone, Copy, Default)]
struct Number(u64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let parsed = match &value {
            serde_json::Value::String(text) if ["", "null", "na"].contains(&text.trim()) => Some(0),
            serde_json::Value::String(text) => text.split(',').next().and_then(number),
            other => other.as_u64(),
        };
        parsed.map(Self).ok_or_else(|| de::Error::custom(format_args!("{value} is no number")))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct JsonEvent {
    event_name: String,
    /// The name of one of Arm's common events, from which this entry takes what it lacks.
    pub arch_std_event: String,
    metric_name: String,
    brief_description: String,
    public_description: String,
    unit: String,
    /// Limits the event to certain models of a shared PMU.
    compat: String,
    counter: String,
    #[serde(rename = "CounterHTOff")]
    counter_without_smt: String,
    taken_alone: Number,
    counter_type: String,
    filter: String,
    event_code: Option<Number>,
    config_code: Option<Number>,
    ext_sel: Number,
    u_mask: Option<Number>,
    u_mask_ext: Number,
    counter_mask: Number,
    edge_detect: Number,
    invert: Number,
    any_thread: Number,
    equal: Number,
    port_mask: Number,
    #[serde(rename = "FCMask")]
    fc_mask: Number,
    #[serde(rename = "MSRIndex")]
    msr_index: Number,
    #[serde(rename = "MSRValue")]
    msr_value: Number,
    #[serde(rename = "FILTER_VALUE")]
    filter_value: Number,
    rd_wr_mask: Number,
    en_all_cores: Number,
    en_all_slices: Number,
    slice_id: Number,
    thread_mask: Number,
}

/// The files give Intel's fixed counters codes that kernels take late or never. These are the
/// event and mask that the kernel puts on the same counter, by the mask that the files give.
const FIXED_BY_MASK: [(u64, (u64, u64)); 5] =
    [(1, (0xc0, 0)), (2, (0x3c, 0)), (5, (0x73, 0)), (6, (0x9c, 1)), (7, (0xc2, 2))];

/// The same for the oldest files, which give no mask, or count the fixed counters from 1.
const FIXED_BY_NAME: [(&str, (u64, u64)); 4] = [
    ("INST_RETIRED.ANY", (0xc0, 0)),
    ("CPU_CLK_UNHALTED.THREAD", (0x3c, 0)),
    ("CPU_CLK_UNHALTED.CORE", (0x3c, 0)),
    ("CPU_CLK_UNHALTED.REF", (0, 3)),
];

/// The units whose PMU is not named `uncore_` and the unit in lower case.
const UNITS: [(&str, &str); 10] = [
    ("iMC_DCLK", "uncore_imc"),
    ("MCHBM", "uncore_hbm"),
    ("CBO", "uncore_cbox"),
    ("SBO", "uncore_sbox"),
    ("QPI LL", "uncore_qpi"),
    ("UPI LL", "uncore_upi"),
    ("iMPH-U", "uncore_arb"),
    ("L3PMC", "amd_l3"),
    ("DFPMC", "amd_df"),
    ("UMCPMC", "amd_umc"),
];

impl JsonEvent {
    /// The name of its event or metric.
    pub fn name(&self) -> &str {
        if self.event_name.is_empty() { &self.metric_name } else { &self.event_name }
    }

    /// The event that it defines, if it does. `common` is the one that `arch_std_event` names.
    pub fn into_event(self, common: Option<&VendorEvent>) -> Result<Option<VendorEvent>, String> {
        let mut texts = [&self.brief_description, &self.public_description].into_iter();
        let description = texts.find(|text| !text.is_empty()).map(|text| text.trim().to_owned());
        if let Some(common) = common {
            let description = description.unwrap_or_else(|| common.description.clone());
            return Ok(Some(VendorEvent { description, ..common.clone() }));
        }
        // Free-running counters have no code here; sysfs names them.
        let is_foreign = !self.compat.is_empty() || self.counter_type == "FREERUN";
        if self.event_name.is_empty() || !self.metric_name.is_empty() || is_foreign {
            return Ok(None);
        }
        let name = self.event_name.trim().to_ascii_uppercase();
        let terms = self.terms(&name).map_err(|cause| format!("{name}: {cause}"))?;
        let description = description.unwrap_or_default();
        let (pmu, is_taken_alone) = (self.pmu(), self.taken_alone.0 != 0);
        let mut counters = [self.counter_without_smt, self.counter].into_iter();
        let counters = counters.find(|counters| !counters.is_empty()).unwrap_or_default();
        Ok(Some(VendorEvent { name, description, pmu, terms, counters, is_taken_alone }))
    }

    fn pmu(&self) -> Option<String> {
        let unit = self.unit.trim();
        let known = UNITS.iter().find(|(known, _)| known.eq_ignore_ascii_case(unit));
        match (known, unit.to_ascii_lowercase()) {
            (Some((_, pmu)), _) => Some((*pmu).into()),
            (None, unit) if ["", "cpu", "core", "default_core"].contains(&unit.as_str()) => None,
            (None, unit) if unit.starts_with("cpu_") => Some(unit),
            (None, unit) => Some(format!("uncore_{unit}")),
        }
    }

    fn event_and_mask(&self, name: &str) -> Result<(u64, u64), &'static str> {
        let event = self.event_code.unwrap_or_default().0 | self.ext_sel.0 << 8;
        // Where there are port or class masks, the extension only repeats them.
        let extension = if self.port_mask.0 | self.fc_mask.0 == 0 { self.u_mask_ext.0 } else { 0 };
        let mask = self.u_mask.unwrap_or_default().0 | extension << 8;
        if self.pmu().is_some_and(|pmu| !pmu.starts_with("cpu_")) {
            let is_fixed = self.counter.eq_ignore_ascii_case("fixed");
            return Ok(if is_fixed { (0xff, 0) } else { (event, mask) });
        }
        let is_fixed = self.event_code.is_none() || self.counter.starts_with("Fixed");
        let by_name = FIXED_BY_NAME.iter().find(|row| row.0 == name).map(|row| row.1);
        let by_mask = FIXED_BY_MASK.iter().find(|row| row.0 == mask).map(|row| row.1);
        match by_name.or(by_mask).filter(|_| is_fixed && event == 0) {
            Some(fixed) => Ok(fixed),
            None if self.event_code.or(self.u_mask).is_none() => Err("it has no EventCode"),
            None => Ok((event, mask)),
        }
    }

    fn terms(&self, name: &str) -> Result<Vec<(String, u64)>, String> {
        if let Some(Number(config)) = self.config_code {
            return Ok(vec![("config".into(), config)]);
        }
        let (event, mask) = self.event_and_mask(name)?;
        let extra = match self.filter.as_str() {
            "Filter1" => self.filter_value.0 << 32,
            _ if self.msr_index.0 != 0 => self.msr_value.0,
            _ => 0,
        };
        let is_intels_uncore = self.pmu().is_some_and(|pmu| pmu.starts_with("uncore_"));
        let fields = [
            ("event", event),
            ("umask", mask),
            (if is_intels_uncore { "thresh" } else { "cmask" }, self.counter_mask.0),
            ("edge", self.edge_detect.0),
            ("inv", self.invert.0),
            ("any", self.any_thread.0),
            ("eq", self.equal.0),
            ("ch_mask", self.port_mask.0),
            ("fc_mask", self.fc_mask.0),
            ("rdwrmask", self.rd_wr_mask.0),
            ("enallcores", self.en_all_cores.0),
            ("enallslices", self.en_all_slices.0),
            ("sliceid", self.slice_id.0),
            ("threadmask", self.thread_mask.0),
            ("config1", extra),
        ];
        let fields = fields.into_iter().filter(|(_, value)| *value != 0);
        // Linux gives a filter as terms; Intel only names the register that could hold one.
        let filters = self.filter.split(',').filter_map(|term| term.split_once('='));
        let filters = filters.map(|(term, value)| {
            Ok((term.trim(), number(value).ok_or(format!("the filter's {value:?} is no number"))?))
        });
        fields.map(Ok).chain(filters).map(|term| term.map(|(key, n)| (key.into(), n))).collect()
    }
}
